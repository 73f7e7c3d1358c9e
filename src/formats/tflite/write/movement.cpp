// Operators that move elements. Those on tensors of many axes work on views with fewer.
#include <numeric>

#include "formats/tflite/write/rows.h"
#include "ops/gather.h"

namespace edgewise::tflite {
namespace {

/// Does something to the middle axis of a view [outer, length, inner].
TensorId along_axis(Translator& graph, TensorId x, int axis, FunctionRef<TensorId(TensorId)> change) {
  Shape shape = graph.shape(x);
  x = change(reshape(graph, x, {product(shape, 0, axis), shape[axis], product(shape, axis + 1, graph.rank(x))}));
  shape[axis] = graph.dimension(x, 1);
  return reshape(graph, x, shape);
}

/// A transposition without the axes of length 1, and with those joined that stay together.
struct EssentialTranspose {
  EssentialTranspose(const Shape& source, const std::vector<int>& order) {
    std::vector<int> firsts;  // Of each run of axes, in the result's order.
    Shape lengths;
    int last = -1;
    for (const int axis : order) {
      if (source[axis] == 1) continue;
      if (firsts.empty() || axis < last || product(source, last + 1, axis) != 1) {
        firsts.push_back(axis);
        lengths.push_back(1);
      }
      lengths.back() *= source[axis];
      last = axis;
    }
    shape.resize(firsts.size());
    for (size_t i = 0; i < firsts.size(); ++i) {
      permutation.push_back(
          static_cast<int>(std::ranges::count_if(firsts, [&](int first) { return first < firsts[i]; })));
      shape[permutation.back()] = lengths[i];
    }
  }

  Shape shape;
  std::vector<int> permutation;
};

/// Brings each axis to its place by a transposition of four axes.
TensorId transpose_in_steps(Translator& graph, TensorId x, Shape shape, const std::vector<int>& permutation) {
  const int rank = static_cast<int>(shape.size());
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (int place = 0; place < rank; ++place) {
    const auto from = static_cast<int>(std::ranges::find(order, permutation[place]) - order.begin());
    if (from == place) continue;
    const Shape view{product(shape, 0, place), product(shape, place, from), shape[from],
                     product(shape, from + 1, rank)};
    x = transpose(graph, reshape(graph, x, view), {0, 2, 1, 3});
    std::rotate(order.begin() + place, order.begin() + from, order.begin() + from + 1);
    std::rotate(shape.begin() + place, shape.begin() + from, shape.begin() + from + 1);
  }
  return x;
}

/// The input position that padding of any mode but Constant shows at `position`, which may lie outside.
int64_t padded_source(int64_t position, int64_t length, PadMode mode) {
  const auto wrapped = [&](int64_t period) { return (position % period + period) % period; };
  if (mode == PadMode::Wrap) return wrapped(length);
  if (mode == PadMode::Edge || length == 1) return std::clamp<int64_t>(position, 0, length - 1);
  const int64_t repeats_edge = mode == PadMode::Symmetric ? 1 : 0;
  const int64_t period = 2 * (length - 1 + repeats_edge);
  return wrapped(period) < length ? wrapped(period) : period - repeats_edge - wrapped(period);
}

TensorId pad_by_gathering(Translator& graph, TensorId x, const Pad& op) {
  for (int axis = 0; axis < graph.rank(x); ++axis) {
    if (op.before[axis] + op.after[axis] == 0) continue;
    const int64_t length = graph.dimension(x, axis);
    Shape sources;
    for (int64_t i = -op.before[axis]; i < length + op.after[axis]; ++i)
      sources.push_back(padded_source(i, length, op.mode));
    x = graph.add(Gather{axis}, {x, graph.parameters(sources)});
  }
  return x;
}

}  // namespace

TensorId write_reshape(Translator& graph, const Node& node, const Reshape&) {
  TensorId x = node.input(0);
  const TensorType output = graph.type(node.output());
  const DataType from = graph.element(x);
  if (from != output.element) {
    require_supported(from != DataType::Complex64 && output.element != DataType::Complex64,
                      "TFLite cannot make or take apart complex values in this way");
    // BITCAST splits or joins values along a last axis.
    const auto ratio = [](DataType wide, DataType narrow) {
      return static_cast<int64_t>(size_of(wide) / size_of(narrow));
    };
    const auto in_parts = [&](int64_t count, int64_t parts) {
      return parts > 1 ? Shape{count / parts, parts} : Shape{count};
    };
    x = reshape(graph, x, in_parts(graph.size(x), ratio(output.element, from)));
    x = graph.builtin("BITCAST", {x},
                      ElementType(output).with_shape(in_parts(output.size(), ratio(from, output.element))));
    return reshape(graph, x, output.shape);
  }
  if (const Node* before = graph.written_by(x, "RESHAPE")) x = before->input(0);
  if (graph.type(x) == output) return x;
  return graph.builtin("RESHAPE", {x, graph.parameters(output.shape)}, output,
                       {.dims = {output.shape.begin(), output.shape.end()}});
}

TensorId write_transpose(Translator& graph, const Node& node, const Transpose& op) {
  const TensorType output = graph.type(node.output());
  TensorId x = node.input(0);
  const EssentialTranspose essential(graph.shape(x), op.permutation);
  if (essential.shape.size() > 1) {
    if (output.rank() <= kUsualRank || (output.rank() == 5 && essential.shape.size() == 5)) {
      return graph.builtin("TRANSPOSE", {x, graph.parameters({op.permutation.begin(), op.permutation.end()})}, output);
    }
    x = essential.shape.size() > 5 ? transpose_in_steps(graph, x, essential.shape, essential.permutation)
                                   : transpose(graph, reshape(graph, x, essential.shape), essential.permutation);
  }
  return graph.add(Reshape{output.shape}, {x}, output);
}

TensorId write_slice(Translator& graph, const Node& node, const Slice& op) {
  const TensorType output = graph.type(node.output());
  TensorId x = node.input(0);
  if (output.rank() > kUsualRank || output.rank() == 0) {
    for (int axis = 0; axis < output.rank(); ++axis) {
      const SliceAxis& part = op.axes[axis];
      if (part == SliceAxis{0, graph.dimension(x, axis)}) continue;
      x = along_axis(graph, x, axis,
                     [&](TensorId view) { return slice(graph, view, 1, part.start, part.length, part.step); });
    }
    return graph.relabel(x, output.quantization);
  }
  Shape starts;
  Shape ends;
  Shape steps;
  Options options;
  for (const SliceAxis& axis : op.axes) {
    starts.push_back(axis.start);
    steps.push_back(axis.length > 1 ? axis.step : 1);
    const int64_t end = axis.start + (axis.length - 1) * steps.back() + (steps.back() > 0 ? 1 : -1);
    if (end < 0) options.end_mask |= 1 << ends.size();  // It would count from the other end.
    ends.push_back(std::max<int64_t>(end, 0));
  }
  if (std::ranges::count(steps, 1) == output.rank()) {
    return graph.builtin("SLICE", {x, graph.parameters(starts), graph.parameters(output.shape)}, output);
  }
  return graph.builtin("STRIDED_SLICE", {x, graph.parameters(starts), graph.parameters(ends), graph.parameters(steps)},
                       output, options);
}

TensorId write_concat(Translator& graph, const Node& node, const Concat& op) {
  constexpr size_t kMostParts = 10;  // TFLite Micro's limit.
  const TensorType output = graph.type(node.output());
  std::vector<TensorId> parts;
  if (node.inputs.size() > kMostParts) {
    for (size_t first = 0; first < node.inputs.size(); first += kMostParts) {
      const auto some = std::span(node.inputs).subspan(first, std::min(kMostParts, node.inputs.size() - first));
      parts.push_back(concat(graph, {some.begin(), some.end()}, op.axis));
    }
    return graph.add(op, parts, output);
  }
  if (output.rank() > kUsualRank) {
    const int64_t outer = product(output.shape, 0, op.axis);
    for (const TensorId id : node.inputs) parts.push_back(reshape(graph, id, {outer, graph.size(id) / outer}));
    return graph.add(Reshape{output.shape}, {concat(graph, parts, 1)}, output);
  }
  const TensorType joined = ElementType(graph.type(node.input(0))).with_shape(output.shape);
  return graph.relabel(graph.builtin("CONCATENATION", node.inputs, joined, {.axis = op.axis}), output.quantization);
}

TensorId write_broadcast(Translator& graph, const Node& node, const Broadcast& op) {
  require_supported(op.shape.size() <= 8, "TFLite's BROADCAST_TO takes up to 8 dimensions");
  return graph.builtin("BROADCAST_TO", {node.input(0), graph.parameters(op.shape)}, graph.type(node.output()));
}

TensorId write_pad(Translator& graph, const Node& node, const Pad& op) {
  const TensorType output = graph.type(node.output());
  TensorId x = node.input(0);
  const TensorType input = graph.type(x);
  if (input.element == DataType::Bool) {
    std::vector<TensorId> inputs = node.inputs;
    for (TensorId& id : inputs) id = id != kNoTensor ? cast(graph, id, DataType::Int32) : id;
    return cast(graph, graph.add(op, inputs), DataType::Bool);
  }
  if (output.rank() > kUsualRank || output.rank() == 0) {
    for (int axis = 0; axis < output.rank(); ++axis) {
      if (op.before[axis] + op.after[axis] == 0) continue;
      const Pad one{{0, op.before[axis], 0}, {0, op.after[axis], 0}, op.mode};
      x = along_axis(graph, x, axis, [&](TensorId view) { return graph.add(one, {view, node.input(1)}); });
    }
    return graph.relabel(x, output.quantization);
  }
  Shape margins;
  bool mirrors_once = op.mode == PadMode::Reflect || op.mode == PadMode::Symmetric;
  for (int axis = 0; axis < input.rank(); ++axis) {
    margins.insert(margins.end(), {op.before[axis], op.after[axis]});
    mirrors_once = mirrors_once && std::max(op.before[axis], op.after[axis]) < input.shape[axis];
  }
  const TensorId table = graph.add_integers({DataType::Int32, {input.rank(), 2}}, margins);
  const TensorType padded = ElementType(input).with_shape(output.shape);
  if (mirrors_once) {
    x = graph.builtin("MIRROR_PAD", {x, table}, padded, {.mode = op.mode == PadMode::Symmetric});
  } else if (op.mode != PadMode::Constant) {
    x = pad_by_gathering(graph, x, op);
  } else {
    const TensorId value = node.input(1) != kNoTensor ? graph.relabel(node.input(1), input.quantization) : kNoTensor;
    x = value == kNoTensor || graph.scalar_value(value) == 0.0
            ? graph.builtin("PAD", {x, table}, padded)
            : graph.builtin("PADV2", {x, table, reshape(graph, value, {})}, padded);
  }
  return graph.relabel(x, output.quantization);
}

}  // namespace edgewise::tflite
