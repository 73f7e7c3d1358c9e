#include "formats/tflite/write/translator.h"

#include <utility>

#include "formats/tflite/write/rows.h"

namespace edgewise::tflite {
namespace {

bool limit_alike(const TensorType& type, Clamp a, Clamp b) {
  const IntegerRange first = stored_range(type, a, Rounding::FixedPoint);
  const IntegerRange second = stored_range(type, b, Rounding::FixedPoint);
  return first.min == second.min && first.max == second.max;
}

/// A type with more kernels that holds all the same values, or else the tensor's own.
DataType wide_element(const TensorType& type) {
  if (is_quantized(type) || type.element == DataType::Float16) return DataType::Float32;
  if (type.element == DataType::UInt32) return DataType::Int64;
  return is_integer(type.element) && size_of(type.element) < 4 ? DataType::Int32 : type.element;
}

}  // namespace

std::optional<Activation> activation_for(const TensorType& type, Clamp clamp) {
  constexpr std::pair<Activation, Clamp> kActivations[] = {{Activation::None, {}},
                                                           {Activation::Relu, {.min = 0}},
                                                           {Activation::Relu6, {0, 6}},
                                                           {Activation::ReluN1To1, {-1, 1}}};
  for (const auto& [activation, limits] : kActivations) {
    if (limits == clamp) return activation;
  }
  for (const auto& [activation, limits] : kActivations) {
    if (is_quantized(type) && limit_alike(type, limits, clamp)) return activation;
  }
  return std::nullopt;
}

void Translator::apply(Graph& graph, ConstantFolder& folder, Goal goal, bool trusts_indices) {
  Translator translator(graph, folder, goal, trusts_indices);
  for (Node& node : std::exchange(graph.nodes, {})) translator.translate(std::move(node));
  for (TensorId& id : graph.outputs) id = translator.current(id);
  graph.nodes = std::move(translator.finished_);
}

void Translator::translate(Node node) {
  for (TensorId& id : node.inputs) id = current(id);
  set_origins(node.origins);
  if (!node.op.as<Builtin>()) {
    if (const Results parts = decompose_node(*this, node); !parts.empty()) return replace(node, parts);
    if (goal_ == Goal::Builtins) return translate_for_builtins(node);
  }
  for (const TensorId id : node.outputs) writers_[id] = finished_.size();
  finished_.push_back(std::move(node));
}

void Translator::translate_for_builtins(const Node& node) {
  require_supported(!node.dynamic, "the size of its result depends on values");
  for (const TensorId id : node.outputs) require_supported(size(id) > 0, "its result, {}, is empty", type(id));
  const auto before = std::ssize(finished_);
  try {
    return replace(node, write_node(*this, node));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    graph_.nodes.clear();
    finished_.erase(finished_.begin() + before, finished_.end());
    set_origins(node.origins);
    const Results results = widened(node);
    if (results.empty()) throw;
    replace(node, results);
  }
}

void Translator::replace(const Node& node, const Results& results) {
  for (Node& part : std::exchange(graph_.nodes, {})) translate(std::move(part));
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    require(type(results[i]) == type(node.outputs[i]), "writing it turned {} into {}", type(node.outputs[i]),
            type(results[i]));
    replacements_[node.outputs[i]] = current(results[i]);
  }
}

/// Empty if the node is as wide as can be, or is itself a change of type.
Results Translator::widened(const Node& node) {
  const Op& op = node.op;
  if (!has_row(op) || op.uses_environment() || op.as<Cast>() || op.as<Quantize>() || op.as<Dequantize>() ||
      op.as<Reshape>())
    return {};
  std::vector<TensorId> inputs = node.inputs;
  for (TensorId& id : inputs) {
    if (id == kNoTensor || element(id) == wide_element(type(id))) continue;
    if (op.as<Pad>()) id = relabel(id, type(node.input(0)).quantization);  // Its value is a stored one.
    id = is_quantized(type(id)) ? real(id) : cast(*this, id, wide_element(type(id)));
  }
  if (inputs == node.inputs) return {};
  Results results = add_many(op, std::move(inputs));
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorType wanted = type(node.outputs[i]);
    results[i] = is_quantized(wanted) ? requantize(results[i], wanted) : cast(*this, results[i], wanted.element);
  }
  return results;
}

TensorId Translator::current(TensorId id) const {
  const auto found = replacements_.find(id);
  return found != replacements_.end() ? found->second : id;
}

TensorId Translator::builtin(std::string_view name, std::vector<TensorId> inputs, TensorType output,
                             const Options& options) {
  return builtin_many(name, std::move(inputs), {std::move(output)}, options).front();
}

Results Translator::builtin_many(std::string_view name, std::vector<TensorId> inputs, std::vector<TensorType> outputs,
                                 const Options& options) {
  std::vector<const TensorType*> types;
  types.reserve(inputs.size());
  for (const TensorId id : inputs) types.push_back(id != kNoTensor ? &graph_.type(id) : nullptr);
  return add_many(make_builtin(name, types, std::move(outputs), options), std::move(inputs));
}

TensorId Translator::parameters(const Shape& values) {
  return add_integers({DataType::Int32, {std::ssize(values)}}, values);
}

const Node* Translator::written_by(TensorId id, std::string_view name) const {
  const auto found = writers_.find(id);
  if (found == writers_.end()) return nullptr;
  const Node& node = finished_[found->second];
  const auto* written = node.op.as<Builtin>();
  return written != nullptr && written->op.code == builtin_code(name) ? &node : nullptr;
}

TensorId Translator::requantize(TensorId x, const ElementType& element) {
  return ElementType(type(x)) == element ? x : add(Quantize{}, {x}, element);
}

TensorId Translator::real(TensorId x) {
  return is_quantized(type(x)) ? add(Dequantize{}, {x}) : cast(*this, x, DataType::Float32);
}

TensorId Translator::relabel(TensorId x, const Quantization& quantization) {
  return type(x).quantization == quantization ? x : add(Reshape{shape(x)}, {x}, {element(x), quantization});
}

TensorId Translator::with_clamp(const TensorType& output, Clamp clamp, FunctionRef<TensorId(Activation)> write) {
  if (const std::optional<Activation> activation = activation_for(output, clamp)) return write(*activation);
  const bool rectifies = clamp.min == 0;
  const TensorId result = write(rectifies ? Activation::Relu : Activation::None);
  return unary(*this, UnaryKind::Clip, result, rectifies ? Clamp{}.min : clamp.min, clamp.max);
}

}  // namespace edgewise::tflite
