#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/plan_cache.h"
#include "runtime/result_memory.h"

namespace edgewise {

/// Runs one graph of a model on inputs of any shape: finds each stage in turn, and gives it its memory.
class Program {
 public:
  /// The last `carried` inputs and outputs are the workspace's carried tensors. With `separate_results`, a large result
  /// is computed in memory that the caller can keep.
  Program(Workspace& workspace, size_t graph, std::vector<TensorId> inputs, std::vector<TensorId> outputs,
          size_t carried, bool separate_results);

  void require_known_operators() const { plans_.require_known_operators(); }

  /// Plans the first stage without running it.
  void prepare(std::span<const Tensor* const> arguments);
  /// `constants` is empty, or has for each argument the constant that it is known to be, or null. `unpadded` are those
  /// of the arguments that lack kReadSlack: they are copied only for a kernel that needs it.
  void run(std::span<const Tensor* const> arguments, std::span<const ConstantPtr> constants = {},
           std::span<const Tensor* const> unpadded = {});
  /// Never an argument's or a constant's own memory. Empty if the last call did not get that far.
  const Tensor& result(size_t index) const { return results_[index] != nullptr ? *results_[index] : copies_[index]; }
  /// Null unless the result has memory of its own, which no later run writes while anyone holds this.
  const std::shared_ptr<std::byte>& result_memory(size_t index) const { return result_memory_[index].current(); }
  bool has_results() const { return complete_; }

  void clear_times();
  /// Adds the stages of the workspace's current run, and any others that have been timed.
  void add_to(PlanReport& report) const;

 private:
  /// What the stage at one depth of a path runs in. All the plans at that depth share it.
  struct Level {
    std::shared_ptr<std::byte> arena;
    size_t arena_bytes = 0;
    std::vector<const Tensor*> arguments;
    std::vector<Tensor> padded_copies;
  };

  PlanCache::Found enter(const PlanCache::Call& call, size_t depth, std::span<const Tensor* const> unpadded);
  void give_results_memory(const Stage& last, std::span<const Tensor* const> arguments,
                           std::span<const Tensor* const> unpadded);
  void begin();
  void publish(const Stage& last);

  Workspace& workspace_;
  PlanCache plans_;
  std::vector<Level> levels_;
  std::vector<ResultMemory> result_memory_;
  std::vector<std::byte*> result_addresses_;
  std::vector<const Tensor*> results_;
  std::vector<Tensor> copies_;
  bool complete_ = true;
};

}  // namespace edgewise
