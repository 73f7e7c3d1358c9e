#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "plan/shape_class.h"
#include "plan/specializer.h"
#include "runtime/stage.h"

namespace edgewise {

struct Plan;

/// The plans for one place in a model, the latest first.
struct PlanSite {
  /// The arguments whose values the plans are made for. The last `optional_known` are counters and flags that only
  /// spare a plan from ending early. They are given up for good if they cannot be traced.
  std::vector<size_t> known;
  size_t optional_known = 0;
  bool takes_optional_known = true;
  std::vector<std::unique_ptr<Plan>> plans;
  ShapeHistory history;
};

/// A segment of a model, lowered and optimised for a class of shapes.
struct Plan {
  /// The segment, compiled for one call's shapes.
  struct Instance {
    CallShapes shapes;
    std::unique_ptr<Stage> stage;
    uint64_t last_run = 0;  ///< The workspace's run, which may call a program many times.
  };

  ShapeClass shapes;
  /// Their quantisation counts, and so do their constants, unless `shapes` has the values.
  std::vector<GraphTensor> arguments;
  /// The first is resized for each new call. Any others serve shapes that keep coming back.
  std::vector<Instance> instances;
  std::optional<Cursor> rest;
  std::vector<bool> paged;  ///< For each carried tensor.
  PlanSite next;
  uint64_t last_use = 0;
  size_t bytes = 0;
};

/// The plans of one graph of a model, within a budget of memory.
///
/// Most models make one plan for each of a few classes of shapes. Where a shape depends on a value, the plan ends, and
/// what it gave picks the next one. So the cache is a tree, and a run is a path from its root.
class PlanCache {
 public:
  /// The model's graph, from these inputs to these outputs, of which the last `carried` are fed back.
  PlanCache(Workspace& workspace, size_t graph, std::vector<TensorId> inputs, std::vector<TensorId> outputs,
            size_t carried, bool separate_results);

  void require_known_operators() const { specializer_.require_known_operators(); }

  struct Call {
    Plan* previous;  ///< Null at the root.
    std::span<const Tensor* const> arguments;
    std::span<const ConstantPtr> constants;  ///< At the root: empty, or what each argument is known to be, or null.
    bool needs_longest_stage = false;        ///< Tracing must not end the stage where fixed shapes would not.
  };
  struct Found {
    Plan& plan;
    Stage& stage;
  };
  /// Makes or resizes a stage if none is ready. At the root, it may first drop the plans that were used longest ago.
  Found find(const Call& call);

  void for_each_instance(FunctionRef<void(const Plan::Instance&)> visit) const;

 private:
  std::optional<Found> find_at(PlanSite& site, const Call& call);
  Found use(PlanSite& site, size_t plan, size_t instance);
  /// Returns the instance that now serves the call.
  size_t adapt(Plan& plan, bool recurs);
  void add_instance(Plan& plan, Graph graph);
  // These give null after changing which arguments the site knows. The search then starts again.
  std::unique_ptr<Plan> make_plan(PlanSite& site, const Call& call);
  std::unique_ptr<Plan> make_plan(PlanSite& site, const Call& call, ShapeClass shapes,
                                  std::vector<GraphTensor> arguments);
  Segment specialize(const Plan* previous, std::span<const GraphTensor> arguments);
  void for_each_plan(FunctionRef<void(Plan&)> visit) const;
  void stay_within_budget();

  Workspace& workspace_;
  size_t graph_;
  size_t carried_;
  bool separate_results_;
  std::vector<Shape> declared_shapes_;  ///< Of the inputs.
  Specializer specializer_;
  PlanSite root_;
  uint64_t clock_ = 0;
  uint64_t generation_ = 0;
  size_t bytes_ = 0;
  size_t path_bytes_ = 0;  ///< Of the plans of the latest run.
  CallShapes shapes_;      ///< Of the call at hand.
  std::vector<int64_t> terms_;
};

}  // namespace edgewise
