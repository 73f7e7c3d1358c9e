// The weights of a BlockDense, in the layout that BlockWeights describes.
#pragma once

#include "backends/cpu_acc/step_builder.h"
#include "ops/block_dense.h"

namespace edgewise::cpu_acc {

struct PackedBlocks {
  Bytes memory;
  BlockWeights layout;
  int64_t lanes;

  /// Gives back a row of the codes or of the scales, as the model holds it.
  void read_row(BlockDense::Input part, int64_t row, std::byte* out) const;
};

/// From the model's cache, if they have been packed before.
PackedBlocks pack_blocks(const Context& context, const Node& node);

}  // namespace edgewise::cpu_acc
