// Building small .onnx files, as nested protobuf messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "edgewise/session.h"
#include "graph/types.h"

namespace edgewise::testing::onnx {

/// Fields go by their numbers in onnx.proto.
struct Message {
  std::string bytes;

  Message& integer(uint32_t field, int64_t value);
  Message& number(uint32_t field, float value);
  Message& text(uint32_t field, std::string_view value);
  Message& nested(uint32_t field, const std::vector<Message>& messages);
};

using Messages = std::vector<Message>;

/// TensorProto.DataType
int64_t code_of(DataType type);

/// A TensorProto without values.
Message tensor_header(std::string_view name, int64_t code, const Shape& shape);
Message tensor(std::string_view name, const Tensor& values);
Message int64s(std::string_view name, const std::vector<double>& values);
Message scalar(std::string_view name, double value, DataType type = DataType::Float32);
Message entry(std::string_view key, std::string_view value);

/// A ValueInfoProto. A dimension of -1 is called "n".
Message value(std::string_view name, const TensorType& type);
/// One without a type for each word.
Messages untyped(std::string_view names);

Message int_attribute(std::string_view name, int64_t value);
Message ints_attribute(std::string_view name, const std::vector<int64_t>& values);
Message float_attribute(std::string_view name, float value);
Message text_attribute(std::string_view name, std::string_view value);
Message graph_attribute(std::string_view name, const Message& graph);

/// From words such as "y = Clip x _ max", where "_" is an omitted tensor and an operator may be "domain.Type".
Message node(std::string_view words, const Messages& attributes = {});
Message graph(const Messages& inputs, const Messages& nodes, const Messages& outputs,
              const Messages& initializers = {});
/// A function of the domain "local", from words such as "y = Name a b".
Message function(std::string_view words, const Messages& nodes);
Message model(const Message& graph, int64_t opset = 21);

Model load(const Message& model);
std::vector<Tensor> run(const Model& model, const std::vector<Tensor>& inputs);

}  // namespace edgewise::testing::onnx
