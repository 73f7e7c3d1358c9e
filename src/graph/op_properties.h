// What an operator may say about itself, so that no pass keeps a list of operators. graph/op.h says how.
#pragma once

#include <cstdint>
#include <vector>

namespace edgewise {

/// An operator of any family but Other has one output, which depends on its inputs alone.
enum class OpFamily : uint8_t {
  Other,
  Elementwise,  ///< Each output value follows from the values at its own position, after broadcasting.
  Movement,     ///< Each output value is one of an input's, or zero.
  AlongAxes,    ///< It combines the values along some axes, and treats the others alike.
  Layer,        ///< Its inputs are activations, weights and an optional bias.
};

/// What TFLite's int8 specification makes of a float node.
enum class Int8Role : uint8_t {
  None,      ///< It touches no float.
  Float,     ///< TFLite has no int8 kernel for it.
  Layer,     ///< It has int8 weights and an int32 bias.
  Computes,  ///< Its output has a quantisation of its own.
  Mixes,     ///< Its output has its input's quantisation.
  Picks,     ///< The same, and each output value is one of the input's.
  Joins,     ///< Each output value is one of some input's, and the inputs must have the output's quantisation.
  Ranks,     ///< It reads int8 just as well, and gives indices.
};

/// Axis i of a transposed tensor is axis `permutation[i]` of its source.
using Permutation = std::vector<int>;

Permutation inverse_of(const Permutation& permutation);

/// Entry i of the result is `values[order[i]]`.
template <typename List>
List reordered(const List& values, const std::vector<int>& order) {
  List result;
  for (const int index : order) result.push_back(values[index]);
  return result;
}

/// The source's axes that these axes of a transposed tensor are, in ascending order.
std::vector<int> source_axes(const std::vector<int>& axes, const Permutation& permutation);

}  // namespace edgewise
