// Glow's static bundle interface, in which the inputs and outputs lie in a region of their own.
//
// They have the names and types that Glow gives them by default: the model's, except that the quantised uint8 tensors
// of a .tflite file are int8, each value less 128.
#pragma once

#include <string>

#include "aot/compiler.h"

namespace edgewise::aot {

int64_t glow_mutable_bytes(const CompiledModel& model);

/// The definitions of the offsets in that region. A name that occurs in `other_text` gets a number.
std::string glow_macros(const CompiledModel& model, const std::string& name, std::string other_text);

/// C statements that copy between `mutableWeight` and `activations`.
struct GlowCopies {
  std::string in;
  std::string out;
};
GlowCopies glow_copies(const CompiledModel& model, const std::string& name);

}  // namespace edgewise::aot
