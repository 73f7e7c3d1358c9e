// Changes of element type.
#include <limits>
#include <map>
#include <utility>

#include "formats/tflite/write/rows.h"

namespace edgewise::tflite {
namespace {

/// What QUANTIZE and DEQUANTIZE take everywhere.
bool has_usual_quantization(const TensorType& type) {
  const Quantization& quantization = type.quantization;
  return quantization.scales.size() == 1 && quantization.scale() > 0 &&
         (is_8_bit(type.element) || (type.element == DataType::Int16 && quantization.zero_point() == 0));
}

/// Scales or zero points, as floats that broadcast against the tensor.
template <typename Number>
TensorId spread_over(Translator& graph, const TensorType& type, const std::vector<Number>& values) {
  Shape shape(type.quantization.per_axis() ? type.rank() - type.quantization.axis : 0, 1);
  if (!shape.empty()) shape.front() = std::ssize(values);
  return graph.add_numbers({DataType::Float32, shape}, std::vector<double>(values.begin(), values.end()));
}

/// What DynamicQuantize gives, all in float32.
Results dynamic_steps(Translator& graph, TensorId x) {
  using enum BinaryKind;
  constexpr Clamp kBytes{0, 255};
  const TensorId all = reshape(graph, x, {graph.size(x)});
  const TensorId below =
      graph.add(Binary{Mul, {.min = 0}}, {reduce(graph, ReduceKind::Min, all, {0}, true), graph.add_scalar(-1)});
  const TensorId above = binary_scalar(graph, Max, reduce(graph, ReduceKind::Max, all, {0}, true), 0);
  const TensorId scale =
      reshape(graph,
              binary_scalar(graph, Max, binary_scalar(graph, Div, binary(graph, Add, below, above), 255),
                            std::numeric_limits<float>::min()),
              {});
  const TensorId zero_point = reshape(graph, unary(graph, UnaryKind::Round, binary(graph, Div, below, scale)), {});
  return {graph.add(Binary{Add, kBytes}, {unary(graph, UnaryKind::Round, binary(graph, Div, x, scale)), zero_point}),
          scale, zero_point};
}

bool is_quantized_uint8(const TensorType& type) { return type.element == DataType::UInt8 && is_quantized(type); }

/// Rebuilds a graph's nodes on int8 twins of its uint8 tensors.
class SignChanger {
 public:
  SignChanger(Graph& graph, ConstantFolder& folder) : graph_(graph), builder_(graph, folder) {}

  void change() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      builder_.set_origins(node.origins);
      const bool keeps = needs_stored_values(node);
      for (TensorId& id : node.inputs) id = keeps ? as_declared(id) : as_signed(id);
      for (TensorId& id : node.outputs) {
        if (keeps || !is_quantized_uint8(graph_.type(id))) continue;
        graph_.tensors.push_back({other_sign(graph_.type(id)).with_shape(graph_.shape(id))});
        unwritten_.insert({id, static_cast<TensorId>(graph_.tensors.size() - 1)});
        id = twins_[id] = unwritten_[id];
      }
      graph_.nodes.push_back(std::move(node));
    }
    for (TensorId& id : graph_.outputs) id = as_declared(id);
  }

 private:
  bool needs_stored_values(const Node& node) const {
    if (node.op.as<Cast>() || node.op.uses_environment()) return true;
    if (node.op.as<Reshape>() && builder_.element(node.input(0)) != builder_.element(node.output())) return true;
    const auto is_awkward = [&](TensorId id) {
      if (id == kNoTensor || graph_.type(id).element != DataType::UInt8) return false;
      return !is_quantized(graph_.type(id)) || (graph_.type(id).quantization.per_axis() && !graph_.is_constant(id));
    };
    return std::ranges::any_of(node.inputs, is_awkward) || std::ranges::any_of(node.outputs, is_awkward);
  }

  TensorId as_signed(TensorId id) {
    if (id == kNoTensor || !is_quantized_uint8(graph_.type(id))) return id;
    if (!twins_.contains(id)) twins_[id] = make_twin(id);
    return twins_[id];
  }

  TensorId make_twin(TensorId id) {
    const TensorType type = builder_.type(id);
    if (!builder_.is_constant(id)) return builder_.add(Quantize{}, {id}, other_sign(type));
    const TensorId plain = builder_.add(Reshape{type.shape}, {id}, DataType::UInt8);
    return builder_.add(Reshape{type.shape}, {binary_scalar(builder_, BinaryKind::Xor, plain, 0x80)}, other_sign(type));
  }

  TensorId as_declared(TensorId id) {
    const auto found = unwritten_.find(id);
    return found == unwritten_.end() ? id : builder_.add(Quantize{}, {found->second}, builder_.type(id));
  }

  Graph& graph_;
  GraphBuilder builder_;
  std::map<TensorId, TensorId> twins_;
  std::map<TensorId, TensorId> unwritten_;  ///< Those whose twin is written in their place.
};

}  // namespace

ElementType other_sign(const ElementType& type) {
  const bool to_signed = type.element == DataType::UInt8;
  ElementType result(to_signed ? DataType::Int8 : DataType::UInt8, type.quantization);
  for (int32_t& zero_point : result.quantization.zero_points) zero_point += to_signed ? -128 : 128;
  return result;
}

void prefer_int8(Graph& graph, ConstantFolder& folder) { SignChanger(graph, folder).change(); }

TensorId write_cast(Translator& graph, const Node& node, const Cast&) {
  const TensorType output = graph.type(node.output());
  for (const DataType element : {graph.element(node.input(0)), output.element}) {
    require_supported(element != DataType::UInt64, "TFLite's CAST does not take uint64 values");
  }
  return graph.builtin("CAST", node.inputs, output);
}

TensorId write_quantize(Translator& graph, const Node& node, const Quantize&) {
  const TensorType output = graph.type(node.output());
  TensorId x = node.input(0);
  if (const Node* before = graph.written_by(x, "DEQUANTIZE")) {
    const TensorType source = graph.type(before->input(0));
    if (source.quantization.scales == output.quantization.scales) x = before->input(0);
  }
  const TensorType input = graph.type(x);
  if (input == output) return x;
  if (has_usual_quantization(output)) {
    if (output.rank() > kHighestRank && !input.quantization.per_axis()) return in_fewer_axes(graph, node);
    const bool mixes_widths = size_of(input.element) != size_of(output.element) &&
                              (input.element == DataType::UInt8 || output.element == DataType::UInt8);
    const bool direct = input.element == DataType::Float32 || (has_usual_quantization(input) && !mixes_widths);
    return graph.builtin("QUANTIZE", {direct ? x : graph.real(x)}, output);
  }
  const IntegerRange range = stored_range(output, {}, {});
  const Binary offset{BinaryKind::Add, {static_cast<float>(range.min), std::min<float>(range.max, 0x1.fffffep30F)}};
  x = binary(graph, BinaryKind::Div, graph.real(x), spread_over(graph, output, output.quantization.scales));
  x = graph.add(offset,
                {unary(graph, UnaryKind::Round, x), spread_over(graph, output, output.quantization.zero_points)});
  return graph.add(Cast{}, {x}, output);
}

Results write_dynamic_quantize(Translator& graph, const Node& node, const DynamicQuantize&) {
  Results results = dynamic_steps(graph, node.input(0));
  for (size_t i = 0; i < results.size(); ++i) results[i] = cast(graph, results[i], graph.element(node.outputs[i]));
  return results;
}

TensorId dynamically_rounded(Translator& graph, TensorId x) {
  const Results parts = dynamic_steps(graph, x);
  return binary(graph, BinaryKind::Mul, binary(graph, BinaryKind::Sub, parts[0], parts[2]), parts[1]);
}

TensorId write_dequantize(Translator& graph, const Node& node, const Dequantize&) {
  const TensorType input = graph.type(node.input(0));
  if (has_usual_quantization(input) && input.rank() > kHighestRank) return in_fewer_axes(graph, node);
  if (has_usual_quantization(input)) return graph.builtin("DEQUANTIZE", node.inputs, graph.type(node.output()));
  TensorId x = graph.add(Cast{}, node.inputs, DataType::Float32);
  if (!is_quantized(input)) return x;
  x = binary(graph, BinaryKind::Sub, x, spread_over(graph, input, input.quantization.zero_points));
  return binary(graph, BinaryKind::Mul, x, spread_over(graph, input, input.quantization.scales));
}

}  // namespace edgewise::tflite
