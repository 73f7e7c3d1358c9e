// What the interpreter in micro/ needs for a model. The host learns it by running the interpreter's own checks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/loaded_model.h"

namespace edgewise::aot {

struct InterpreterNeeds {
  struct Node {
    std::string op;
    std::string name;
  };

  int64_t arena_bytes = 0;             ///< Exact, and the same on every target.
  std::vector<std::string> operators;  ///< To register, such as "ew_conv_2d_int8".
  std::vector<std::string> sources;    ///< The files in micro/ that those need.
  std::vector<Node> nodes;             ///< The main graph's, in the order in which they run.
  bool computes_floats = false;
};

/// For a .tflite file. Throws Unsupported with one list of all the operators that the interpreter refuses.
InterpreterNeeds interpreter_needs(const LoadedModel& model);

}  // namespace edgewise::aot
