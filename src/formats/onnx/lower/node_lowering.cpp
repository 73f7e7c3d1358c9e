#include "formats/onnx/lower/node_lowering.h"

#include "ops/convert.h"

namespace edgewise::onnx {
namespace {

/// The float32 value that `set_output` narrowed to give this one, if it did. A Cast in the model is not looked past.
TensorId before_narrowing(const Graph& graph, TensorId id) {
  // While a graph is being built, its nodes are in the order of their outputs.
  const auto writer = std::ranges::lower_bound(graph.nodes, id, {}, &Node::output);
  if (writer == graph.nodes.end() || writer->output() != id || writer->op.as<Cast>() == nullptr) return kNoTensor;
  const bool is_explicit = writer->origins.empty() || writer->origins.front()->op.starts_with("Cast");
  return is_explicit || graph.type(writer->input(0)).element != DataType::Float32 ? kNoTensor : writer->input(0);
}

}  // namespace

void NodeLowering::run(Lower& lower, const NodeFacts& facts, Lowering& lowering) {
  NodeLowering node(facts, lowering);
  if (facts.opset < 6) node.ignore({"consumed_inputs"});  // A hint about reusing memory.
  lower(node);
  node.require_all_understood();
}

TensorId NodeLowering::read(size_t index) const {
  if (index < own_inputs) inputs_read_[index] = true;
  return lowering_.optional_input(index);
}

void NodeLowering::require_all_understood() const {
  require_all_read();
  for (size_t i = 0; i < own_inputs; ++i) {
    require_supported(inputs_read_[i] || !lowering_.has_input(i), "input {}, '{}', is not supported", i,
                      names->inputs[i]);
  }
  if (lowering_.call()) return;  // The nested graph gives the outputs.
  for (size_t i = 0; i < output_count(); ++i) {
    require_supported(!has_output(i) || lowering_.outputs()[i] != kNoTensor, "output {}, '{}', is not supported", i,
                      names->outputs[i]);
  }
}

std::vector<Value> NodeLowering::inputs_from(size_t first) {
  std::vector<Value> values;
  for (size_t i = first; i < own_inputs; ++i) values.push_back(input(i));
  return values;
}

Value NodeLowering::data(size_t index) {
  read(index);
  const Value value(lowering_, lowering_.input(index));
  if (value.type().quantization.per_axis()) return value.with_quantization({});
  if (value.element() != DataType::Float16) return value;
  const Value wide(lowering_, before_narrowing(lowering_.graph(), value.id()));
  return wide ? wide : value.cast(DataType::Float32);
}

Extents NodeLowering::input_extents(size_t index) const {
  return has_input(index) ? lowering_.traced_integers(lowering_.input(index)) : Extents();
}

Extent NodeLowering::input_extent(size_t index) const {
  require(raw(index).size() == 1, "expected one value, got {}", raw(index).type());
  return input_extents(index).front();
}

Integers NodeLowering::input_integers(size_t index) const {
  return has_input(index) ? lowering_.integers(lowering_.input(index)) : Integers();
}

std::vector<double> NodeLowering::input_numbers(size_t index) const {
  return has_input(index) ? lowering_.numbers(lowering_.input(index)) : std::vector<double>();
}

int64_t NodeLowering::input_integer(size_t index, std::optional<int64_t> fallback) const {
  return has_input(index) || !fallback ? lowering_.integer(lowering_.input(index)) : *fallback;
}

double NodeLowering::input_number(size_t index, std::optional<double> fallback) const {
  return has_input(index) || !fallback ? lowering_.number(lowering_.input(index)) : *fallback;
}

Value NodeLowering::tensor_attribute(std::string_view name) const {
  const auto found = tensors.find(name);
  if (found == tensors.end()) return {};
  ignore({name});  // It has been read.
  return {lowering_, lowering_.add_constant(found->second.type, found->second.constant)};
}

Value NodeLowering::int64_vector(const Extents& values) const {
  return {lowering_, lowering_.add_extents({DataType::Int64, {std::ssize(values)}}, values)};
}

Value NodeLowering::float_vector(const std::vector<double>& values) const {
  return {lowering_, lowering_.add_numbers({DataType::Float32, {std::ssize(values)}}, values)};
}

Value NodeLowering::iota(Extent count, DataType element) const {
  return {lowering_, edgewise::iota(lowering_, count, element)};
}

void NodeLowering::set_output(size_t index, Value value) {
  if (!has_output(index)) return;
  const std::vector<TensorId>& ids = lowering_.inputs();
  const auto first_float =
      std::ranges::find_if(ids, [&](TensorId id) { return id != kNoTensor && is_float(lowering_.element(id)); });
  const bool narrow = first_float != ids.end() && lowering_.element(*first_float) == DataType::Float16;
  set_raw_output(index, narrow && value.element() == DataType::Float32 ? value.cast(DataType::Float16) : value);
}

void NodeLowering::set_outputs(const std::vector<Value>& values) {
  for (size_t i = 0; i < values.size(); ++i) set_output(i, values[i]);
}

}  // namespace edgewise::onnx
