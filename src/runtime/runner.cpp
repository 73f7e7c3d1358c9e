#include "runtime/runner.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "runtime/entry_point.h"
#include "runtime/program.h"
#include "runtime/workspace.h"

namespace edgewise {
namespace {

TensorType initial_type(const SourceTensor& tensor) {
  TensorType type = tensor.info.type;
  if (tensor.initial_shape) type.shape = *tensor.initial_shape;
  std::ranges::replace_if(
      type.shape, [](int64_t dimension) { return dimension < 0; }, 1);
  return type;
}

bool allows(const TensorInfo& info, const Shape& shape) {
  const auto fits = [](int64_t declared, int64_t given) { return declared < 0 || declared == given; };
  return !info.has_shape || std::ranges::equal(info.type.shape, shape, fits);
}

size_t index_of(const std::vector<TensorInfo>& infos, std::string_view name, std::string_view side) {
  const auto found = std::ranges::find(infos, name, &TensorInfo::name);
  if (found != infos.end()) return found - infos.begin();
  std::vector<std::string> known;
  for (const TensorInfo& info : infos) known.push_back(info.name);
  fail(ErrorKind::InvalidArgument, "{}", no_such_name(side, name, known));
}

std::vector<TensorId> tensors_of_both(std::vector<SourceSignature::Port> ports,
                                      const std::vector<SourceSignature::Port>& more) {
  ports.insert(ports.end(), more.begin(), more.end());
  return tensors_of(ports);
}

void check_index(size_t index, size_t count, std::string_view side) {
  if (index >= count) fail(ErrorKind::InvalidArgument, "there is no {} {}; the model has {}", side, index, count);
}

}  // namespace

template <typename Action>
void Runner::naming_the_model(Action action) const {
  try {
    const ForkGuard::Scope working(workspace_->in_use);
    action();
  } catch (const Error& error) {
    throw with_context(error, model().name());
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::Runtime, "{}: out of memory", model().name());
  }
}

Runner::Runner(std::shared_ptr<const LoadedModel> model, const SessionOptions& options, bool separate_results)
    : Runner(std::make_shared<Workspace>(model, Settings(options)), EntryPoint::of_options(*model, options),
             separate_results) {}

Runner::Runner(std::shared_ptr<Workspace> workspace, const EntryPoint& entry, bool separate_results)
    : workspace_(std::move(workspace)),
      program_(std::make_unique<Program>(*workspace_, entry.graph, tensors_of_both(entry.inputs, entry.carried_inputs),
                                         tensors_of_both(entry.outputs, entry.carried_outputs),
                                         entry.carried_inputs.size(),
                                         separate_results || !entry.carried_inputs.empty())),
      input_infos_(entry.describe(model(), entry.inputs)),
      output_infos_(entry.describe(model(), entry.outputs)),
      separate_results_(separate_results) {
  naming_the_model([&] {
    if (workspace_->claiming_backend == nullptr) program_->require_known_operators();  // Such a backend may know more.
    for (const SourceSignature::Port& port : entry.inputs) {
      inputs_.emplace_back(initial_type(model().source().graphs[entry.graph].tensors[port.tensor]));
    }
    const std::vector<TensorInfo> carried_inputs = entry.describe(model(), entry.carried_inputs);
    const std::vector<TensorInfo> carried_outputs = entry.describe(model(), entry.carried_outputs);
    for (size_t i = 0; i < carried_inputs.size(); ++i) workspace_->carried.add(carried_inputs[i], carried_outputs[i]);
  });
  arguments_.resize(inputs_.size() + entry.carried_inputs.size());
}

Runner::~Runner() = default;

std::unique_ptr<Runner> Runner::for_signature(std::string_view name) const {
  return std::make_unique<Runner>(workspace_, EntryPoint::of_signature(model(), name), separate_results_);
}

std::unique_ptr<Runner> Runner::for_graph(size_t graph, const std::vector<TensorId>& outputs) const {
  return std::make_unique<Runner>(workspace_, EntryPoint::of_graph(model(), graph, outputs));
}

std::unique_ptr<Runner> Runner::for_options(const SessionOptions& options) const {
  return std::make_unique<Runner>(workspace_, EntryPoint::of_options(model(), options), separate_results_);
}

const LoadedModel& Runner::model() const { return workspace_->model(); }
const std::shared_ptr<const LoadedModel>& Runner::shared_model() const { return workspace_->shared_model(); }
size_t Runner::input_index(std::string_view name) const { return index_of(input_infos_, name, "input"); }
size_t Runner::output_index(std::string_view name) const { return index_of(output_infos_, name, "output"); }

Tensor& Runner::input(size_t index) {
  check_index(index, inputs_.size(), "input");
  return inputs_[index];
}

void Runner::check_input(size_t index, const Tensor& values) const {
  check_index(index, inputs_.size(), "input");
  const TensorInfo& info = input_infos_[index];
  // ONNX Runtime does not check a scalar's shape, and so programs have come to pass [1].
  const bool is_scalar = info.type.rank() == 0 && values.size() == 1 && model().source().format == "ONNX";
  if (values.element() != info.type.element ||
      (values.shape() != inputs_[index].shape() && !allows(info, values.shape()) && !is_scalar)) {
    fail(ErrorKind::InvalidArgument, "{}: input '{}' takes {}, not {}", model().name(), info.name, info.type,
         values.type());
  }
}

void Runner::set_input(size_t index, const Tensor& values) {
  check_input(index, values);
  Tensor& target = inputs_[index];
  if (values.shape() != target.shape()) target.reset(ElementType(input_infos_[index].type).with_shape(values.shape()));
  if (values.size() > 0) std::memmove(target.data(), values.data(), values.byte_size());
}

void Runner::resize_input(size_t index, const Shape& shape) {
  Tensor& target = input(index);
  try {
    target = Tensor(ElementType(input_infos_[index].type).with_shape(shape));
  } catch (const Error& error) {
    fail(ErrorKind::InvalidArgument, "{}: input '{}': {}", model().name(), input_infos_[index].name, error.what());
  }
}

/// A caller holds the inputs by reference, and may have assigned other tensors to them.
void Runner::check_inputs() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const TensorType& declared = input_infos_[i].type;
    if (inputs_[i].element() != declared.element) {
      fail(ErrorKind::InvalidArgument, "input '{}' takes {}, not {}", input_infos_[i].name, declared,
           inputs_[i].type());
    }
    if (inputs_[i].quantization() != declared.quantization || !inputs_[i].owns_data()) {
      // Kernels need the model's quantisation, and slack after the values.
      const Tensor given = std::exchange(inputs_[i], Tensor(ElementType(declared).with_shape(inputs_[i].shape())));
      set_input(i, given);
    }
  }
}

void Runner::gather_arguments(std::span<const Tensor* const> lent) {
  check_inputs();
  lent_.clear();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const bool is_lent = !lent.empty() && lent[i] != nullptr;
    arguments_[i] = is_lent ? lent_.emplace_back(lent[i]) : &inputs_[i];
  }
  if (arguments_.size() == inputs_.size()) return;
  workspace_->carried.start(input_infos_, arguments_);
  for (size_t i = inputs_.size(); i < arguments_.size(); ++i)
    arguments_[i] = &workspace_->carried.tensor(i - inputs_.size());
}

void Runner::carry_over() {
  const size_t first = output_infos_.size();
  const size_t count = arguments_.size() - inputs_.size();
  for (size_t i = 0; i < count; ++i) workspace_->carried.check(i, program_->result(first + i));
  for (size_t i = 0; i < count; ++i)
    workspace_->carried.keep(i, program_->result(first + i), program_->result_memory(first + i));
}

void Runner::prepare() {
  naming_the_model([&] {
    gather_arguments({});
    {
      const Watchdog::Watch watch(workspace_->watchdog);  // The model's initialisers may loop.
      workspace_->begin_run();
    }
    program_->prepare(arguments_);
  });
}

void Runner::run(std::span<const Tensor* const> lent) {
  naming_the_model([&] {
    gather_arguments(lent);
    const Watchdog::Watch watch(workspace_->watchdog);
    workspace_->begin_run();
    program_->run(arguments_, {}, lent_);
    carry_over();
  });
}

void Runner::cancel() { workspace_->watchdog.cancel(); }

const Tensor& Runner::output(size_t index) const {
  check_index(index, output_infos_.size(), "output");
  return program_->result(index);
}

const std::shared_ptr<std::byte>& Runner::output_memory(size_t index) const { return program_->result_memory(index); }

bool Runner::has_outputs() const { return program_->has_results(); }

void Runner::reset_state() {
  naming_the_model([&] { workspace_->reset_state(); });
}

Tensor& Runner::variable(int64_t id) { return workspace_->variable(id); }

void Runner::set_profiling(bool enabled, StepObserver observer) {
  workspace_->step_observer = std::move(observer);
  workspace_->set_profiling(enabled);
  if (enabled) program_->clear_times();
}

PlanReport Runner::report() const {
  PlanReport report;
  program_->add_to(report);
  workspace_->add_nested_graphs_to(report);
  return report;
}

std::vector<std::string> Runner::backend_names() const {
  std::vector<std::string> names;
  for (const auto& backend : workspace_->settings().backends) names.emplace_back(backend->name());
  return names;
}

const Settings& Runner::settings() const { return workspace_->settings(); }
int Runner::threads() const { return workspace_->settings().threads; }
bool Runner::exact() const { return workspace_->settings().exact; }

}  // namespace edgewise
