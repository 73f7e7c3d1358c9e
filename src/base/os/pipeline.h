// How the core that a thread is on issues instructions. One processor may have cores of several kinds.
#pragma once

#include <cstdint>

namespace edgewise {

enum class Pipeline : uint8_t {
  OutOfOrder,  ///< Also any core that is not known.
  CortexA53,   ///< In order. No vector load issues beside vector arithmetic.
  CortexA55,   ///< In order. One of 64 bits does.
};
inline constexpr int kPipelineCount = 3;

/// The thread may have moved to another core since this was last looked up, which costs only speed.
Pipeline current_pipeline();

}  // namespace edgewise
