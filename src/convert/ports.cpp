#include "convert/ports.h"

#include <numeric>
#include <set>
#include <utility>

#include "formats/tflite/write/rows.h"
#include "passes/permute.h"

namespace edgewise {
namespace {

Permutation to_channels_last(int rank) {
  Permutation permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  std::rotate(permutation.begin() + 1, permutation.begin() + 2, permutation.end());
  return permutation;
}

/// The inputs of a node whose axes are those of its output.
std::span<const TensorId> aligned_inputs(const Graph& graph, const Node& node) {
  const bool relabels = node.op.as<Reshape>() && graph.shape(node.input(0)) == graph.shape(node.output());
  return std::span(node.inputs).first(relabels ? 1 : node.op.permutable_inputs(graph, node));
}

bool is_read_channels_first(const Graph& graph, TensorId input) {
  const int rank = graph.type(input).rank();
  std::set<TensorId> aligned{input};
  const auto is_aligned = [&](TensorId id) { return aligned.contains(id); };
  for (const Node& node : graph.nodes) {
    const auto* transposition = node.op.as<Transpose>();
    if (transposition != nullptr && is_aligned(node.input(0)))
      return transposition->permutation == to_channels_last(rank);
    if (std::ranges::any_of(aligned_inputs(graph, node), is_aligned) && graph.type(node.output()).rank() == rank) {
      aligned.insert(node.output());
    }
  }
  return false;
}

bool is_written_channels_first(const Graph& graph, TensorId output) {
  const int rank = graph.type(output).rank();
  std::set<TensorId> aligned{output};
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->outputs.empty() || !aligned.contains(node->output())) continue;
    if (const auto* op = node->op.as<Transpose>()) return op->permutation == inverse_of(to_channels_last(rank));
    for (const TensorId id : aligned_inputs(graph, *node)) {
      if (id != kNoTensor && graph.type(id).rank() == rank) aligned.insert(id);
    }
  }
  return false;
}

/// Makes a new input, from which `op` computes the old one.
void replace_input(Graph& graph, TensorId& input, TensorType type, Op op) {
  graph.tensors.push_back({std::move(type)});
  const TensorId old = std::exchange(input, static_cast<TensorId>(graph.tensors.size() - 1));
  graph.nodes.insert(graph.nodes.begin(), {std::move(op), {input}, {old}});
}

bool only_moves(const Node& node) { return node.op.as<Reshape>() || node.op.as<Transpose>(); }

/// The type that an input has or is soon given. It is not quantised if there is none.
ElementType quantized_form_of_input(const Graph& graph, TensorId id) {
  for (const Node& node : graph.nodes) {
    if (is_quantized(graph.type(id))) break;
    if (node.input(0) == id && (only_moves(node) || node.op.as<Quantize>())) id = node.output();
  }
  return graph.type(id);
}

ElementType quantized_form_of_output(const Graph& graph, TensorId id) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend() && !is_quantized(graph.type(id)); ++node) {
    if ((only_moves(*node) || node->op.as<Dequantize>()) && node->output() == id) id = node->input(0);
  }
  return graph.type(id);
}

/// What a port is to become, given its quantised form.
ElementType port_type(const ElementType& present, const ElementType& quantized, DataType wanted) {
  if (quantized.quantization.scales.size() != 1 || (present.quantization.empty() && present != DataType::Float32))
    return present;
  if (wanted == DataType::Float32) return wanted;
  return !is_8_bit(quantized.element)  ? present
         : quantized.element == wanted ? quantized
                                       : tflite::other_sign(quantized);
}

Op conversion_to(const ElementType& type) { return type.quantization.empty() ? Op(Dequantize{}) : Op(Quantize{}); }

}  // namespace

std::vector<bool> put_channels_last(Graph& graph, ConstantFolder& folder) {
  const auto is_image = [&](TensorId id) {
    return graph.type(id).rank() >= 3 && !graph.type(id).quantization.per_axis();
  };
  std::vector<bool> moved;
  for (const TensorId id : graph.inputs) moved.push_back(is_image(id) && is_read_channels_first(graph, id));
  GraphBuilder builder(graph, folder);
  for (TensorId& id : graph.outputs) {
    if (is_image(id) && is_written_channels_first(graph, id)) id = move_axis(builder, id, 1, -1);
  }
  for (size_t i = 0; i < moved.size(); ++i) {
    if (!moved[i]) continue;
    TensorType type = graph.type(graph.inputs[i]);
    const Permutation permutation = to_channels_last(type.rank());
    type.shape = permuted(type.shape, permutation);
    replace_input(graph, graph.inputs[i], type, Transpose{inverse_of(permutation)});
  }
  return moved;
}

void label_inputs(Graph& graph) {
  for (const TensorId id : graph.inputs) {
    TensorType& type = graph.tensors[id].type;
    if (!is_integer(type.element) || is_quantized(type) || std::ranges::count(graph.outputs, id) > 0) continue;
    std::vector<ElementType> labels;
    for (const Node& node : graph.nodes) {
      if (std::ranges::count(node.inputs, id) > 0)
        labels.emplace_back(node.op.as<Reshape>() ? graph.type(node.output()) : type);
    }
    const bool agree = !labels.empty() && std::ranges::count(labels, labels[0]) == std::ssize(labels);
    if (agree && labels[0].element == type.element && !labels[0].quantization.per_axis()) {
      type.quantization = labels[0].quantization;
    }
  }
}

void widen_float16(Graph& graph, ConstantFolder& folder) {
  GraphBuilder builder(graph, folder);
  std::set<TensorId> used(graph.inputs.begin(), graph.inputs.end());
  for (const Node& node : graph.nodes) {
    used.insert(node.inputs.begin(), node.inputs.end());
    used.insert(node.outputs.begin(), node.outputs.end());
  }
  for (const TensorId id : used) {
    if (id == kNoTensor || graph.type(id).element != DataType::Float16) continue;
    const ConstantPtr values =
        graph.is_constant(id) ? graph.tensors[cast(builder, id, DataType::Float32)].constant : nullptr;
    graph.tensors[id] = {{DataType::Float32, graph.shape(id)}, values};
  }
}

void set_input_types(Graph& graph, DataType element) {
  for (TensorId& id : graph.inputs) {
    const TensorType present = graph.type(id);
    const ElementType wanted = port_type(present, quantized_form_of_input(graph, id), element);
    if (wanted != present) replace_input(graph, id, wanted.with_shape(present.shape), conversion_to(present));
  }
}

void set_output_types(Graph& graph, ConstantFolder& folder, DataType element) {
  GraphBuilder builder(graph, folder);
  for (TensorId& id : graph.outputs) {
    const ElementType wanted = port_type(graph.type(id), quantized_form_of_output(graph, id), element);
    if (wanted != graph.type(id)) id = builder.add(conversion_to(wanted), {id}, wanted);
  }
}

}  // namespace edgewise
