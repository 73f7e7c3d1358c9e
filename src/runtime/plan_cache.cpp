#include "runtime/plan_cache.h"

#include <algorithm>

#include "graph/rewriter.h"
#include "graph/shape_trace.h"
#include "graph/tracing.h"
#include "passes/passes.h"
#include "plan/paging.h"
#include "runtime/workspace.h"

namespace edgewise {
namespace {

/// A plan holds no weights and no arena, only its graph, its tables and the constants that it folded. A large model
/// may also keep this many times what one run uses, so that its prompts do not push out the plan for single tokens.
constexpr size_t kBudgetBytes = 16 << 20;
constexpr size_t kSparePaths = 4;
/// Bounds their number too, since they are searched in turn, and may hold an accelerator's memory.
constexpr size_t kLeastPlanBytes = 128 << 10;

bool keeps_whole_operators(const Workspace& workspace) {
  return workspace.settings().take_traced_graphs() && workspace.claiming_backend == nullptr &&
         !workspace.spells_out_operators;
}

/// What follows from a traced shape is computed as the model runs, which a strict session's backends might refuse.
bool may_trace(const Workspace& workspace) {
  return keeps_whole_operators(workspace) && !workspace.settings().strict && !workspace.on_planned;
}

std::vector<Shape> declared_shapes(const SourceGraph& graph, std::span<const TensorId> inputs) {
  std::vector<Shape> shapes;
  for (const TensorId id : inputs) shapes.push_back(graph.tensors[id].info.type.shape);
  return shapes;
}

std::vector<GraphTensor> describe_arguments(const PlanSite& site, const PlanCache::Call& call) {
  std::vector<GraphTensor> arguments;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    arguments.push_back({call.arguments[i]->type(), call.constants.empty() ? nullptr : call.constants[i]});
  }
  for (const size_t i : site.known) {
    arguments[i].constant = Constant::stored(Bytes::copy_of(call.arguments[i]->data(), call.arguments[i]->byte_size()));
  }
  return arguments;
}

/// Whether the plan suits the call in all that its class of shapes does not cover.
bool accepts(const PlanSite& site, const Plan& plan, const PlanCache::Call& call) {
  if (call.needs_longest_stage && plan.rest && plan.shapes.trace()) return false;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    if (plan.arguments[i].type.quantization != call.arguments[i]->quantization()) return false;
    const Constant* given = call.constants.empty() ? nullptr : call.constants[i].get();
    if (plan.arguments[i].constant.get() != given && std::ranges::count(site.known, i) == 0) return false;
  }
  return std::ranges::all_of(site.known, [&](size_t i) {
    const Tensor& given = *call.arguments[i];
    return can_trace_values(given.type()) ||
           std::string_view(given.data<char>(), given.byte_size()) == plan.arguments[i].constant->stored_bytes().text();
  });
}

void add_optional_known(PlanSite& site, std::span<const size_t> arguments) {
  site.known.insert(site.known.end(), arguments.begin(), arguments.end());
  site = {std::move(site.known), site.optional_known + arguments.size()};
}

/// Returns whether there were any.
bool drop_optional_known(PlanSite& site) {
  if (site.optional_known == 0) return false;
  site.known.resize(site.known.size() - site.optional_known);
  site = {.known = std::move(site.known), .takes_optional_known = false};
  return true;
}

}  // namespace

PlanCache::PlanCache(Workspace& workspace, size_t graph, std::vector<TensorId> inputs, std::vector<TensorId> outputs,
                     size_t carried, bool separate_results)
    : workspace_(workspace),
      graph_(graph),
      carried_(carried),
      separate_results_(separate_results),
      declared_shapes_(declared_shapes(workspace.model().source().graphs[graph], inputs)),
      specializer_(workspace.model().source(), workspace.model().folder(), workspace.settings().custom_operators, graph,
                   std::move(inputs), std::move(outputs)) {}

PlanCache::Found PlanCache::find(const Call& call) {
  if (call.previous == nullptr && generation_ != workspace_.plan_generation) {
    generation_ = workspace_.plan_generation;
    root_.plans.clear();
    bytes_ = 0;
  }
  if (call.previous == nullptr) stay_within_budget();
  PlanSite& site = call.previous != nullptr ? call.previous->next : root_;
  // A call that only prepares has no values yet. An argument may also have stopped being a single number.
  const auto is_scalar = [&](size_t i) { return call.arguments[i]->size() == 1; };
  if (call.needs_longest_stage || !std::ranges::all_of(std::span(site.known).last(site.optional_known), is_scalar)) {
    drop_optional_known(site);
  }
  while (true) {
    if (const std::optional<Found> found = find_at(site, call)) return *found;
  }
}

std::optional<PlanCache::Found> PlanCache::find_at(PlanSite& site, const Call& call) {
  read_call_shapes(call.arguments, site.known, shapes_);
  for (size_t i = 0; i < site.plans.size(); ++i) {
    const std::vector<Plan::Instance>& instances = site.plans[i]->instances;
    const auto ready = std::ranges::find(instances, shapes_, &Plan::Instance::shapes);
    if (ready != instances.end() && accepts(site, *site.plans[i], call)) return use(site, i, ready - instances.begin());
  }

  const ForkGuard::Scope planning(workspace_.model().planning());
  site.history.add(shapes_);
  if (call.previous == nullptr && site.known.empty()) site.history.expect_growth(call.arguments, declared_shapes_);
  for (size_t i = 0; i < site.plans.size(); ++i) {
    Plan& plan = *site.plans[i];
    if (!plan.shapes.contains(shapes_, terms_) || !accepts(site, plan, call)) continue;
    try {
      return use(site, i, adapt(plan, site.history.recurs()));
    } catch (const Error&) {
      // These shapes do not fit some node. Lowering for them says which, in the model's own words.
      site.plans.erase(site.plans.begin() + static_cast<ptrdiff_t>(i));
      break;
    } catch (...) {
      site.plans.erase(site.plans.begin() + static_cast<ptrdiff_t>(i));
      throw;
    }
  }
  std::unique_ptr<Plan> plan = make_plan(site, call);
  if (!plan) return std::nullopt;
  site.plans.push_back(std::move(plan));
  return use(site, site.plans.size() - 1, 0);
}

PlanCache::Found PlanCache::use(PlanSite& site, size_t index, size_t instance) {
  const auto position = site.plans.begin() + static_cast<ptrdiff_t>(index);
  std::rotate(site.plans.begin(), position, position + 1);
  Plan& plan = *site.plans.front();
  plan.last_use = clock_;
  plan.instances[instance].last_run = workspace_.run_number();
  path_bytes_ += plan.bytes / plan.instances.size();
  return {plan, *plan.instances[instance].stage};
}

size_t PlanCache::adapt(Plan& plan, bool recurs) {
  Stage& stage = *plan.instances.front().stage;
  stage.resize(terms_);
  plan.instances.front().shapes = shapes_;
  if (!recurs || !stage.mostly_varies() || bytes_ + plan.bytes / plan.instances.size() > kBudgetBytes / 2) return 0;
  // This stage stays as it is, and a copy takes its place as the one to resize.
  add_instance(plan, stage.graph());
  std::swap(plan.instances.front(), plan.instances.back());
  return plan.instances.size() - 1;
}

void PlanCache::add_instance(Plan& plan, Graph graph) {
  auto stage = std::make_unique<Stage>(std::move(graph), workspace_, std::nullopt, separate_results_ && !plan.rest);
  const size_t bytes = std::max(stage->own_bytes(), kLeastPlanBytes);
  plan.instances.push_back({shapes_, std::move(stage)});
  plan.bytes += bytes;
  bytes_ += bytes;
}

std::unique_ptr<Plan> PlanCache::make_plan(PlanSite& site, const Call& call) {
  bool tracing_failed = false;
  while (may_trace(workspace_) && !tracing_failed) {
    std::vector<GraphTensor> arguments = describe_arguments(site, call);
    const ShapeClass shapes(shapes_, site.history, site.known, arguments);
    if (!shapes.trace()) break;
    try {
      std::unique_ptr<Plan> plan = make_plan(site, call, shapes, std::move(arguments));
      if (!plan || accepts(site, *plan, call)) return plan;
      break;
    } catch (const Pinned& pinned) {
      if (drop_optional_known(site)) return nullptr;
      shapes.report(pinned, site.history);
    } catch (const Error&) {
      tracing_failed = true;
    }
  }
  std::unique_ptr<Plan> plan = make_plan(site, call, ShapeClass(shapes_), describe_arguments(site, call));
  if (!plan || !tracing_failed) return plan;
  // Since that did not throw, the shapes were not at fault: some node needs a constant that tracing denied it.
  if (drop_optional_known(site)) return nullptr;
  site.history.fix_all();
  return plan;
}

std::unique_ptr<Plan> PlanCache::make_plan(PlanSite& site, const Call& call, ShapeClass shapes,
                                           std::vector<GraphTensor> arguments) {
  Segment segment = specialize(call.previous, arguments);
  if (!segment.deciding_arguments.empty() && site.takes_optional_known && may_trace(workspace_) &&
      !call.needs_longest_stage) {
    add_optional_known(site, segment.deciding_arguments);
    return nullptr;
  }
  Graph& graph = segment.graph;
  graph.trace = shapes.trace();
  std::vector<bool> paged(carried_);
  if (keeps_whole_operators(workspace_)) {
    optimize_for_kernels(graph, workspace_.model().folder());
    remove_dead_tensors(graph);
    if (call.previous == nullptr && !segment.rest) paged = page_carried_caches(graph, carried_);
  } else {
    optimize(graph, workspace_.model().folder());
  }
  if (graph.trace) graph.trace->finish();
  if (workspace_.on_planned) workspace_.on_planned(graph);
  auto plan = std::make_unique<Plan>(Plan{std::move(shapes),
                                          std::move(arguments),
                                          {},
                                          std::move(segment.rest),
                                          std::move(paged),
                                          {std::move(segment.known_outputs)}});
  add_instance(*plan, std::move(graph));
  return plan;
}

Segment PlanCache::specialize(const Plan* previous, std::span<const GraphTensor> arguments) {
  const Cursor from = previous != nullptr ? *previous->rest : specializer_.start();
  if (workspace_.claiming_backend == nullptr) return specializer_.specialize(from, arguments);
  const LoadedModel& model = workspace_.model();
  const std::unique_ptr<NodeClaimer> claimer =
      workspace_.claiming_backend->claimer({model.file(), model.source(), graph_, model.folder()});
  Segment segment = specializer_.specialize(from, arguments, std::bind_front(&NodeClaimer::claim, claimer.get()));
  claimer->finish(segment.graph, /*is_recurring=*/previous != nullptr);
  return segment;
}

void PlanCache::for_each_plan(FunctionRef<void(Plan&)> visit) const {
  std::vector<Plan*> pending;
  for (const auto& plan : root_.plans) pending.push_back(plan.get());
  for (size_t i = 0; i < pending.size(); ++i) {
    Plan& plan = *pending[i];
    visit(plan);
    for (const auto& next : plan.next.plans) pending.push_back(next.get());
  }
}

void PlanCache::for_each_instance(FunctionRef<void(const Plan::Instance&)> visit) const {
  for_each_plan([&](const Plan& plan) {
    for (const Plan::Instance& instance : plan.instances) visit(instance);
  });
}

void PlanCache::stay_within_budget() {
  ++clock_;
  if (bytes_ <= kBudgetBytes + kSparePaths * std::exchange(path_bytes_, 0)) return;

  // A plan is used whenever one that follows it is, so dropping by age never cuts a newer plan off.
  std::vector<uint64_t> uses{0};
  for_each_plan([&](const Plan& plan) { uses.push_back(plan.last_use); });
  std::ranges::sort(uses);
  const uint64_t cutoff = std::min(uses[uses.size() / 2] + 1, uses.back());
  const auto is_old = [&](const auto& plan) { return plan->last_use < cutoff; };
  std::erase_if(root_.plans, is_old);
  bytes_ = 0;
  for_each_plan([&](Plan& plan) {
    std::erase_if(plan.next.plans, is_old);
    bytes_ += plan.bytes;
  });
  const ForkGuard::Scope planning(workspace_.model().planning());
  workspace_.model().weights().drop_unused();
}

}  // namespace edgewise
