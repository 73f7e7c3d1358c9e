// Placing a bundle's buffers in its arena. Unlike the host's planner, this one lets a layer's output overlap an input,
// and spends time on a search, since every byte counts.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "micro/kernels/window.h"

namespace edgewise::aot {

inline constexpr int64_t kBufferAlignment = 8;

struct Buffer {
  /// The layer that first writes this buffer allows it to overlap `input`, if it starts `lead` or more bytes earlier.
  struct Overlap {
    size_t input;
    int64_t lead;
  };

  std::string name;
  int64_t size = 0;
  int first_layer = 0;
  int last_layer = 0;  ///< Inclusive.
  std::vector<Overlap> overlaps;
  int scratch_of = -1;  ///< For scratch in a chain, its stage. Different stages share theirs.
  int64_t offset = 0;   ///< The result.
};

/// Sets the offsets, and returns the arena's size.
int64_t place_buffers(std::span<Buffer> buffers);

/// How a kernel that slides a window works through its pixels.
struct Sweep {
  int32_t tile = 1;        ///< Pixels that are written together.
  bool rereads = true;     ///< It may read a tile's input again after it has written some of that tile.
  int64_t input_size = 1;  ///< Of an element.
  int64_t output_size = 1;
};

/// The least lead at which no output lands on input that is still to be read.
int64_t lead_of(const ew_window& window, const Sweep& sweep);

}  // namespace edgewise::aot
