// A bundle, or the interpreter with a model, laid out as a firmware ecosystem wants a library, with an example.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "aot/bundle.h"

namespace edgewise::aot {

std::vector<std::string> package_kinds();

/// Takes what bundle_files or interpreter_files gave for this name.
Files package_files(std::string_view kind, const Files& library, const std::string& name, bool interprets);

}  // namespace edgewise::aot
