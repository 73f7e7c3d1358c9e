#include "tests/support/onnx_builder.h"

#include <protozero/pbf_writer.hpp>

#include "formats/onnx/tensor_proto.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing::onnx {
namespace {

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    words.push_back(word == "_" ? "" : word);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return words;
}

/// Writes the inputs and outputs of "outputs = op inputs", and returns the operator.
std::string_view write_ports(Message& message, std::string_view text, uint32_t input_field, uint32_t output_field) {
  const std::vector<std::string_view> words = split_words(text);
  const auto equals = std::ranges::find(words, "=");
  for (const std::string_view name : std::span(words.begin(), equals)) message.text(output_field, name);
  for (const std::string_view name : std::span(equals + 2, words.end())) message.text(input_field, name);
  return equals[1];
}

Message named(std::string_view name) { return Message().text(1, name); }

}  // namespace

Message& Message::integer(uint32_t field, int64_t value) {
  protozero::pbf_writer(bytes).add_int64(field, value);
  return *this;
}

Message& Message::number(uint32_t field, float value) {
  protozero::pbf_writer(bytes).add_float(field, value);
  return *this;
}

Message& Message::text(uint32_t field, std::string_view value) {
  protozero::pbf_writer(bytes).add_bytes(field, std::string(value));
  return *this;
}

Message& Message::nested(uint32_t field, const Messages& messages) {
  for (const Message& message : messages) text(field, message.bytes);
  return *this;
}

int64_t code_of(DataType type) {
  int64_t code = 1;
  while (edgewise::onnx::find_data_type(code) != type) ++code;
  return code;
}

Message tensor_header(std::string_view name, int64_t code, const Shape& shape) {
  Message message;
  for (const int64_t length : shape) message.integer(1, length);
  return message.integer(2, code).text(8, name);
}

Message tensor(std::string_view name, const Tensor& values) {
  return tensor_header(name, code_of(values.element()), values.shape())
      .text(9, {values.data<char>(), values.byte_size()});
}

Message int64s(std::string_view name, const std::vector<double>& values) {
  return tensor(name, make_tensor({DataType::Int64, {std::ssize(values)}}, values));
}

Message scalar(std::string_view name, double value, DataType type) {
  return tensor(name, make_tensor({type, {}}, {value}));
}

Message entry(std::string_view key, std::string_view value) { return named(key).text(2, value); }

Message value(std::string_view name, const TensorType& type) {
  Message shape;
  for (const int64_t length : type.shape)
    shape.nested(1, {length < 0 ? Message().text(2, "n") : Message().integer(1, length)});
  return named(name).nested(2, {Message().nested(1, {Message().integer(1, code_of(type.element)).nested(2, {shape})})});
}

Messages untyped(std::string_view names) {
  Messages values;
  for (const std::string_view name : split_words(names)) values.push_back(named(name));
  return values;
}

Message int_attribute(std::string_view name, int64_t value) { return named(name).integer(3, value); }
Message float_attribute(std::string_view name, float value) { return named(name).number(2, value); }
Message text_attribute(std::string_view name, std::string_view value) { return named(name).text(4, value); }
Message graph_attribute(std::string_view name, const Message& graph) { return named(name).nested(6, {graph}); }

Message ints_attribute(std::string_view name, const std::vector<int64_t>& values) {
  Message message = named(name);
  for (const int64_t value : values) message.integer(8, value);
  return message;
}

Message node(std::string_view words, const Messages& attributes) {
  Message message;
  const std::string_view op = write_ports(message, words, 1, 2);
  const size_t dot = op.rfind('.');
  if (dot != std::string_view::npos) message.text(7, op.substr(0, dot));
  return message.text(4, op.substr(dot + 1)).nested(5, attributes);
}

Message graph(const Messages& inputs, const Messages& nodes, const Messages& outputs, const Messages& initializers) {
  return Message().nested(1, nodes).text(2, "graph").nested(5, initializers).nested(11, inputs).nested(12, outputs);
}

Message function(std::string_view words, const Messages& nodes) {
  Message message;
  const std::string_view name = write_ports(message, words, 4, 5);
  return message.text(1, name).nested(7, nodes).text(10, "local");
}

Message model(const Message& graph, int64_t opset) {
  return Message().integer(1, 10).nested(7, {graph}).nested(8, {Message().integer(2, opset)});
}

Model load(const Message& model) {
  const std::span bytes = std::as_bytes(std::span(model.bytes));
  return Model::from_bytes({bytes.begin(), bytes.end()});
}

std::vector<Tensor> run(const Model& model, const std::vector<Tensor>& inputs) {
  Session session(model);
  for (size_t i = 0; i < inputs.size(); ++i) session.set_input(i, inputs[i]);
  session.run();
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < session.outputs().size(); ++i) outputs.push_back(session.output(i));
  return outputs;
}

}  // namespace edgewise::testing::onnx
