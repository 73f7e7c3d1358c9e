// The files that `edgewise compile` writes.
#pragma once

#include <map>
#include <string>

#include "aot/compiler.h"

namespace edgewise::aot {

/// By file name.
using Files = std::map<std::string, std::string>;

/// Every file's name starts with `name`, for which is_bundle_name must hold.
Files bundle_files(const Subject& subject, const CompiledModel& model, const std::string& name);
/// Also adds a CMakeLists.txt that includes each bundle's CMake file, unless the folder has one.
void write_bundle(const Files& files, const std::string& folder);

/// NAME.h, which is all that an application sees.
std::string bundle_header(const CompiledModel& model, const std::string& name);
/// "12 Conv+Add  block1/conv", safe in a C string.
std::string layer_title(const CompiledModel& model, size_t index);

}  // namespace edgewise::aot
