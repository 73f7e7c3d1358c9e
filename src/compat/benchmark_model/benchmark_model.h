// Stands in for TensorFlow Lite's benchmark_model. docs/benchmark_model.md says how closely.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace edgewise::compat {

/// Takes the arguments after the program's name. Returns 0 or 1, as that tool does.
int benchmark_model_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);

}  // namespace edgewise::compat
