#pragma once

#include "formats/onnx/lower/value.h"

namespace edgewise::onnx {

/// ONNX gives scales and zero points as tensors. Constant ones become the quantisation of the integer tensor, which
/// lets the passes fuse the nodes around it; any others are applied with ordinary arithmetic.
struct Scaling {
  Value scale;
  Value zero_point;   ///< May be absent.
  int64_t axis = 1;   ///< Along which vectors of them lie.
  int64_t block = 0;  ///< If positive, each serves this many positions of that axis.
};

Value dequantize(Value x, const Scaling& scaling);
/// `bits` narrows the range to less than the element type's.
Value quantize(Value x, const Scaling& scaling, DataType element, int bits = 0);
/// Quantises x by its own range, and multiplies it by 8-bit b, which has one scale and zero point, or one per column.
Value dynamic_matmul(Value x, Value b, Value scale, Value zero_point);

}  // namespace edgewise::onnx
