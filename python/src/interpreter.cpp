#include "python/src/interpreter.h"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "formats/tflite/shape_forecast.h"
#include "graph/types.h"
#include "python/src/gil.h"

namespace edgewise::python {
namespace {

// nanobind turns these two into Python's exceptions of the same name.
using ValueError = std::invalid_argument;
using RuntimeError = std::runtime_error;

template <typename Exception, typename... Args>
[[noreturn]] void raise(fmt::format_string<const Args&...> format, const Args&... arguments) {
  throw Exception(fmt::vformat(format, fmt::make_format_args(arguments...)));
}

/// Calls into the engine without the GIL. Its errors become TFLite's plain RuntimeError.
template <typename Work>
void in_engine(Work work) {
  try {
    without_gil(work);
  } catch (const Error& error) {
    throw RuntimeError(printable(error.what()));
  }
}

std::optional<size_t> position_in(const std::vector<TensorId>& list, int64_t index) {
  const auto found = std::ranges::find(list, index);
  return found != list.end() ? std::optional<size_t>(found - list.begin()) : std::nullopt;
}

Shape initial_shape(const SourceTensor& tensor) {
  Shape shape = tensor.initial_shape.value_or(tensor.info.type.shape);
  for (int64_t& dimension : shape) dimension = dimension < 0 ? 1 : dimension;
  return shape;
}

std::vector<TensorId> kept_tensors(const SourceModel& model, size_t graph, bool all) {
  const SourceGraph& source = model.graphs[graph];
  std::vector<TensorId> kept = source.outputs;
  std::vector<bool> is_kept(source.tensors.size());
  for (const TensorId id : kept) is_kept[id] = true;
  const auto keep = [&](TensorId id) {
    if (id == kNoTensor || is_kept[id]) return;
    is_kept[id] = true;
    kept.push_back(id);
  };
  for (const SourceSignature& signature : model.signatures) {
    if (signature.graph != graph) continue;
    for (const SourceSignature::Port& port : signature.outputs) keep(port.tensor);
  }
  if (all) {
    for (const SourceNode& node : source.nodes) std::ranges::for_each(node.outputs, keep);
  }
  return kept;
}

std::string upper_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

[[noreturn]] void refuse(const Array& array, const TensorType& type, int64_t index, std::string_view name) {
  if (array.element() != type.element) {
    raise<ValueError>("Cannot set tensor: Got value of type {} but expected type {} for input {}, name: {} ",
                      upper_case(array.type_name()), upper_case(to_string(type.element)), index, printable(name));
  }
  const Shape given = array.shape();
  if (given.size() != type.shape.size()) {
    raise<ValueError>("Cannot set tensor: Dimension mismatch. Got {} but expected {} for input {}.", given.size(),
                      type.rank(), index);
  }
  const auto [got, expected] = std::ranges::mismatch(given, type.shape);
  raise<ValueError>("Cannot set tensor: Dimension mismatch. Got {} but expected {} for dimension {} of input {}.", *got,
                    *expected, got - given.begin(), index);
}

void require_free_dimensions(const TensorInfo& info, int64_t index, const Shape& shape) {
  if (!info.has_shape) return;
  const Shape& declared = info.type.shape;
  if (declared.size() != shape.size()) {
    raise<RuntimeError>(
        "Attempting to resize tensor {} from {} dimensions to {}. ResizeInputTensorStrict only allows "
        "mutating unknown dimensions identified by -1.",
        index, declared.size(), shape.size());
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (declared[axis] < 0 || declared[axis] == shape[axis]) continue;
    raise<RuntimeError>(
        "Attempting to resize dimension {} of tensor {} with value {} to {}. ResizeInputTensorStrict "
        "only allows mutating unknown dimensions identified by -1.",
        axis, index, declared[axis], shape[axis]);
  }
}

}  // namespace

Interpreter::Interpreter(std::shared_ptr<const LoadedModel> model, SessionOptions options, bool preserve_all_tensors)
    : model_(std::move(model)), options_(std::move(options)) {
  for (const SourceGraph& source : model_->source().graphs) {
    Subgraph graph{.number = graphs_.size(), .source = &source};
    for (const TensorId id : source.inputs) graph.input_shapes.push_back(initial_shape(source.tensors[id]));
    graph.outputs = kept_tensors(model_->source(), graph.number, preserve_all_tensors);
    graphs_.push_back(std::move(graph));
  }
}

void Interpreter::allocate_tensors() {
  const auto lock = acquire(mutex_);
  require_no_views();
  allocate(graphs_.front());
}

void Interpreter::set_tensor(int64_t index, nb::handle value) {
  const Array array(value);
  const auto lock = acquire(mutex_);
  set(holder_of(index, 0), index, array);
}

void Interpreter::invoke() {
  const auto lock = acquire(mutex_);
  require_no_views();
  run(graphs_.front());
}

nb::object Interpreter::get_tensor(int64_t index, int64_t graph) {
  const auto lock = acquire(mutex_);
  return get(holder_of(index, graph), index);
}

void Interpreter::reset_all_variables() {
  const auto lock = acquire(mutex_);
  require_no_views();
  if (graphs_.front().runner) reset_variables(graphs_.front());
}

void Interpreter::resize_input(int64_t index, const Shape& shape, bool strict) {
  const auto lock = acquire(mutex_);
  require_no_views();
  Subgraph& graph = graphs_.front();
  if (!position_in(graph.source->inputs, index)) raise<RuntimeError>("Cannot resize tensor {}: it is no input.", index);
  if (strict) require_free_dimensions(graph.source->tensors[index].info, index, shape);
  resize(graph, index, shape);
}

Shape Interpreter::shape(int64_t index, int64_t graph) {
  const auto lock = acquire(mutex_);
  Subgraph& holder = holder_of(index, graph);
  if (const auto input = position_in(holder.source->inputs, index)) return holder.input_shapes[*input];
  if (const Tensor* tensor = computed(holder, index)) return tensor->shape();
  const TensorType* expected = expected_type(holder, index);
  return expected != nullptr ? expected->shape : initial_shape(holder.source->tensors[index]);
}

nb::object Interpreter::view(int64_t index) {
  // Arrays made from the view hold it, the view holds this guard, and the guard holds the interpreter.
  const auto guard = [this] {
    nb::capsule capsule(this, [](void* self) noexcept {
      --static_cast<Interpreter*>(self)->views_;
      nb::find(*static_cast<Interpreter*>(self)).dec_ref();
    });
    nb::find(*this).inc_ref();
    ++views_;
    return capsule;
  };
  const auto lock = acquire(mutex_);
  Subgraph& graph = holder_of(index, 0);
  if (Tensor* tensor = writable(graph, index)) return view_of(*tensor, guard());
  // An output lies in the session's own memory, never in the model's.
  if (const Tensor* tensor = computed(graph, index)) return view_of(const_cast<Tensor&>(*tensor), guard());
  nb::object copy = get(graph, index);
  copy.attr("flags").attr("writeable") = false;
  return copy;
}

nb::list Interpreter::call(int64_t graph, const std::vector<int64_t>& inputs, const nb::tuple& values,
                           const std::vector<int64_t>& outputs) {
  std::vector<Array> arrays;
  for (const nb::handle value : values) arrays.emplace_back(value);
  nb::list results;

  const auto lock = acquire(mutex_);
  require_no_views();
  Subgraph& callee = subgraph(graph);
  for (size_t i = 0; i < inputs.size(); ++i) resize(callee, inputs[i], arrays.at(i).shape());
  allocate(callee);
  for (size_t i = 0; i < inputs.size(); ++i) set(holder_of(inputs[i], graph), inputs[i], arrays[i]);
  run(callee);
  for (const int64_t index : outputs) results.append(get(holder_of(index, graph), index));
  return results;
}

Interpreter::Subgraph& Interpreter::subgraph(int64_t number) {
  if (number < 0 || number >= std::ssize(graphs_)) {
    raise<ValueError>("Invalid subgraph index {} exceeds max subgraph index {}", number, graphs_.size());
  }
  return graphs_[number];
}

Interpreter::Subgraph& Interpreter::holder_of(int64_t index, int64_t graph) {
  Subgraph& holder = subgraph(graph);
  if (index < 0 || index >= std::ssize(holder.source->tensors)) {
    raise<ValueError>("Invalid tensor index {} exceeds max tensor index {}", index, holder.source->tensors.size());
  }
  return holder;
}

void Interpreter::require_no_views() const {
  if (views_ == 0) return;
  throw RuntimeError(
      "There is at least 1 reference to internal data in the interpreter in the form of a numpy array or slice. Be "
      "sure to only hold the function returned from tensor() if you are using raw data access.");
}

void Interpreter::open(Subgraph& graph) {
  if (graph.runner) return;
  if (graph.number != 0) {
    open(graphs_.front());
    graph.runner = graphs_.front().runner->for_graph(graph.number, graph.outputs);
    return;
  }
  auto runner = std::make_unique<Runner>(model_, options_);
  graph.runner = graph.outputs == graph.source->outputs ? std::move(runner) : runner->for_graph(0, graph.outputs);
}

void Interpreter::allocate(Subgraph& graph) {
  if (graph.allocated) return;
  in_engine([&] {
    open(graph);
    for (size_t i = 0; i < graph.input_shapes.size(); ++i) {
      if (graph.runner->input(i).shape() != graph.input_shapes[i]) graph.runner->resize_input(i, graph.input_shapes[i]);
    }
    reset_variables(graph);
    graph.runner->prepare();
  });
  graph.forecast.clear();
  graph.invoked = false;
  graph.allocated = true;
}

void Interpreter::run(Subgraph& graph) {
  if (!graph.allocated) throw RuntimeError("Invoke called on model that is not ready. Run allocate_tensors() first");
  graph.invoked = true;
  in_engine([&] { graph.runner->run(); });
}

void Interpreter::resize(Subgraph& graph, int64_t index, const Shape& shape) {
  const std::vector<TensorId>& inputs = graph.source->inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != index || graph.input_shapes[i] == shape) continue;
    if (std::ranges::any_of(shape, [](int64_t dimension) { return dimension < 0; })) {
      raise<RuntimeError>("Cannot resize tensor {} to {}: a dimension is negative.", index, Dims{shape});
    }
    graph.input_shapes[i] = shape;
    graph.allocated = false;
  }
}

void Interpreter::set(Subgraph& graph, int64_t index, const Array& array) {
  if (!graph.allocated)
    throw ValueError("Cannot set tensor: Tensor is unallocated. Try calling allocate_tensors() first");
  Tensor* tensor = writable(graph, index);
  if (tensor == nullptr) raise<ValueError>("Cannot set tensor: tensor {} is neither an input nor a variable.", index);
  if (!array.matches(tensor->type())) refuse(array, tensor->type(), index, graph.source->tensors[index].info.name);
  array.copy_to(*tensor);
}

nb::object Interpreter::get(Subgraph& graph, int64_t index) {
  const Tensor* tensor = computed(graph, index);
  if (tensor == nullptr) tensor = writable(graph, index);
  if (tensor != nullptr) return copy_of(tensor->type(), tensor->data());

  const SourceTensor& declared = graph.source->tensors[index];
  if (declared.constant) {
    Bytes values;
    in_engine([&] { values = declared.constant->bytes(); });
    return copy_of(declared.info.type, values.data());
  }
  const TensorType* expected = graph.invoked ? nullptr : expected_type(graph, index);
  if (expected != nullptr) return copy_of(*expected, Tensor(*expected).data());
  if (!graph.allocated) throw ValueError("Tensor data is null. Run allocate_tensors() first");
  if (position_in(graph.outputs, index)) throw ValueError("Tensor data is null. Run invoke() first");
  raise<ValueError>("Tensor data is null. Tensor {} is kept only with experimental_preserve_all_tensors=True", index);
}

Tensor* Interpreter::writable(Subgraph& graph, int64_t index) {
  if (!graph.allocated) return nullptr;
  if (const auto input = position_in(graph.source->inputs, index)) return &graph.runner->input(*input);
  const SourceTensor& declared = graph.source->tensors[index];
  if (!declared.variable) return nullptr;
  Tensor& state = graph.runner->variable(*declared.variable);
  if (state.size() == 0) {
    state = Tensor(ElementType(declared.info.type).with_shape(initial_shape(declared)));
    const int32_t zero = state.quantization().zero_point();
    for (int64_t i = 0; zero != 0 && i < state.size(); ++i) store_number(state, i, zero);
  }
  return &state;
}

void Interpreter::reset_variables(Subgraph& graph) {
  for (const SourceTensor& tensor : graph.source->tensors) {
    if (tensor.variable) graph.runner->variable(*tensor.variable) = Tensor();
  }
}

const Tensor* Interpreter::computed(const Subgraph& graph, int64_t index) {
  const auto output = position_in(graph.outputs, index);
  return graph.allocated && output && graph.runner->has_outputs() ? &graph.runner->output(*output) : nullptr;
}

const TensorType* Interpreter::expected_type(Subgraph& graph, int64_t index) {
  if (!graph.allocated || !position_in(graph.outputs, index)) return nullptr;
  if (graph.forecast.empty()) {
    std::vector<TensorType> inputs;
    for (size_t i = 0; i < graph.input_shapes.size(); ++i) inputs.push_back(graph.runner->input(i).type());
    const LoadedModel& model = graph.runner->model();
    in_engine([&] { graph.forecast = tflite::forecast_types(model.source(), model.folder(), graph.number, inputs); });
  }
  const std::optional<TensorType>& type = graph.forecast[index];
  return type ? &*type : nullptr;
}

}  // namespace edgewise::python
