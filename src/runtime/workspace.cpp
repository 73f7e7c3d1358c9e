#include "runtime/workspace.h"

#include <algorithm>

#include "runtime/program.h"

namespace edgewise {

struct Workspace::NestedGraph {
  NestedGraph(Workspace& workspace, size_t index, const SourceGraph& graph)
      : program(workspace, index, graph.inputs, graph.outputs, 0, /*separate_results=*/true),
        constants(graph.inputs.size()) {
    results.fill(std::vector<Tensor>(graph.outputs.size()));
    memory.fill(std::vector<std::shared_ptr<std::byte>>(graph.outputs.size()));
  }

  Program program;
  std::vector<ConstantPtr> constants;
  std::array<std::vector<Tensor>, 2> results;                     ///< Written in turn.
  std::array<std::vector<std::shared_ptr<std::byte>>, 2> memory;  ///< Of those that were not copied.
  size_t calls = 0;
};

Workspace::Workspace(std::shared_ptr<const LoadedModel> model, Settings settings)
    : claiming_backend(settings.claiming_backend()),
      watchdog(settings.timeout_seconds),
      model_(std::move(model)),
      settings_(std::move(settings)),
      threads_(settings_.threads) {}

Workspace::~Workspace() = default;

std::span<const Tensor> Workspace::call(size_t graph, std::span<const Tensor* const> arguments,
                                        std::span<const uint8_t> invariant) {
  require(graph < model_->source().graphs.size(), "graph {} does not exist", graph);
  const SourceGraph& source = model_->source().graphs[graph];
  require(arguments.size() == source.inputs.size(), "graph '{}' takes {} inputs, not {}", source.name,
          source.inputs.size(), arguments.size());
  require(std::ranges::count(arguments, nullptr) == 0, "an input of graph '{}' is missing", source.name);
  require_supported(std::ranges::count(call_stack_, graph) == 0, "graph '{}' calls itself", source.name);
  require_within(Limit::Nesting, std::ssize(call_stack_) + 1, "graphs nest too deep");
  watchdog.check();  // A loop's body may have no kernels.

  std::unique_ptr<NestedGraph>& nested = nested_[graph];
  if (!nested) nested = std::make_unique<NestedGraph>(*this, graph, source);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool is_invariant = i < invariant.size() && invariant[i] != 0 && running_ != nullptr;
    nested->constants[i] = is_invariant ? running_->constant_behind(arguments[i]) : nullptr;
  }
  const size_t turn = nested->calls++ % 2;
  std::ranges::fill(nested->memory[turn], nullptr);
  call_stack_.push_back(graph);
  nested->program.run(arguments, nested->constants);
  call_stack_.pop_back();

  std::vector<Tensor>& results = nested->results[turn];
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = nested->program.result(i);
    const std::shared_ptr<std::byte>& memory = nested->memory[turn][i] = nested->program.result_memory(i);
    if (!memory) {
      results[i] = result;
    } else if (results[i].type() == result.type()) {
      results[i].point_to(memory.get());
    } else {
      results[i] = Tensor::borrow(result.type(), memory.get());
    }
  }
  return results;
}

void Workspace::begin_run() {
  if (fork_depth_ != fork_depth() && !settings_.accelerators().empty()) {
    fail(ErrorKind::Runtime, "a session on {} cannot run in a forked child, which lacks the driver's threads",
         settings_.accelerators().front()->name());
  }
  if (std::erase_if(awaited, [](const Backend* backend) { return !backend->is_preparing(); }) > 0) ++plan_generation;
  call_stack_.clear();  // A failed run may have left calls on it.
  if (!initialized_) {
    for (const size_t graph : model_->source().initializers) call(graph, {}, {});
    initialized_ = true;
  }
  ++run_number_;
}

void Workspace::reset_state() {
  for (auto& [id, value] : variables_) value.reset({.shape = {0}});
  carried.reset();
  initialized_ = false;
}

void Workspace::set_profiling(bool enabled) {
  profiling_ = enabled;
  if (!enabled) return;
  for (const auto& [graph, nested] : nested_) nested->program.clear_times();
}

void Workspace::add_nested_graphs_to(PlanReport& report) const {
  for (const auto& [graph, nested] : nested_) nested->program.add_to(report);
}

}  // namespace edgewise
