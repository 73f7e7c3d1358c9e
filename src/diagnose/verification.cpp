#include "diagnose/verification.h"

#include <algorithm>
#include <map>

#include "graph/subgraph.h"
#include "runtime/entry_point.h"
#include "runtime/runner.h"
#include "runtime/trial.h"
#include "runtime/workspace.h"

namespace edgewise {
namespace {

/// A loop's body is checked this often.
constexpr int kMostCallsChecked = 8;
/// In a fused step, a rare one-step difference in an early node may grow in the later ones.
constexpr double kFusedStrays = 0.05;
/// A dynamic-range node rounds its input to 8 bits, and a value that rounds the other way moves some outputs this far.
constexpr double kDynamicRangeTolerance = 0.04;

/// The reference's value of a tensor.
using Lookup = FunctionRef<const Tensor&(TensorId)>;

/// What all the probes of one verification share.
struct VerificationState {
  Workspace tested;
  double tolerance;
  Verification result;
  std::unique_ptr<Stage> plan;  ///< Of the graph that is being compiled, on the backends under test.
};

/// Runs some nodes on the backend under test.
class Probe {
 public:
  Probe(VerificationState& state, const Stage& plan, std::span<const NodeId> nodes)
      : state_(state), part_(extract(plan.graph(), nodes)), placement_(plan.placement().of(nodes)) {}

  const Subgraph& part() const { return part_; }

  void check(Lookup reference) {
    if (++calls_ > kMostCallsChecked) return;
    Trial trial(part_.graph, state_.tested, placement_);
    for (size_t i = 0; i < part_.inputs.size(); ++i) trial.set_input(i, reference(part_.inputs[i]));
    const std::span<const Tensor* const> outputs = trial.run();
    std::vector<Check>& checks = state_.result.checks;
    if (calls_ == 1) {
      row_ = checks.size();
      checks.push_back({describe(trial.stage()), part_.graph.nodes.size()});
    }
    for (size_t i = 0; i < outputs.size(); ++i) judge(*outputs[i], reference(part_.outputs[i]), reference);
  }

 private:
  static StepReport describe(const Stage& stage) {
    const std::vector<StepReport> steps = stage.report();
    const auto computes = std::ranges::find_if(steps, [](const StepReport& step) { return step.op != kTransferOp; });
    return computes != steps.end() ? *computes : stage.report(0);
  }

  bool has_dynamic_range() const {
    const Graph& graph = part_.graph;
    return std::ranges::any_of(graph.nodes, [&](const Node& node) {
      return node.multiply_adds > 0 && graph.is_constant(node.input(1)) && is_quantized(graph.type(node.input(1))) &&
             is_float(graph.type(node.input(0)).element);
    });
  }

  double allowance(const Tensor& expected, const Difference& found) const {
    constexpr double kSmallestMagnitude = 1e-2;  // A sum that cancels keeps the rounding error of its terms.
    if (is_float(expected.element()) || expected.element() == DataType::Complex64) {
      const double rounding = has_dynamic_range()                       ? kDynamicRangeTolerance
                              : expected.element() == DataType::Float16 ? 0x1p-9
                                                                        : 0;
      return std::max(state_.tolerance, rounding) * std::max(found.magnitude, kSmallestMagnitude);
    }
    const bool rounds = is_quantized(expected.type()) && !state_.tested.settings().exact;
    return rounds ? static_cast<double>(part_.graph.nodes.size()) : 0;
  }

  void judge(const Tensor& actual, const Tensor& expected, Lookup reference) {
    Check& check = state_.result.checks[row_];
    const Difference found = difference(actual, expected);
    const double allowed = allowance(expected, found);
    bool diverged = found.largest > allowed;
    if (diverged && check.nodes > 1 && allowed > 0 && is_quantized(expected.type())) {
      const auto strays = static_cast<double>(count_beyond(actual, expected, allowed));
      diverged = strays > kFusedStrays * static_cast<double>(expected.size());
    }
    if (check.diverged || (!diverged && found.largest < check.difference.largest)) return;
    check.difference = found;
    check.allowed = allowed;
    check.diverged = diverged;
    if (diverged && !state_.result.first_divergence) {
      state_.result.first_divergence = {check, operands(reference), expected, actual};
    }
  }

  std::vector<Tensor> operands(Lookup reference) const {
    std::vector<Tensor> tensors;
    for (TensorId id = 0, input = 0; id < std::ssize(part_.graph.tensors); ++id) {
      if (part_.graph.is_constant(id)) tensors.push_back(*ConstantValues(part_.graph.tensors[id]));
      if (std::ranges::count(part_.graph.inputs, id) > 0) tensors.push_back(reference(part_.inputs[input++]));
    }
    return tensors;
  }

  VerificationState& state_;
  Subgraph part_;
  Placement placement_;
  int calls_ = 0;
  size_t row_ = 0;
};

/// CpuRef, with each step followed by the probes whose results are then known.
class Verifier final : public Backend {
 public:
  explicit Verifier(VerificationState& state) : state_(state) {}

  std::string_view name() const override { return "CpuRef"; }
  std::optional<std::string> refusal(const CompileContext&, const Node&) const override { return std::nullopt; }
  std::vector<Capability> capabilities() const override { return {}; }

  std::vector<Step> compile(const CompileContext& context, std::span<const NodeId> nodes) const override {
    std::map<NodeId, std::vector<Probe>> probes = make_probes(context.graph);
    std::vector<Step> steps;
    for (const NodeId id : nodes) steps.push_back(make_step(context.graph.nodes[id], id, std::move(probes[id])));
    return steps;
  }

 private:
  /// By the node after which each can run.
  std::map<NodeId, std::vector<Probe>> make_probes(const Graph& graph) const {
    std::map<TensorId, NodeId> writers;
    for (const NodeId id : all_nodes(graph)) {
      for (const TensorId output : graph.nodes[id].outputs) writers[output] = id;
    }
    const Stage& plan = *state_.plan;
    std::map<NodeId, std::vector<Probe>> probes;
    const auto add = [&](std::span<const NodeId> nodes) {
      Probe probe(state_, plan, nodes);
      NodeId last = 0;
      for (const TensorId output : probe.part().outputs) last = std::max(last, writers[output]);
      if (!probe.part().outputs.empty()) probes[last].push_back(std::move(probe));
    };
    for (const NodeId id : all_nodes(graph)) {
      if (plan.placement().backend_of(id)->name() == name() || plan.graph().nodes[id].op.uses_environment()) {
        ++state_.result.nodes_on_reference;
      } else {
        add({&id, 1});
      }
    }
    for (const PlacedStep& step : plan.steps()) {
      if (step.nodes.size() > 1 && !step.transfer) add(step.nodes);
    }
    return probes;
  }

  static Step make_step(const Node& node, NodeId id, std::vector<Probe> probes) {
    Step step{.nodes = {id}, .inputs = node.inputs, .outputs = node.outputs, .scratch_bytes = node.scratch_bytes};
    for (const Probe& probe : probes) {  // Naming them keeps them in the arena.
      for (const std::vector<TensorId>* tensors : {&probe.part().inputs, &probe.part().outputs}) {
        std::ranges::copy_if(*tensors, std::back_inserter(step.inputs),
                             [&](TensorId tensor) { return std::ranges::count(node.outputs, tensor) == 0; });
      }
    }
    step.run = [&node, known = step.inputs, probes = std::move(probes)](const Operands& operands) mutable {
      Operands own = operands;
      own.inputs = operands.inputs.first(node.inputs.size());
      run_reference(node, own);
      const auto reference = [&](TensorId tensor) -> const Tensor& {
        const auto output = std::ranges::find(node.outputs, tensor);
        if (output != node.outputs.end()) return operands.output(output - node.outputs.begin());
        return operands.input(std::ranges::find(known, tensor) - known.begin());
      };
      for (Probe& probe : probes) probe.check(reference);
    };
    return step;
  }

  VerificationState& state_;
};

}  // namespace

Verification verify(const std::shared_ptr<const LoadedModel>& model, const SessionOptions& options,
                    std::span<const Tensor> inputs, double tolerance) {
  VerificationState state{Workspace(model, Settings(options)), tolerance};
  Settings settings({.backends = {"CpuRef"}, .custom_operators = options.custom_operators});
  settings.backends.front() = std::make_unique<Verifier>(state);
  const auto workspace = std::make_shared<Workspace>(model, std::move(settings));
  workspace->claiming_backend = state.tested.claiming_backend;
  workspace->spells_out_operators = !state.tested.settings().take_traced_graphs();
  workspace->on_planned = [&](Graph& graph) {
    state.plan = std::make_unique<Stage>(std::move(graph), state.tested);
    graph = state.plan->graph();
  };
  Runner runner(workspace, EntryPoint::of_options(*model, options));
  for (size_t i = 0; i < inputs.size(); ++i) runner.input(i) = inputs[i];
  runner.run();
  return std::move(state.result);
}

}  // namespace edgewise
