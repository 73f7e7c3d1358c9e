// Stands in for ONNX Runtime's onnx_test_runner.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace edgewise::compat {

/// Takes the arguments that follow the tool's name. Returns that tool's exit status: 0, or 255 for any failure.
int onnx_test_runner_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);

}  // namespace edgewise::compat
