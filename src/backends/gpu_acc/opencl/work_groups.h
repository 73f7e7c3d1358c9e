// The shape of each launch's work groups.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>

#include "backends/gpu_acc/opencl/queue.h"

namespace edgewise::gpu_acc {

/// The most work items in a group that shares local memory.
inline constexpr int kLargestTeam = 128;

/// The work items that a kernel needs. It must put up with more, since groups are always whole.
struct Grid {
  std::array<int64_t, 3> items{1, 1, 1};
  /// If not 0, each of `items[0]` is a team of neighbours in one group: this many, or a whole group if that is fewer.
  /// Both are powers of two.
  int team = 0;
};

class WorkGroups {
 public:
  explicit WorkGroups(const Device& device) : device_(device) {}

  /// Sets the sizes of a call whose arguments are set. On a GPU it times a few shapes, once for all grids that are
  /// alike, and keeps the winner in the disk cache. A CPU's driver would compile the kernel again for each shape.
  void fit(Call& call, const std::string& kernel_name, const Grid& grid, Queue& queue);

 private:
  const Device& device_;
  std::mutex mutex_;
  std::map<std::string, std::string> winners_;
};

}  // namespace edgewise::gpu_acc
