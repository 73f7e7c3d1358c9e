#include "quantize/weight_rounding.h"

#include <cmath>
#include <numeric>

#include "base/checked.h"
#include "ops/linear_view.h"

namespace edgewise {
namespace {

constexpr int64_t kLongestBlock = 128;
constexpr int64_t kWindowsWanted = 2048;

}  // namespace

void InputCovariance::Block::add(const float* values) {
  if (origin.empty()) origin.assign(values, values + length);
  std::array<float, kLongestBlock> offsets{};
  for (int64_t i = 0; i < length; ++i) {
    offsets[i] = values[i] - origin[i];
    sums[i] += offsets[i];
    if (offsets[i] == 0) continue;
    float* row = &products[i * length];
    for (int64_t j = 0; j <= i; ++j) row[j] += offsets[i] * offsets[j];
  }
}

/// The lower triangle L of a matrix L L' that is the covariance, drawn towards that of unrelated inputs. The fewer the
/// windows, the more it is. Empty if the inputs never varied.
std::vector<double> InputCovariance::Block::cholesky_factor(int64_t count) const {
  constexpr double kLeastDamping = 0.03;
  constexpr double kDampingByCount = 0.25;
  const auto windows = static_cast<double>(count);
  const auto covariance = [&](int64_t i, int64_t j) {
    return products[i * length + j] - sums[i] * (sums[j] / windows);
  };
  double trace = 0;
  for (int64_t i = 0; i < length; ++i) trace += covariance(i, i);
  const double damping = trace * (kLeastDamping / static_cast<double>(length) + kDampingByCount / windows);
  std::vector<double> factor(products.size());
  for (int64_t i = 0; i < length; ++i) {
    double* row = &factor[i * length];
    for (int64_t j = 0; j <= i; ++j) {
      const double rest = covariance(i, j) - std::inner_product(row, row + j, &factor[j * length], 0.0);
      row[j] = j < i ? rest / factor[j * length + j] : std::sqrt(rest + damping);
    }
    if (!std::isnormal(row[i])) return {};
  }
  return factor;
}

InputCovariance::InputCovariance(const Graph& graph, const Node& layer, int64_t samples)
    : graph_(graph),
      layer_(layer),
      groups_(LinearView(graph, layer).groups),
      windows_per_sample_(divide_up(kWindowsWanted, samples)) {
  const TensorType& weights = graph.type(layer.input(1));
  const int64_t depth = weights.size() / weights.shape.front();
  for (int64_t group = 0; group < groups_; ++group) {
    for (int64_t start = 0; start < depth; start += kLongestBlock) {
      const int64_t length = std::min(kLongestBlock, depth - start);
      blocks_.push_back({group, start, length, {}, std::vector<float>(length), std::vector<float>(length * length)});
    }
  }
}

void InputCovariance::add(const Tensor& input) {
  constexpr double kGoldenRatio = 0.6180339887498949;  // Its multiples spread evenly, and fall into step with no row.
  const LinearView view(graph_, layer_);
  const WindowWalk walk = view.walk();
  const int64_t channels = input.shape().back();
  const int64_t pixels = view.output.size() / view.outputs();
  const int64_t image_pixels = product(walk.output);
  const int64_t depth = view.taps() * view.depth();
  std::vector<float> window(groups_ * depth);
  for (int64_t i = 0; i < std::min(windows_per_sample_, pixels); ++i, ++count_) {
    const double place = std::fmod(static_cast<double>(count_) * kGoldenRatio, 1);
    const int64_t pixel = pixels <= windows_per_sample_ ? i : static_cast<int64_t>(place * static_cast<double>(pixels));
    const float* image = input.data<float>() + pixel / image_pixels * product(walk.input) * channels;
    std::ranges::fill(window, 0);
    walk.for_each_tap(pixel % image_pixels, [&](int64_t tap, int64_t source) {
      for (int64_t group = 0; group < groups_; ++group) {
        std::copy_n(image + source * channels + group * view.depth(), view.depth(),
                    &window[group * depth + tap * view.depth()]);
      }
    });
    for (Block& block : blocks_) block.add(&window[block.group * depth + block.start]);
  }
}

// With errors e in the weights, the output's variance is the sum of the squares of L' e. Its last term depends on the
// last weight alone, the one before on the last two, and so on: each weight in turn is rounded to make its term least.
// This is Babai's nearest plane, which GPTQ also arrives at.
void InputCovariance::improve(const Tensor& exact, Tensor& rounded) const {
  constexpr double kLargest = 127;
  const int64_t outputs = exact.shape().front();
  const int64_t depth = exact.size() / outputs;
  for (const Block& block : blocks_) {
    const std::vector<double> factor = block.cholesky_factor(count_);
    if (factor.empty()) continue;
    for (int64_t output = block.group * outputs / groups_; output < (block.group + 1) * outputs / groups_; ++output) {
      const int64_t first = output * depth + block.start;
      const double scale = rounded.quantization().scale(output);
      std::array<double, kLongestBlock> terms{};
      for (int64_t i = block.length - 1; i >= 0; --i) {
        const double* row = &factor[i * block.length];
        const double wanted = exact.data<float>()[first + i] / scale;
        const double chosen = std::clamp(std::round(wanted - terms[i] / row[i]), -kLargest, kLargest);
        // A weight of zero may have been pruned, or stand for a tap that does not exist.
        const double stored = wanted == 0 ? 0 : chosen;
        rounded.data<int8_t>()[first + i] = static_cast<int8_t>(stored);
        for (int64_t j = 0; j < i; ++j) terms[j] += row[j] * (stored - wanted);
      }
    }
  }
}

}  // namespace edgewise
