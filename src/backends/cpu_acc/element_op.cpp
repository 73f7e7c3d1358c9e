#include "backends/cpu_acc/element_op.h"

#include <cmath>
#include <cstring>
#include <numeric>

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kShortestRow = 128;
constexpr int64_t kLongestRow = 1024;

/// Doubles what it has written, since the pieces are short and many.
void repeat(const std::byte* piece, int64_t bytes, int64_t count, std::byte* out) {
  std::memcpy(out, piece, bytes);
  for (int64_t done = 1; done < count; done *= 2)
    std::memcpy(out + done * bytes, out, std::min(done, count - done) * bytes);
}

}  // namespace

void ElementOp::choose_repeats(const KernelTable& kernels) {
  const int64_t row = std::lcm<int64_t>(channels, kernels.lanes * 4 / out_size);
  repeats = row > kLongestRow ? 1 : row / channels * std::max<int64_t>(1, kShortestRow / row);
}

void ElementOp::set_channel_tables(std::initializer_list<const void*> tables, const KernelTable& kernels) {
  choose_repeats(kernels);
  layout = Layout::PerChannel;
  parameters.table_stride = repeats * channels;

  const int64_t bytes = channels * y_size;
  const size_t total = tables.size() * repeats * bytes;
  const std::shared_ptr<std::byte> block = allocate(total);
  std::byte* next = block.get();
  for (const void* source : tables) {
    repeat(static_cast<const std::byte*>(source), bytes, repeats, next);
    next += repeats * bytes;
  }
  table = {block, total};
}

void ElementOp::apply(const Worker& worker, const PixelRun& run, const std::byte* x, int64_t x_stride, std::byte* out,
                      int64_t out_stride, const ElementParameters* override) const {
  const ElementParameters& given = override != nullptr ? *override : parameters;
  if (period == 0) return apply_once(worker, run, x, x_stride, out, out_stride, given);
  for (int64_t done = 0; done < run.count;) {
    const int64_t first = (run.first + done) % period;
    const PixelRun part{first, std::min(run.count - done, period - first), run.channels};
    apply_once(worker, part, x + done * x_stride * x_size, x_stride, out + done * out_stride * out_size, out_stride,
               given);
    done += part.count;
  }
}

void ElementOp::apply_once(const Worker& worker, const PixelRun& run, const std::byte* x, int64_t x_stride,
                           std::byte* out, int64_t out_stride, const ElementParameters& given) const {
  const int64_t y_stride = layout == Layout::Full ? channels : (layout == Layout::PerPixel ? 1 : 0);
  const bool by_channel = layout == Layout::Full || layout == Layout::PerChannel;
  const std::byte* y = operand ? worker.input(*operand) : table.data();
  if (y != nullptr) y += (run.first * y_stride + (by_channel ? run.channels.begin : 0)) * y_size;

  const bool dense = run.channels.size() == channels && x_stride == channels && out_stride == channels;
  // A computed operand is repeated in each call, which only a long run repays.
  const bool too_short = layout == Layout::PerChannel && operand && run.count < 2 * repeats;
  if (!dense || too_short || whole_pixels || layout == Layout::PerPixel) {
    return kernel({.x = {x, x_stride},
                   .y = {y, y_stride},
                   .out = {out, out_stride},
                   .rows = run.count,
                   .columns = run.channels.size()},
                  given);
  }
  if (layout != Layout::PerChannel || run.count <= repeats)
    return kernel({.x = {x}, .y = {y}, .out = {out}, .columns = run.count * channels}, given);
  alignas(kAlignment) std::byte repeated[kLongestRow * sizeof(float) + kReadSlack];
  if (operand && repeats > 1) {
    repeat(y, channels * y_size, repeats, repeated);
    y = repeated;
  }
  const int64_t row = repeats * channels;
  const int64_t rows = run.count / repeats;
  kernel({.x = {x, row}, .y = {y}, .out = {out, row}, .rows = rows, .columns = row}, given);
  if (const int64_t done = rows * row; done < run.count * channels) {
    kernel({.x = {x + done * x_size}, .y = {y}, .out = {out + done * out_size}, .columns = run.count * channels - done},
           given);
  }
}

ElementParameters::Operand operand_of(const TensorType& type) {
  return {type.quantization.scale(), type.quantization.zero_point()};
}

FixedFactor fixed_factor_of(const Rescale& rescale, int32_t extra_shift) {
  const int32_t left = std::max(rescale.shift, 0) + extra_shift;
  const int32_t right = std::max(-rescale.shift, 0);
  return {rescale.multiplier, left, right, std::ldexp(static_cast<float>(rescale.multiplier), left - right - 31),
          right > 0 ? std::ldexp(0.5F, -right) : 0};
}

Clamp clamp_of(IntegerRange range) { return {static_cast<float>(range.min), static_cast<float>(range.max)}; }

}  // namespace edgewise::cpu_acc
