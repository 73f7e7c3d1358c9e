#pragma once

#include <span>
#include <vector>

#include "plan/memory_plan.h"
#include "runtime/report.h"

namespace edgewise {

class Workspace;

/// A graph, compiled and planned: a list of kernel calls over one arena.
///
/// One whose graph was traced can be resized. The steps on fixed shapes then stay as they are, and the rest are
/// compiled again from weights that are already packed.
class Stage {
 public:
  /// Without a placement, the workspace's settings choose one. `plan_memory` explains `separate_results`.
  Stage(Graph graph, Workspace& workspace, std::optional<Placement> placement = std::nullopt,
        bool separate_results = false);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  /// For other values of the trace, whose guards must hold. If it throws, the stage is of no further use.
  void resize(TermValues terms);
  /// Whether resizing compiles most of it again.
  bool mostly_varies() const { return 2 * varying_nodes_.size() > graph_.nodes.size(); }

  size_t arena_bytes() const { return memory_.arena_bytes; }
  /// An estimate of what the stage itself takes, without the arena and the packed weights.
  size_t own_bytes() const;
  /// Whether a kernel may read up to kReadSlack bytes past the end of this argument.
  bool reads_past(size_t argument) const { return reads_past_[argument]; }
  /// How much memory `bind` needs for an output, if that lies outside the arena.
  std::optional<size_t> result_bytes(size_t index) const;
  /// The argument that such an output begins with, if it may be computed over that argument's own memory.
  std::optional<size_t> extended_argument(size_t index) const { return extended_arguments_[index]; }

  /// Points the tensors at the arguments, into the arena, and at the memory for each output that needs its own.
  void bind(std::span<const Tensor* const> arguments, std::byte* arena, std::span<std::byte* const> results = {});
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
    NodeId last_node;
    Operands operands;
    int64_t count = 0;
    double seconds = 0;
  };

  /// Neighbouring nodes that vary, as a range of `varying_nodes_`, and the steps that they became.
  struct Section {
    size_t first_node = 0;
    size_t node_count = 0;
    size_t first_step = 0;
    size_t step_count = 0;
  };

  void find_sections();
  /// Returns whether the memory plan and the calls still serve.
  bool compile_again(Section& section, const CompileContext& context);
  void lay_out();
  void make_tensors();
  void make_calls();
  void find_extensions();
  void run_timed(Call& call);

  Workspace& workspace_;
  Graph graph_;
  Placement placement_;
  std::vector<PlacedStep> steps_;
  MemoryPlan memory_;
  std::vector<Tensor> tensors_;
  std::vector<Bytes> constants_;
  std::vector<TensorId> outside_views_;  ///< The tensors that lie in an argument or a separate result.
  std::vector<bool> reads_past_;
  std::vector<std::optional<size_t>> extended_arguments_;
  std::vector<Tensor*> operands_;  ///< What the calls' spans point into.
  std::vector<Call> calls_;        ///< The steps that are not views.
  std::vector<const Tensor*> outputs_;
  std::byte* arena_ = nullptr;
  bool separate_results_;

  std::vector<NodeId> varying_nodes_;
  std::vector<TensorId> varying_tensors_;
  std::vector<Section> sections_;
  std::vector<NodeId> last_readers_;
  std::vector<Bytes> parameters_;  ///< Small computed constants, held so that compiling again does not compute them.
};

}  // namespace edgewise
