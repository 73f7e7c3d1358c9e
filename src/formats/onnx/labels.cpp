#include "formats/onnx/labels.h"

#include <set>

#include "formats/onnx/lower/ml/lowerings.h"
#include "formats/onnx/writers.h"

namespace edgewise::onnx {
namespace {

/// An attribute that lists strings, and its twin for integers.
struct LabelAttribute {
  std::string_view op;
  std::string_view texts;
  std::string_view integers;
};

/// Those that make a node's first output a tensor of strings.
constexpr LabelAttribute kLabelAttributes[] = {
    {"ai.onnx.ml.LabelEncoder", "values_strings", "values_int64s"},
    {"ai.onnx.ml.LinearClassifier", "classlabels_strings", "classlabels_ints"},
    {"ai.onnx.ml.SVMClassifier", "classlabels_strings", "classlabels_ints"},
    {"ai.onnx.ml.TreeEnsembleClassifier", "classlabels_strings", "classlabels_int64s"},
};

/// These give elements of their first input, whatever its type. So does Concat, of all its inputs.
constexpr std::string_view kLabelMovers[] = {"Expand",
                                             "Flatten",
                                             "Gather",
                                             "GatherElements",
                                             "Identity",
                                             "Reshape",
                                             "Slice",
                                             "Squeeze",
                                             "Transpose",
                                             "Unsqueeze",
                                             "ai.onnx.ml.ArrayFeatureExtractor"};

class LabelEncoding {
 public:
  explicit LabelEncoding(GraphProto& graph) : graph_(graph) {}

  std::vector<EncodedValue> run() {
    std::vector<NodeProto> constants = take_string_initializers();
    for (NodeProto& node : graph_.nodes) {
      try {
        visit(node);
      } catch (const Error& error) {
        throw with_context(error, fmt::format("node '{}' ({})", printable(node.name), printable(node.op)));
      }
    }
    graph_.nodes.insert(graph_.nodes.begin(), constants.begin(), constants.end());
    std::erase_if(graph_.annotations, [&](const ValueInfo& value) { return is_encoded(value.info.name); });

    std::vector<EncodedValue> outputs;
    for (ValueInfo& output : graph_.outputs) {
      if (is_encoded(output.info.name)) outputs.push_back(encode(output));
    }
    return outputs;
  }

 private:
  bool is_encoded(const std::string& name) const { return labels_.contains(name) || maps_.contains(name); }

  std::vector<int64_t> indices_of(const std::vector<std::string>& texts) {
    std::vector<int64_t> result;
    for (const std::string& text : texts) {
      const auto [entry, is_new] = indices_.try_emplace(text, std::ssize(table_));
      if (is_new) table_.push_back(text);
      result.push_back(entry->second);
    }
    return result;
  }

  NodeProto constant_node(const std::string& name, const StoredTensor::Strings& strings) {
    labels_.insert(name);
    const Attributes attributes{
        {{.name = "values", .integers = indices_of(strings.texts)}, {.name = "shape", .integers = strings.shape}}};
    return {attributes, name, "Constant", "", {}, {name}, lower_label_constant};
  }

  std::vector<NodeProto> take_string_initializers() {
    std::vector<NodeProto> nodes;
    for (const auto& [name, tensor] : graph_.initializers) {
      if (const auto strings = tensor.strings()) nodes.push_back(constant_node(name, *strings));
    }
    for (const NodeProto& node : nodes) graph_.initializers.erase(node.name);
    return nodes;
  }

  /// Returns whether the node had such strings. They take the place of any integers that it had beside them.
  bool replace_attribute(NodeProto& node, std::string_view texts, std::string_view integers) {
    const std::vector<int64_t> indices = indices_of(node.texts(texts));
    std::erase_if(node.attributes, [&](const Attribute& attribute) {
      return attribute.name == texts || (attribute.name == integers && !indices.empty());
    });
    if (!indices.empty()) node.attributes.push_back({.name = std::string(integers), .integers = indices});
    return !indices.empty();
  }

  void visit(NodeProto& node) {
    if (node.op == "Constant" && node.has_only({"value"}) && node.has("value") && node.outputs.size() == 1) {
      const std::optional<StoredTensor>& tensor = node.find("value")->tensor;
      if (const auto strings = tensor ? tensor->strings() : std::nullopt)
        node = constant_node(node.outputs[0], *strings);
      return;
    }
    const std::string input = name_at(node.inputs, 0);
    const std::string output = name_at(node.outputs, 0);
    if (node.op == "Identity" && maps_.contains(input)) {
      maps_[output] = maps_[input];
      return;
    }
    const size_t understood = labels_.contains(input) ? read_labels(node) : 0;
    if (!labels_.empty() || !maps_.empty()) refuse_other_uses(node, understood);

    const auto* listed = std::ranges::find(kLabelAttributes, node.op, &LabelAttribute::op);
    if (listed != std::end(kLabelAttributes) && replace_attribute(node, listed->texts, listed->integers)) {
      labels_.insert(output);
      if (node.op == "ai.onnx.ml.LabelEncoder") replace_default(node);
    }
    if (node.op == "ai.onnx.ml.ZipMap") {
      maps_[output] = {"", EncodedValue::Kind::Maps, node.texts("classlabels_strings"),
                       node.integers("classlabels_int64s")};
      node.lower = lower_zip_map;
    }
  }

  void replace_default(NodeProto& node) {
    if (!node.has("default_string")) node.attributes.push_back({.name = "default_string", .texts = {"_Unused"}});
    replace_attribute(node, "default_string", "default_int64");
  }

  /// For a node whose first input holds labels. Returns how many of its inputs may.
  size_t read_labels(NodeProto& node) {
    if (node.op == "ai.onnx.ml.LabelEncoder") return replace_attribute(node, "keys_strings", "keys_int64s") ? 1 : 0;
    if (node.op == "Cast" && node.integers("to") == std::vector{kStringCode}) {
      node.op = "Identity";
      node.attributes.clear();
    }
    const auto is_label = [&](const std::string& name) { return labels_.contains(name); };
    const bool joins = node.op == "Concat" && std::ranges::all_of(node.inputs, is_label);
    if (!joins && std::ranges::count(kLabelMovers, node.op) == 0) return 0;
    labels_.insert(name_at(node.outputs, 0));
    return joins ? node.inputs.size() : 1;
  }

  void refuse_other_uses(const NodeProto& node, size_t understood) const {
    const Names read = names_read(node);
    for (size_t i = understood; i < read.size(); ++i) {
      require_supported(read[i].empty() || !is_encoded(read[i]),
                        "it reads '{}', but strings and maps are supported only as a classifier's results",
                        printable(read[i]));
    }
  }

  EncodedValue encode(ValueInfo& output) const {
    TensorInfo& info = output.info;
    if (labels_.contains(info.name)) {
      output.code = kInt64Code;
      info.type.element = DataType::Int64;
      return {info.name, EncodedValue::Kind::Strings, table_};
    }
    EncodedValue maps = maps_.at(info.name);
    maps.name = info.name;
    output = {{maps.name, {DataType::Float32, {-1, std::ssize(maps.texts) + std::ssize(maps.integers)}}}, kFloatCode};
    return maps;
  }

  GraphProto& graph_;
  std::vector<std::string> table_;
  std::map<std::string, int64_t> indices_;
  std::set<std::string> labels_;  ///< The tensors that were strings.
  std::map<std::string, EncodedValue> maps_;
};

}  // namespace

std::vector<EncodedValue> encode_labels(GraphProto& graph) { return LabelEncoding(graph).run(); }

}  // namespace edgewise::onnx
