#include "tests/support/tflite_builder.h"

#include "formats/tflite/serialize.h"
#include "formats/tflite/tensors.h"
#include "formats/tflite/write/builtin.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {

using namespace tflite;

int32_t TfliteBuilder::begin_graph() {
  model.graphs.emplace_back();
  return static_cast<int32_t>(model.graphs.size() - 1);
}

TensorId TfliteBuilder::tensor(const TensorType& type, std::string name) {
  const auto id = static_cast<TensorId>(graph().tensors.size());
  TfliteTensor& added = graph().tensors.emplace_back();
  added.name = name.empty() ? "t" + std::to_string(id) : std::move(name);
  added.type = tflite_type_of(type.element);
  added.quantization = type.quantization;
  added.shape = added.shape_signature = type.shape;
  std::ranges::replace(added.shape, -1, 1);
  return id;
}

TensorId TfliteBuilder::input(std::string name, const TensorType& type) {
  return graph().inputs.emplace_back(tensor(type, std::move(name)));
}

TensorId TfliteBuilder::constant(const Tensor& values) {
  const TensorId id = tensor(values.type());
  graph().tensors[id].data = Bytes::copy_of(values.data(), values.byte_size());
  return id;
}

TensorId TfliteBuilder::integers(const std::vector<double>& values) {
  return constant(make_tensor({DataType::Int32, {std::ssize(values)}}, values));
}

TensorId TfliteBuilder::variable(const TensorType& type) {
  const TensorId id = tensor(type);
  graph().tensors[id].is_variable = true;
  return id;
}

void TfliteBuilder::output(TensorId id, std::string name) {
  if (!name.empty()) graph().tensors[id].name = std::move(name);
  graph().outputs.push_back(id);
}

TensorId TfliteBuilder::add(std::string_view op, std::vector<TensorId> inputs, const ElementType& output,
                            const Options& options) {
  return add_many(op, std::move(inputs), {output}, options).front();
}

std::vector<TensorId> TfliteBuilder::add_many(std::string_view op, std::vector<TensorId> inputs,
                                              const std::vector<ElementType>& outputs, const Options& options) {
  TfliteOperator added{.code = builtin_code(op), .inputs = std::move(inputs), .options = options};
  if (added.code == kCustom) added.custom_code = op;
  for (const ElementType& element : outputs) added.outputs.push_back(tensor(element.with_shape({})));
  return graph().operators.emplace_back(std::move(added)).outputs;
}

std::string TfliteBuilder::bytes() const {
  const std::string whole = serialize(model);
  // The odd start leaves the buffers unaligned, and leaves room for their offsets and sizes.
  return external_buffers ? serialize(model, 2 * whole.size() + 1) : whole;
}

Model TfliteBuilder::load() const {
  const std::string file = bytes();
  return Model::from_bytes(std::as_bytes(std::span(file)));
}

}  // namespace edgewise::testing
