#pragma once

#include <span>
#include <vector>

#include "plan/memory_plan.h"
#include "runtime/report.h"

namespace edgewise {

class Workspace;

/// A graph, compiled and planned: a list of kernel calls over one arena.
class Stage {
 public:
  /// Without a placement, the workspace's settings choose one.
  Stage(Graph graph, Workspace& workspace, std::optional<Placement> placement = std::nullopt);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  size_t arena_bytes() const { return memory_.arena_bytes; }
  /// Points the tensors at the arguments and into the arena.
  void bind(std::span<const Tensor* const> arguments, std::byte* arena);
  void run();

  std::span<const Tensor* const> outputs() const { return outputs_; }
  /// Whether an output's memory is the stage's own, rather than an argument's or a constant's.
  bool owns_output(size_t index) const;
  /// The constant behind one of this stage's tensors; null for any other tensor.
  ConstantPtr constant_behind(const Tensor* tensor) const;

  void clear_times();
  bool has_times() const { return !calls_.empty() && calls_.front().count > 0; }
  /// Of the steps that are not views.
  std::vector<StepReport> report() const;
  StepReport report(size_t step) const;

  const Graph& graph() const { return graph_; }
  const Placement& placement() const { return placement_; }
  std::span<const PlacedStep> steps() const { return steps_; }
  const MemoryPlan& memory() const { return memory_; }

 private:
  struct Call {
    size_t step;
    Operands operands;
    int64_t count = 0;
    double seconds = 0;
  };

  void make_tensors();
  void make_calls();
  void run_timed(Call& call);

  Workspace& workspace_;
  Graph graph_;
  Placement placement_;
  std::vector<PlacedStep> steps_;
  MemoryPlan memory_;
  std::vector<Tensor> tensors_;
  std::vector<Bytes> constants_;
  std::vector<TensorId> argument_views_;
  std::vector<Tensor*> operands_;  ///< What the calls' spans point into.
  std::vector<Call> calls_;        ///< The steps that are not views.
  std::vector<const Tensor*> outputs_;
  std::byte* arena_ = nullptr;
};

}  // namespace edgewise
