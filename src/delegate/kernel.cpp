#include "delegate/kernel.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "base/os/snapshot.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "formats/tflite/operator_view.h"
#include "runtime/entry_point.h"
#include "runtime/workspace.h"

namespace edgewise::delegate {
namespace {

bool has_shape(const abi::Tensor& tensor, const Shape& shape) {
  return std::ranges::equal(abi::values_of(tensor.dims), shape);
}

void resize(abi::Context& context, abi::Tensor& tensor, const Shape& shape) {
  require(context.resize_tensor(&context, &tensor, abi::make_array(shape).release()) == abi::Status::Ok,
          "the host cannot give a result the shape {}", Dims{shape});
}

/// The host then allocates it whenever it is resized.
void make_dynamic(abi::Tensor& tensor) {
  if (tensor.allocation_type != abi::Allocation::Arena) return;
  tensor.allocation_type = abi::Allocation::Dynamic;
  tensor.data = nullptr;
}

void check_memory(const abi::Tensor& theirs, const Tensor& ours) {
  require(ours.size() == 0 || (theirs.data != nullptr && theirs.bytes >= ours.byte_size()),
          "the host's tensor '{}' has no room for {}", theirs.name != nullptr ? theirs.name : "", ours.type());
}

void copy_in(const abi::Tensor& from, Tensor& to) {
  check_memory(from, to);
  std::copy_n(static_cast<const std::byte*>(from.data), to.byte_size(), to.data());
}

void copy_out(const Tensor& from, abi::Tensor& to) {
  check_memory(to, from);
  std::copy_n(from.data(), from.byte_size(), static_cast<std::byte*>(to.data));
}

std::vector<TensorId> variables_of(const tflite::TfliteGraph& graph) {
  std::set<TensorId> variables;
  for (TensorId id = 0; id < std::ssize(graph.tensors); ++id) {
    if (graph.tensors[id].is_variable) variables.insert(id);
  }
  for (const tflite::TfliteOperator& op : graph.operators) {
    for (const TensorId id : op.outputs) variables.erase(id);
  }
  return {variables.begin(), variables.end()};
}

}  // namespace

SessionOptions session_options(const DelegateOptions& options, const abi::Context& context) {
  return {.backends = options.backends,
          .threads = options.threads.value_or(std::clamp(context.recommended_num_threads, 1, kMaxThreads)),
          .exact = options.exact,
          .strict = false,
          .fp16 = options.fp16 || context.allow_fp16,
          .wait_for_accelerators = true};  // What it claims, it claims for good.
}

size_t Partitions::add(tflite::TfliteGraph graph) {
  // The host's weights lie in its mapping of the model's file, which anyone may rewrite.
  std::vector<Bytes*> weights;
  for (tflite::TfliteTensor& tensor : graph.tensors) weights.push_back(&tensor.data);
  snapshot_ranges(weights);
  graphs_.graphs.push_back(std::move(graph));
  return graphs_.graphs.size() - 1;
}

const std::shared_ptr<Workspace>& Partitions::workspace(const abi::Context& context) {
  if (!model_) model_ = std::make_shared<const LoadedModel>("Edgewise's delegate", Bytes(), tflite::to_source(graphs_));
  graphs_ = {};
  if (!workspace_ || host_threads_ != context.recommended_num_threads) {
    workspace_ = std::make_shared<Workspace>(model_, Settings(session_options(options_, context)));
    host_threads_ = context.recommended_num_threads;
  }
  return workspace_;
}

Kernel::Kernel(std::shared_ptr<Partitions> partitions, tflite::TfliteGraph graph)
    : partitions_(std::move(partitions)),
      inputs_(graph.inputs),
      outputs_(graph.outputs),
      variables_(variables_of(graph)),
      number_(partitions_->add(std::move(graph))) {}

void Kernel::plan(abi::Context& context) {
  const Stopwatch watch;
  if (const std::shared_ptr<Workspace>& workspace = partitions_->workspace(context); workspace.get() != workspace_) {
    runner_ = std::make_unique<Runner>(workspace, EntryPoint::of_graph(workspace->model(), number_, outputs_));
    workspace_ = workspace.get();
    is_planned_ = false;
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const abi::Tensor& input = context.tensors[inputs_[i]];
    if (has_shape(input, runner_->input(i).shape())) continue;
    is_planned_ = false;
    runner_->resize_input(i, shape_of(input));
  }
  if (is_planned_) return;
  runner_->prepare();
  shapes_depend_on_values_ = !runner_->report().complete;
  is_planned_ = true;
  plan_is_logged_ = false;
  partitions_->options().log(Severity::Info, fmt::format("partition {}: set-up time: {:.3f} ms, for {} thread(s)",
                                                         number_ + 1, 1e3 * watch.seconds(), runner_->threads()));
}

void Kernel::prepare(abi::Context& context) {
  plan(context);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    abi::Tensor& output = context.tensors[outputs_[i]];
    if (shapes_depend_on_values_) {
      make_dynamic(output);
    } else {
      resize(context, output, runner_->output(i).shape());
    }
  }
}

Tensor& Kernel::state(TensorId id) { return runner_->variable(tflite::variable_number(number_, id)); }

void Kernel::load_state(const abi::Context& context) {
  for (const TensorId id : variables_) {
    const abi::Tensor& kept = context.tensors[id];
    if (state(id).byte_size() != kept.bytes) {
      const TensorType& declared = runner_->model().source().graphs[number_].tensors[id].info.type;
      state(id).reset(ElementType(declared).with_shape(shape_of(kept)));
    }
    copy_in(kept, state(id));
  }
}

void Kernel::store_results(abi::Context& context) {
  for (const TensorId id : variables_) copy_out(state(id), context.tensors[id]);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    abi::Tensor& output = context.tensors[outputs_[i]];
    if (output.allocation_type == abi::Allocation::Dynamic) resize(context, output, runner_->output(i).shape());
    copy_out(runner_->output(i), output);
  }
}

void Kernel::invoke(abi::Context& context) {
  plan(context);
  const Stopwatch watch;
  for (size_t i = 0; i < inputs_.size(); ++i) copy_in(context.tensors[inputs_[i]], runner_->input(i));
  load_state(context);
  runner_->run();
  store_results(context);

  const DelegateOptions& options = partitions_->options();
  if (!options.logs(Severity::Info)) return;
  const double milliseconds = 1e3 * watch.seconds();
  if (!std::exchange(plan_is_logged_, true)) log_plan();
  options.log(Severity::Info, fmt::format("partition {}: execution time: {:.3f} ms", number_ + 1, milliseconds));
}

void Kernel::log_plan() const {
  const DelegateOptions& options = partitions_->options();
  std::map<std::string, int> steps;
  std::set<std::string> refusals;
  int64_t multiply_adds = 0;
  for (const StepReport& step : runner_->report().steps) {
    ++steps[step.backend];
    multiply_adds += step.multiply_adds;
    for (const std::string& reason : step.refusals) refusals.insert(join(step.model_ops, "+") + ": " + reason);
  }
  std::string line = fmt::format("partition {}: {} node(s), {} multiply-adds", number_ + 1,
                                 runner_->model().source().graphs[number_].nodes.size(), multiply_adds);
  for (const auto& [backend, count] : steps) line += fmt::format(", {} step(s) on {}", count, backend);
  options.log(Severity::Info, line);
  for (const std::string& reason : refusals) {
    options.log(Severity::Info, fmt::format("partition {}: {}", number_ + 1, reason));
  }
}

}  // namespace edgewise::delegate
