// Packing buffers with known lifetimes into one block of memory.
#pragma once

#include <cstddef>
#include <span>

namespace edgewise {

struct ArenaBuffer {
  size_t size = 0;
  size_t first_step = 0;
  size_t last_step = 0;  ///< Inclusive.
  size_t offset = 0;     ///< The result: a multiple of kAlignment.
};

/// Sets the offsets, so that buffers that are alive together do not overlap. Returns the arena's size.
/// Places the largest first, each in the lowest gap that holds it.
size_t pack_arena(std::span<ArenaBuffer> buffers);

}  // namespace edgewise
