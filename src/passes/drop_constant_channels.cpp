// Training often leaves filters dead: quantised, their scale is so small that no input can move their output.
//
// Valid to the bit: a channel goes only if the least and the greatest possible sum give the same stored value, and if
// the next layer pads nothing, so that the channel adds the same to each of its sums.

#include <numeric>
#include <utility>

#include "base/checked.h"
#include "ops/compose.h"
#include "ops/elements.h"
#include "ops/gather.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

/// Kernels work on whole vectors of channels, so dropping fewer than this gains nothing.
constexpr int64_t kChannelGranule = 8;
/// A depthwise layer is tried on its constant channels with the reference kernel, which must stay quick.
constexpr int64_t kMostTriedElements = 1 << 16;

using Channels = std::vector<int64_t>;

/// Channels, and the stored value that each has everywhere.
struct Constants {
  Channels channels;
  std::vector<int64_t> values;
};

bool is_8_bit_layer(const Rewriter& rewriter, const Node& node) {
  const TensorId bias = node.input(2);
  return is_8_bit(rewriter.element(node.input(0))) && is_8_bit(rewriter.element(node.output())) &&
         rewriter.is_constant(node.input(1)) && rewriter.size(node.input(1)) > 0 && rewriter.size(node.output()) > 0 &&
         (bias == kNoTensor || (rewriter.is_constant(bias) && rewriter.element(bias) == DataType::Int32));
}

/// Proved from the scales and the bias alone, so that no weight is read.
Constants constant_outputs(const Rewriter& rewriter, const Rewriter::Match<Conv>& layer) {
  const Graph& graph = rewriter.graph();
  const TensorType& weights = graph.type(layer.input(1));
  const Quantization& input = graph.type(layer.input(0)).quantization;
  const Conv& op = layer.attributes();
  const Quantizer output = Quantizer::of(graph.type(layer.output()), op.clamp, op.rounding);
  std::vector<int64_t> biases(weights.shape.front());
  if (layer.input(2) != kNoTensor)
    load_stored(*ConstantValues(graph.tensors[layer.input(2)]), {0, std::ssize(biases)}, biases.data());

  const auto steps = [](int32_t zero_point, DataType type) {
    return std::abs(zero_point - (type == DataType::Int8 ? 0 : 128)) + int64_t{128};
  };
  const int64_t input_steps =
      steps(input.zero_point(), rewriter.element(layer.input(0))) * (weights.size() / std::ssize(biases));
  Constants found;
  for (int64_t o = 0; o < std::ssize(biases); ++o) {
    const int64_t reach = input_steps * steps(weights.quantization.zero_point(o), weights.element);
    const double moved =
        static_cast<double>(reach) * std::abs(input.scale() * weights.quantization.scale(o) / output.scale);
    if (!(moved < 16 * 256) || std::abs(biases[o]) + reach > INT32_MAX) continue;
    const Rescale rescale = Rescale::of_sums(input.scale(), weights.quantization.scale(o), output.scale, op.rounding);
    const auto result = [&](int64_t sum) {
      return output.from_steps(rescale.apply(static_cast<int32_t>(biases[o] + sum), op.rounding));
    };
    if (result(-reach) != result(reach)) continue;  // Rescaling is monotonic.
    found.channels.push_back(o);
    found.values.push_back(result(0));
  }
  return found;
}

/// Some indices along the first or the last axis of a constant, each with its own quantisation.
TensorId pick(Rewriter& rewriter, TensorId x, int axis, const Channels& channels) {
  ElementType element(rewriter.type(x));
  const Quantization all = element.quantization;
  if (all.per_axis() && all.axis == axis) {
    element.quantization = {{}, {}, channels.size() > 1 ? axis : 0};
    for (const int64_t channel : channels) {
      element.quantization.scales.push_back(all.scales[channel]);
      element.quantization.zero_points.push_back(all.zero_points[channel]);
    }
  }
  const TensorId bare = rewriter.add(Reshape{rewriter.shape(x)}, {x}, element.element);
  const TensorId picked =
      rewriter.add(Gather{axis}, {bare, rewriter.add_integers({DataType::Int32, {std::ssize(channels)}}, channels)});
  return rewriter.add(Reshape{rewriter.shape(picked)}, {picked}, element);
}

TensorId bare_bias(Rewriter& rewriter, TensorId bias) {
  return rewriter.add(Reshape{{rewriter.size(bias)}}, {bias}, DataType::Int32);
}

/// The layer on another input, for some of its output channels.
TensorId narrowed(Rewriter& rewriter, const Rewriter::Match<Conv>& layer, TensorId x, const Channels& channels) {
  Conv op = layer.attributes();
  if (op.groups > 1) op.groups = std::ssize(channels);
  const TensorId bias =
      layer.input(2) == kNoTensor ? kNoTensor : pick(rewriter, bare_bias(rewriter, layer.input(2)), 0, channels);
  return rewriter.add(op, {x, pick(rewriter, layer.input(1), 0, channels), bias}, rewriter.type(layer.output()));
}

/// An image of this size, and of `like`'s type, that has the constants as its channels.
TensorId image_of(Rewriter& rewriter, const Constants& constants, TensorId like, Shape shape) {
  shape.front() = 1;
  shape.back() = std::ssize(constants.values);
  return broadcast(rewriter,
                   rewriter.add_integers(ElementType(rewriter.type(like)).with_shape({shape.back()}), constants.values),
                   shape);
}

/// Padding can make the edge of a constant channel differ from its middle; such a channel is constant no longer.
Constants through_depthwise(Rewriter& rewriter, const Rewriter::Match<Conv>& layer, const Constants& before) {
  const Shape shape = rewriter.shape(layer.input(0));
  const int64_t count = std::ssize(before.channels);
  if (count < kChannelGranule || product(shape) / shape.front() / shape.back() * count > kMostTriedElements) return {};
  const TensorId tried = narrowed(rewriter, layer, image_of(rewriter, before, layer.input(0), shape), before.channels);
  std::vector<int64_t> values(rewriter.size(tried));
  load_stored(*ConstantValues(rewriter.graph().tensors[tried]), {0, std::ssize(values)}, values.data());
  Constants after;
  for (int64_t i = 0; i < count; ++i) {
    int64_t at = i;
    while (at < std::ssize(values) && values[at] == values[i]) at += count;
    if (at < std::ssize(values)) continue;
    after.channels.push_back(before.channels[i]);
    after.values.push_back(values[i]);
  }
  return after;
}

}  // namespace

TensorId drop_constant_channels(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<Conv>();
  const auto is_padded = [](const WindowAxis& axis) { return axis.pad_before != 0 || axis.pad_after != 0; };
  if (op == nullptr || op->groups != 1 || std::ranges::any_of(op->window, is_padded) || !is_8_bit_layer(rewriter, node))
    return kNoTensor;
  const int64_t count = rewriter.dimension(node.input(0), -1);
  auto source = rewriter.match_sole<Conv>(node.input(0));
  decltype(source) depthwise;
  if (source && source->attributes().groups == count && rewriter.dimension(source->input(0), -1) == count) {
    depthwise = std::exchange(source, rewriter.match_sole<Conv>(source->input(0)));
  }
  if (!source || source->attributes().groups != 1 || !is_8_bit_layer(rewriter, *source) ||
      (depthwise && !is_8_bit_layer(rewriter, *depthwise))) {
    return kNoTensor;
  }

  Constants dropped = constant_outputs(rewriter, *source);
  if (depthwise) dropped = through_depthwise(rewriter, *depthwise, dropped);
  const int64_t kept_count = round_up(std::max<int64_t>(count - std::ssize(dropped.channels), 1), kChannelGranule);
  if (kept_count >= count) return kNoTensor;
  dropped.channels.resize(count - kept_count);
  dropped.values.resize(count - kept_count);
  Channels kept(count);
  std::iota(kept.begin(), kept.end(), 0);
  std::erase_if(kept, [&](int64_t channel) { return std::ranges::binary_search(dropped.channels, channel); });

  TensorId x = narrowed(rewriter, *source, source->input(0), kept);
  if (depthwise) x = narrowed(rewriter, *depthwise, x, kept);

  // What the dropped channels added to each sum joins the bias.
  const TensorId weights = node.input(1);
  const int last = rewriter.rank(weights) - 1;
  Conv one_window;
  for (const WindowAxis& axis : op->window) one_window.window.push_back({axis.size});
  const TensorId image = image_of(rewriter, dropped, node.input(0), rewriter.shape(weights));
  TensorId bias = bare_bias(
      rewriter, rewriter.add(one_window, {image, pick(rewriter, weights, last, dropped.channels)}, DataType::Int32));
  if (node.input(2) != kNoTensor) bias = binary(rewriter, BinaryKind::Add, bias, bare_bias(rewriter, node.input(2)));
  return rewriter.add(*op, {x, pick(rewriter, weights, last, kept), bias}, rewriter.type(node.output()));
}

}  // namespace edgewise
