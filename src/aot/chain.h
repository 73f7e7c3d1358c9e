// One chain of layers that run by rows: its stages, and what a rehearsal of its turns shows.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "aot/schedule.h"
#include "micro/kernels/rows.h"

namespace edgewise::aot {

class Chain {
 public:
  /// Of the layers from `first` to `last`, unless they cannot form one. With `fills_tiles`, a turn takes as many rows
  /// as it needs to waste no part of a tile.
  static std::optional<Chain> of(const Schedule& schedule, int first, int last, bool fills_tiles);

  int first() const { return first_; }
  int last() const { return last_; }
  /// The most that is in use while it runs, if the buffers lie well.
  int64_t bytes() const { return bytes_; }
  /// About how many instructions it adds.
  int64_t cost() const { return cost_; }

  /// Gives the buffers the sizes and the lives that they have in it.
  void change_buffers(std::vector<Buffer>& buffers) const;
  /// Wraps the layers' calls in its loop, and makes them parts of the first.
  void change_layers(Schedule& schedule) const;

 private:
  /// How far before a tensor from outside the chain one that outlives it must start, to overlap it.
  struct Lead {
    size_t output, input;  ///< Stages.
    int64_t bytes;
  };

  Chain(int first, int last) : first_(first), last_(last) {}
  /// -1 if the buffer is seen as other rows elsewhere in the chain.
  int32_t stage_of(const Schedule& schedule, size_t buffer, int32_t rows);
  void rehearse(const Schedule& schedule);
  void add_up_bytes(const Schedule& schedule);

  int first_, last_;
  std::vector<ew_stage> stages_;
  std::vector<size_t> buffers_;  ///< Each stage's.
  std::vector<int> layers_;      ///< Each stage's, or -1.
  std::vector<Lead> leads_;
  int64_t bytes_ = 0;
  int64_t cost_ = 0;
};

}  // namespace edgewise::aot
