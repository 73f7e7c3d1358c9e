#include "quantize/layer_constants.h"

#include "formats/tflite/write/weights.h"
#include "ops/linear_view.h"

namespace edgewise {
namespace {

/// What each tap meets in each channel, on average over the output's pixels. Padding counts as zero.
std::vector<double> tap_means(const Graph& graph, const Node& layer, std::span<const float> means) {
  const LinearView view(graph, layer);
  const WindowWalk walk = view.walk();
  const int64_t channels = view.input.shape.back();
  const int64_t pixels = view.output.size() / view.outputs();
  const int64_t image_pixels = product(walk.output);
  std::vector<double> sums(view.taps() * channels);
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    const float* image = &means[pixel / image_pixels * product(walk.input) * channels];
    walk.for_each_tap(pixel % image_pixels, [&](int64_t tap, int64_t source) {
      for (int64_t c = 0; c < channels; ++c) sums[tap * channels + c] += image[source * channels + c];
    });
  }
  for (double& sum : sums) sum /= static_cast<double>(pixels);
  return sums;
}

void correct_bias(const Tensor& exact, const Tensor& rounded, int64_t channels, const std::vector<double>& means,
                  std::vector<double>& bias) {
  const int64_t outputs = std::ssize(bias);
  const int64_t depth = exact.shape().back();
  const int64_t taps = std::ssize(means) / channels;
  const int64_t group_outputs = outputs / (channels / depth);
  for (int64_t output = 0, i = 0; output < outputs; ++output) {
    const double scale = rounded.quantization().scale(output);
    for (int64_t tap = 0; tap < taps; ++tap) {
      const double* met = &means[tap * channels + output / group_outputs * depth];
      for (int64_t c = 0; c < depth; ++c, ++i)
        bias[output] -= (rounded.data<int8_t>()[i] * scale - exact.data<float>()[i]) * met[c];
    }
  }
}

}  // namespace

LayerConstants quantize_constants(const Graph& graph, const Node& layer, float input_scale,
                                  std::span<const float> means, const InputCovariance* covariance) {
  const ConstantValues exact(graph.tensors[layer.input(1)]);
  std::vector<double> bias(exact->shape().front());
  if (layer.input(2) != kNoTensor)
    std::ranges::copy(ConstantValues(graph.tensors[layer.input(2)])->values<float>(), bias.begin());
  Tensor weights = tflite::symmetric_weights(*exact, bias, input_scale);
  if (covariance != nullptr) covariance->improve(*exact, weights);
  if (!means.empty())
    correct_bias(*exact, weights, graph.shape(layer.input(0)).back(), tap_means(graph, layer, means), bias);
  Tensor steps = tflite::integer_bias(bias, weights.quantization(), input_scale);
  return {std::move(weights), std::move(steps)};
}

}  // namespace edgewise
