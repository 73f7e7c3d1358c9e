// Weights that a file gives as one small integer each, with scales in blocks, and their way into a BlockDense.
#pragma once

#include "graph/builder.h"

namespace edgewise {

/// (code - zero point) * scale in float32, for blocks along the last axis. The last block may be short.
/// Inputs: integer codes, and then scales and optionally zero points of any type and shape, with a value for each
/// block. Readers apply it only to constants, so no backend meets it.
struct DequantizeBlocks {
  int64_t bits = 8;  ///< What the codes' values fit, which may be less than their type.
  int64_t block = 32;

  static constexpr std::string_view kName = "DequantizeBlocks";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const DequantizeBlocks&) const = default;
};

/// What Dense gives for float32 `x`, as a BlockDense. It is kNoTensor unless the weights were folded from a
/// DequantizeBlocks whose blocks suit that. With `may_round`, the input is rounded to 8 bits where kernels gain by it.
TensorId dense_on_blocks(GraphBuilder& builder, TensorId x, TensorId weights, TensorId bias, bool may_round);

}  // namespace edgewise
