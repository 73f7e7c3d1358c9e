#pragma once

#include <string>

#include "graph/op.h"

namespace edgewise {

/// From a vector of bytes that holds blocks in one of GGML's formats, to float32 values of this shape.
/// The formats that index large codebooks (IQ1 to IQ3) are not among those known.
struct DequantizeGgml {
  std::string format;  ///< In lower case, such as "q4_0".
  Shape shape;

  static constexpr std::string_view kName = "DequantizeGgml";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const DequantizeGgml&) const = default;
};

}  // namespace edgewise
