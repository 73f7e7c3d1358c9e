// Weights of a few bits, with a scale for each block of a row.
#pragma once

#include <span>

#include "graph/op.h"

namespace edgewise {

/// How many inputs share a scale when they are rounded to 8 bits.
inline constexpr int64_t kRoundedInputs = 32;

/// A dense layer on float32 [..., K] whose weights are (code - zero point) * scale. The output is [..., N].
struct BlockDense {
  enum Input : size_t {
    kInput,
    kCodes,       ///< uint8 [N, blocks * block * bits / 8], unsigned, with a byte's first code in its low bits.
    kScales,      ///< float32 [N, blocks]
    kZeroPoints,  ///< Optional: float32 [N, blocks]. The default is 2^(bits - 1).
    kBias,        ///< Optional: float32 [N].
  };

  int64_t bits = 4;    ///< 2, 4 or 8.
  int64_t block = 32;  ///< A multiple of 16. The last block may reach past K.
  /// Each kRoundedInputs of a row are first rounded to whole steps of 1 / 127 of their largest magnitude, so that the
  /// products are of integers. It needs codes of 4 bits, and blocks of a multiple of that many.
  bool rounds_input = false;

  static constexpr std::string_view kName = "BlockDense";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  /// This form does not round its input, and its operands need not be constant.
  TensorId spell_out(GraphBuilder& builder, const std::vector<TensorId>& inputs) const;
  bool operator==(const BlockDense&) const = default;
};

/// Each byte of the last axis becomes its codes, the lowest first.
TensorId unpack_codes(GraphBuilder& builder, TensorId packed, int64_t bits);

/// (codes - zero points) * scales in float32, for blocks along the last axis. The zero points may be a scalar.
TensorId dequantize_blocks(GraphBuilder& builder, TensorId codes, TensorId scales, TensorId zero_points, int64_t block);

}  // namespace edgewise
