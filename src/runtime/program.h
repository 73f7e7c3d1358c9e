#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/specializer.h"
#include "runtime/stage.h"

namespace edgewise {

/// Runs one graph of a model on inputs of any shape, through a bounded cache of plans.
///
/// Most models make one stage per set of input shapes. Where a shape depends on a value, the stage ends, and what it
/// gave picks the next one. So the cache is a tree, and a run is a path from its root.
class Program {
 public:
  Program(Workspace& workspace, size_t graph, std::vector<TensorId> inputs, std::vector<TensorId> outputs);
  ~Program();

  void require_known_operators() const { specializer_.require_known_operators(); }

  /// Plans the first stage without running it.
  void prepare(std::span<const Tensor* const> arguments);
  /// `constants` is empty, or has for each argument the constant that it is known to be, or null.
  void run(std::span<const Tensor* const> arguments, std::span<const ConstantPtr> constants = {});
  /// Never an argument's or a constant's own memory. Empty if the last call did not get that far.
  const Tensor& result(size_t index) const { return results_[index] != nullptr ? *results_[index] : copies_[index]; }
  bool has_results() const { return complete_; }
  size_t result_count() const { return results_.size(); }

  void clear_times();
  /// Adds the stages of the workspace's current run, and any others that have been timed.
  void add_to(PlanReport& report) const;

 private:
  struct Plan;
  using Plans = std::vector<std::unique_ptr<Plan>>;
  struct Arena {
    std::shared_ptr<std::byte> memory;
    size_t size = 0;
  };

  Plan& enter(Plan* previous, size_t depth, std::span<const Tensor* const> arguments,
              std::span<const ConstantPtr> constants);
  std::unique_ptr<Plan> make_plan(const Plan* previous, std::span<const Tensor* const> arguments,
                                  std::span<const ConstantPtr> constants);
  Segment specialize(const Plan* previous, std::span<const GraphTensor> arguments);
  void begin();
  void publish(const Stage& last);
  template <typename Visitor>
  void for_each_plan(Visitor visit) const;

  Workspace& workspace_;
  size_t graph_;
  Specializer specializer_;
  Plans first_plans_;
  size_t plan_count_ = 0;
  uint64_t clock_ = 0;
  std::vector<Arena> arenas_;  ///< One per stage of a path, shared by all the plans at that depth.
  std::vector<const Tensor*> results_;
  std::vector<Tensor> copies_;
  bool complete_ = true;
};

}  // namespace edgewise
