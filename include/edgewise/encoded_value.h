#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "edgewise/tensor.h"

namespace edgewise {

/// An input or output of an ONNX model that is no tensor of numbers. A session has tensors in its place.
struct EncodedValue {
  enum class Kind : uint8_t {
    /// The int64 tensor of this name holds indices into `texts`.
    Strings,
    /// A map for each row of the matrix of this name. The columns' keys are `texts`, or else `integers`.
    Maps,
    /// Two vectors: `values_name` holds the items' elements, and `shapes_name` each item's rank and then its
    /// dimensions.
    Sequence,
  };

  std::string name;
  Kind kind = Kind::Strings;
  std::vector<std::string> texts;
  std::vector<int64_t> integers;

  std::string values_name() const { return name + " (values)"; }
  std::string shapes_name() const { return name + " (shapes)"; }
  std::string first_tensor_name() const { return kind == Kind::Sequence ? values_name() : name; }
};

}  // namespace edgewise
