#include "formats/onnx/proto.h"

#include <cstring>

#include "formats/onnx/wire.h"
#include "formats/reader.h"

namespace edgewise::onnx {
namespace {

GraphProto parse_graph(const Bytes& message, int depth);

std::string canonical_domain(std::string domain) { return domain == "ai.onnx" ? "" : std::move(domain); }

std::string qualified(const std::string& domain, const std::string& op_type) {
  return canonical_domain(domain).empty() ? op_type : domain + "." + op_type;
}

void append_floats(const Bytes& bytes, std::vector<float>& values) {
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(float)) {
    std::memcpy(&values.emplace_back(), bytes.data() + offset, sizeof(float));
  }
}

// The switches below are tables of onnx.proto's field numbers.
// clang-format off

Attribute parse_attribute(const Bytes& message, int depth) {
  enum { kName = 1, kFloat, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings,
         kType = 20, kReference, kSparseTensor };
  Attribute attribute;
  int64_t type = 0;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kName: attribute.name = field.text(); break;
      case kFloat: case kFloats: append_floats(field.fixed_width(sizeof(float)), attribute.numbers); break;
      case kInt: case kInts: field.append_integers(attribute.integers); break;
      case kString: case kStrings: attribute.texts.push_back(field.text()); break;
      case kTensor: attribute.tensor = {field.bytes(), false}; break;
      case kSparseTensor: attribute.tensor = {field.bytes(), true}; break;
      case kGraph: attribute.graph = std::make_shared<GraphProto>(parse_graph(field.bytes(), depth + 1)); break;
      case kType: type = field.integer(); break;
      case kReference: attribute.reference = field.text(); break;
    }
  }
  // Writers built on proto3 leave out a zero.
  enum { kFloatType = 1, kIntType, kStringType };
  if (type == kFloatType) attribute.numbers.resize(1);
  if (type == kIntType) attribute.integers.resize(1);
  if (type == kStringType) attribute.texts.resize(1);
  return attribute;
}

NodeProto parse_node(const Bytes& message, int depth) {
  enum { kInput = 1, kOutput, kName, kOpType, kAttribute, kDomain = 7, kOverload };
  NodeProto node;
  std::string domain;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kInput: node.inputs.push_back(field.text()); break;
      case kOutput: node.outputs.push_back(field.text()); break;
      case kName: node.name = field.text(); break;
      case kOpType: node.op = field.text(); break;
      case kAttribute: node.attributes.push_back(parse_attribute(field.bytes(), depth)); break;
      case kDomain: domain = field.text(); break;
      case kOverload: node.overload = field.text(); break;
    }
  }
  node.op = qualified(domain, node.op);
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs.front();
  return node;
}

void parse_shape(const Bytes& message, TensorInfo& info) {
  enum { kDimension = 1, kValue = 1, kParameter = 2 };
  info.has_shape = true;
  for (Fields dimension(message); dimension.next();) {
    if (dimension.number() != kDimension) continue;
    int64_t& length = info.type.shape.emplace_back(-1);
    std::string& name = info.dimension_names.emplace_back();
    for (Fields field(dimension.bytes()); field.next();) {
      if (field.number() == kValue) length = std::max<int64_t>(field.integer(), -1);
      if (field.number() == kParameter) name = field.text();
    }
  }
}

void parse_type(const Bytes& message, ValueInfo& value, bool is_item = false) {
  enum { kTensorType = 1, kSequenceType = 4, kElementType = 1, kShape = 2 };
  for (Fields type(message); type.next();) {
    if (type.number() == kSequenceType && !is_item) {
      ValueInfo item;
      for (Fields field(type.bytes()); field.next();) {
        if (field.number() == kElementType) parse_type(field.bytes(), item, true);
      }
      value.item_code = item.code;
    }
    if (type.number() != kTensorType) continue;
    for (Fields field(type.bytes()); field.next();) {
      if (field.number() == kElementType) value.code = field.integer();
      if (field.number() == kShape) parse_shape(field.bytes(), value.info);
    }
  }
  value.info.type.element = find_data_type(value.code).value_or(DataType::Float32);
}

ValueInfo parse_value_info(const Bytes& message) {
  enum { kName = 1, kType };
  ValueInfo value;
  for (Fields field(message); field.next();) {
    if (field.number() == kName) value.info.name = field.text();
    if (field.number() == kType) parse_type(field.bytes(), value);
  }
  return value;
}

GraphProto parse_graph(const Bytes& message, int depth) {
  enum { kNode = 1, kName, kInitializer = 5, kDescription = 10, kInput, kOutput, kValueInfo, kSparseInitializer = 15 };
  require_within(Limit::Nesting, depth, "graphs nest too deep");
  GraphProto graph;
  const auto add_initializer = [&](const StoredTensor& tensor) { graph.initializers[tensor.name()] = tensor; };
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kNode: graph.nodes.push_back(parse_node(field.bytes(), depth)); break;
      case kName: graph.name = field.text(); break;
      case kInitializer: add_initializer({field.bytes(), false}); break;
      case kSparseInitializer: add_initializer({field.bytes(), true}); break;
      case kDescription: graph.description = field.text(); break;
      case kInput: graph.inputs.push_back(parse_value_info(field.bytes())); break;
      case kOutput: graph.outputs.push_back(parse_value_info(field.bytes())); break;
      case kValueInfo: graph.annotations.push_back(parse_value_info(field.bytes())); break;
    }
  }
  const auto is_initialized = [&](const ValueInfo& input) { return graph.initializers.contains(input.info.name); };
  std::ranges::copy_if(graph.inputs, std::back_inserter(graph.initialized_inputs), is_initialized);
  std::erase_if(graph.inputs, is_initialized);
  sort_nodes(graph);
  return graph;
}

void parse_opset(const Bytes& message, Opsets& opsets) {
  enum { kDomain = 1, kVersion };
  std::string domain;
  int64_t version = 0;
  for (Fields field(message); field.next();) {
    if (field.number() == kDomain) domain = field.text();
    if (field.number() == kVersion) version = field.integer();
  }
  opsets[canonical_domain(domain)] = version;
}

void parse_function(const Bytes& message, ModelProto& model) {
  enum { kName = 1, kInput = 4, kOutput, kNode = 7, kOpset = 9, kDomain, kDefault, kOverload = 13 };
  FunctionProto function;
  std::string domain, overload;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kName: function.body.name = field.text(); break;
      case kInput: function.body.inputs.emplace_back().info.name = field.text(); break;
      case kOutput: function.body.outputs.emplace_back().info.name = field.text(); break;
      case kNode: function.body.nodes.push_back(parse_node(field.bytes(), 0)); break;
      case kOpset: parse_opset(field.bytes(), function.opsets); break;
      case kDomain: domain = field.text(); break;
      case kDefault: function.defaults.attributes.push_back(parse_attribute(field.bytes(), 0)); break;
      case kOverload: overload = field.text(); break;
    }
  }
  sort_nodes(function.body);
  const std::string op = qualified(domain, function.body.name);
  model.functions[{op, overload}] = std::move(function);
}

enum ModelField : uint32_t { kIrVersion = 1, kProducerName, kProducerVersion, kModelDomain, kModelVersion,
                             kModelDescription, kMainGraph, kModelOpset, kMetadata = 14, kFunction = 25 };

}  // namespace

ModelProto parse_model(const Bytes& file) {
  ModelProto model;
  bool has_graph = false;
  for (Fields field(file); field.next();) {
    switch (field.number()) {
      case kIrVersion: model.ir_version = field.integer(); break;
      case kProducerName: model.properties["producer_name"] = field.text(); break;
      case kProducerVersion: model.properties["producer_version"] = field.text(); break;
      case kModelDomain: model.properties["domain"] = field.text(); break;
      case kModelVersion: model.properties["model_version"] = std::to_string(field.integer()); break;
      case kModelDescription: model.properties["description"] = field.text(); break;
      case kMainGraph: model.graph = parse_graph(field.bytes(), 0); has_graph = true; break;
      case kModelOpset: parse_opset(field.bytes(), model.opsets); break;
      case kMetadata: model.metadata.insert(parse_entry(field.bytes())); break;
      case kFunction: parse_function(field.bytes(), model); break;
    }
  }
  require(has_graph, "the file is truncated or damaged: it has no graph");
  require(!model.opsets.empty(), "the file is truncated or damaged: it names no opset");
  model.properties["graph_name"] = model.graph.name;
  model.properties["graph_description"] = model.graph.description;
  return model;
}

// clang-format on

bool recognises(const Bytes& file) {
  // The format has no identifier. So the top-level fields must be of ModelProto's kinds as far as they can be read,
  // and one of them a plausible IR version.
  constexpr int64_t kLastPlausibleVersion = 63;
  bool has_version = false;
  try {
    for (Fields field(file); field.next();) {
      if (field.number() == kMainGraph && has_version) return true;
      if (field.has_length() == (field.number() == kIrVersion || field.number() == kModelVersion)) return false;
      if (field.number() != kIrVersion) continue;
      const int64_t version = field.integer();
      has_version = version >= 1 && version <= kLastPlausibleVersion;
    }
  } catch (const Error&) {  // Reading the file will say what is wrong with it.
  }
  return has_version;
}

}  // namespace edgewise::onnx
