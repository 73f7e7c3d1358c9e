#include "ops/pool.h"

#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

/// How many taps of one output pixel count towards its average.
int64_t divisor_at(const Pool& op, const WindowWalk& walk, int64_t pixel) {
  const Index position = coordinates_of(pixel, walk.output);
  int64_t divisor = 1;
  for (size_t i = 0; i < op.window.size(); ++i) {
    const auto [before, after] = op.counted_padding.empty() ? std::array<int64_t, 2>{} : op.counted_padding[i];
    const auto [first, end] = op.window[i].taps_within(position[i], -before, walk.input[i] + after);
    divisor *= end - first;
  }
  return std::max<int64_t>(divisor, 1);
}

/// The average of `taps` stored values and of enough zero points to make `divisor`, with ties away from zero.
int64_t integer_average(int64_t sum, int64_t taps, int64_t divisor, int32_t zero_point) {
  sum += (divisor - taps) * zero_point;
  return (sum > 0 ? sum + divisor / 2 : sum - divisor / 2) / divisor;
}

template <typename Wide>
void pool(const Pool& op, const Tensor& input, Tensor& output) {
  const WindowWalk walk{op.window, std::span(input.shape()).subspan(1, op.window.size()),
                        std::span(output.shape()).subspan(1, op.window.size())};
  const int64_t channels = input.shape().back();
  const int64_t input_pixels = product(walk.input);
  const int64_t output_pixels = product(walk.output);
  const bool average = op.kind == PoolKind::Average;
  const bool stored_steps = std::is_integral_v<Wide> && is_quantized(output.type());
  const IntegerRange range = stored_range(output.type(), op.clamp, op.rounding);

  for (int64_t pixel = 0; pixel < output.size() / channels; ++pixel) {
    const int64_t image_start = pixel / output_pixels * input_pixels;
    const int64_t divisor = average ? divisor_at(op, walk, pixel % output_pixels) : 1;
    for_each_chunk(channels, [&](int64_t channel, int64_t count) {
      Wide results[kChunk];
      std::fill_n(results, count, average ? 0 : limits_of<Wide>(input.element())[0]);
      int64_t taps = 0;
      walk.for_each_tap(pixel % output_pixels, [&](int64_t, int64_t source) {
        Wide values[kChunk];
        load_values(input, {(image_start + source) * channels + channel, count}, values);
        for (int64_t i = 0; i < count; ++i)
          results[i] = average ? results[i] + values[i] : larger_of(results[i], values[i]);
        ++taps;
      });
      for (Wide& result : std::span(results, count)) {
        if constexpr (std::is_integral_v<Wide>) {
          if (average) result = integer_average(result, taps, divisor, input.quantization().zero_point());
        } else {
          result /= static_cast<Wide>(divisor);
        }
        result = stored_steps ? range.clamp(static_cast<int64_t>(result)) : clamped(result, op.clamp);
      }
      save_values(output, {pixel * channels + channel, count}, results);
    });
  }
}

}  // namespace

void Pool::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  const ElementType output = arithmetic_output(name(), inference, input);
  Shape shape = windowed_shape(window, input.shape);
  require_type(kind == PoolKind::Max || is_real(input.element) || size_of(input.element) <= 2, name(), input);
  require(counted_padding.empty() || counted_padding.size() == window.size(),
          "the counted padding does not fit the window");
  int64_t divisor = 1;
  for (size_t i = 0; i < counted_padding.size(); ++i) {
    const auto [before, after] = counted_padding[i];
    require(before >= 0 && before <= kMaxElements && after >= 0 && after <= kMaxElements &&
                (divisor *= window[i].size) <= kMaxElements,
            "an average over {} elements cannot count the padding {} and {}", window[i].size, before, after);
  }
  inference.add_output(std::move(shape), output);
}

void Pool::trace(Tracing& tracing) const { tracing.add_output(windowed_extents(window, tracing.shape(0))); }

void Pool::run(const Operands& operands) const {
  visit_wide(operands.input(0).type(), rounding,
             [&]<typename Wide>(Wide) { pool<Wide>(*this, operands.input(0), operands.output()); });
}

Int8Role Pool::int8_role(const Graph&, const Node&) const {
  if (kind == PoolKind::Max) return Int8Role::Picks;
  return window.size() == 2 ? Int8Role::Mixes : Int8Role::Float;
}

}  // namespace edgewise
