// The files that `edgewise compile` writes.
#pragma once

#include <map>
#include <string>

#include "aot/compiler.h"

namespace edgewise::aot {

/// By relative path.
using Files = std::map<std::string, std::string>;

/// Every file's name starts with `name`, for which is_bundle_name must hold.
Files bundle_files(const Subject& subject, const CompiledModel& model, const std::string& name);
/// With a first line by which a later run knows that it may replace the file. The path decides the comment's form.
std::string marked(std::string_view path, std::string_view text);
/// Also adds a CMakeLists.txt that includes each bundle's CMake file, if there is such a file and the folder has none.
void write_bundle(const Files& files, const std::string& folder);

/// NAME.h, which is all that an application sees.
std::string bundle_header(const CompiledModel& model, const std::string& name);
/// "12 Conv+Add  block1/conv", safe in a C string.
std::string layer_title(const CompiledModel& model, size_t index);

}  // namespace edgewise::aot
