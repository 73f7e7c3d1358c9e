// Pooling is separable: the window's rows are combined into one, and then that row's pixels. Both are elementwise.

#include <algorithm>

#include "backends/cpu_acc/layers/input.h"
#include "backends/cpu_acc/layers/layers.h"
#include "ops/pool.h"

namespace edgewise::cpu_acc {
namespace {

class PoolLayer final : public Layer {
 public:
  PoolLayer(StepBuilder& builder, const Node& node, ChainPosition position)
      : op_(*node.op.as<Pool>()),
        type_(builder.graph.type(node.output())),
        source_(operand_of(builder.graph.type(node.inputs[0]))),
        average_(op_.kind == PoolKind::Average),
        input_(builder, node.inputs[0], ImageShape::of_images(builder.graph.shape(node.inputs[0])),
               position.upstream.get(), average_ ? DataType::Float32 : type_.element),
        ring_(builder, input_, op_.window[0], {0, input_.extent.width}, RowRing::Outside::Null),
        columns_(columns_under(op_.window[1], type_.shape[2])) {
    upstream = std::move(position.upstream);
    kernel = "pool";
    extent = ImageShape::of_images(type_.shape);
    element_size = bytes_of(type_.element);
    cycles = static_cast<double>(type_.size() * (op_.window[0].size * op_.window[1].stride + op_.window[1].size) *
                                 input_.working_size) /
             24;

    const KernelTable& kernels = builder.kernels;
    const bool floats = type_.element == DataType::Float32;
    combine_ = average_ || floats ? kernels.binary(average_ ? BinaryKind::Add : BinaryKind::Max, false, false)
                                  : kernels.byte_maximum(type_.element);
    divide_ = kernels.binary(BinaryKind::Div, true, false);
    add_ = kernels.binary(BinaryKind::Add, true, false);
    round_ = kernels.quantize(type_.element, op_.rounding == Rounding::NearestEven);
    bounds_.clamp = floats ? op_.clamp : clamp_of(stored_range(type_, op_.clamp, op_.rounding));
    if (!floats && !average_) open_.clamp = clamp_of(stored_range(type_, {}, op_.rounding));

    columns_.end = std::max(columns_.end, input_.extent.width);
    row_ = builder.own_scratch(columns_.size() * pixel_bytes());
    if (average_) {
      sums_ = builder.own_scratch(extent.width * pixel_bytes());
      divisors_ = builder.own_scratch(extent.width * 4);
      for (int64_t x = 0; x < extent.width; ++x) counts_across_.push_back(counted_taps(1, x));
    }
  }

  void start(const Worker& worker) const override {
    Layer::start(worker);
    ring_.start(worker);
    fill_neutral(worker.own(row_), -columns_.begin);
    fill_neutral(worker.own(row_) + (input_.extent.width - columns_.begin) * pixel_bytes(),
                 columns_.end - input_.extent.width);
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      const OutputBlock out = advanced(target, y - region.rows.begin);
      combine_rows(worker, ring_.window(worker, region.image, y));
      if (average_) {
        combine_pixels(worker, worker.own(sums_), extent.channels, open_);
        divide(worker, y, out);
      } else {
        combine_pixels(worker, out.data, out.pixel_stride, bounds_);
      }
      run_epilogue(worker, {region.image, {y, y + 1}, region.channels}, out);
    }
  }

 private:
  int64_t pixel_bytes() const { return extent.channels * input_.working_size; }

  int64_t counted_taps(size_t axis, int64_t position) const {
    const auto [before, after] = op_.counted_padding.empty() ? std::array<int64_t, 2>{} : op_.counted_padding[axis];
    const int64_t length = axis == 0 ? input_.extent.height : input_.extent.width;
    const auto [first, end] = op_.window[axis].taps_within(position, -before, length + after);
    return end - first;
  }

  void fill_neutral(std::byte* pixels, int64_t count) const {
    if (input_.working_size == 4) {
      std::fill_n(reinterpret_cast<float*>(pixels), count * extent.channels, average_ ? 0 : open_.clamp.min);
    } else {
      std::fill_n(pixels, count * extent.channels, static_cast<std::byte>(static_cast<int>(open_.clamp.min)));
    }
  }

  void combine_rows(const Worker& worker, const std::byte* const* rows) const {
    std::byte* combined = worker.own(row_) - columns_.begin * pixel_bytes();
    const int64_t length = input_.extent.width * extent.channels;
    const std::byte* so_far = nullptr;
    for (const std::byte* row : std::span(rows, op_.window[0].size)) {
      if (row == nullptr) continue;
      if (so_far != nullptr) combine_({.x = {so_far}, .y = {row}, .out = {combined}, .columns = length}, open_);
      so_far = so_far != nullptr ? combined : row;
    }
    if (so_far == nullptr) return fill_neutral(combined, input_.extent.width);
    if (so_far != combined) std::copy_n(so_far, length * input_.working_size, combined);
  }

  void combine_pixels(const Worker& worker, std::byte* out, int64_t out_stride, const ElementParameters& last) const {
    const WindowAxis& axis = op_.window[1];
    const int64_t stride = axis.stride * extent.channels;
    const std::byte* row = worker.own(row_);
    if (axis.size == 1) {  // A copy, by an operation that changes nothing.
      if (average_)
        return divide_({.x = {row, stride},
                        .y = {&kOne},
                        .out = {out, out_stride},
                        .rows = extent.width,
                        .columns = extent.channels},
                       last);
      return combine_({.x = {row, stride},
                       .y = {row, stride},
                       .out = {out, out_stride},
                       .rows = extent.width,
                       .columns = extent.channels},
                      last);
    }
    for (int64_t tap = 1; tap < axis.size; ++tap) {
      combine_({.x = {tap == 1 ? row : out, tap == 1 ? stride : out_stride},
                .y = {row + tap * axis.dilation * pixel_bytes(), stride},
                .out = {out, out_stride},
                .rows = extent.width,
                .columns = extent.channels},
               tap + 1 == axis.size ? last : open_);
    }
  }

  void divide(const Worker& worker, int64_t y, const OutputBlock& out) const {
    auto* divisors = worker.own<float>(divisors_);
    const int64_t down = counted_taps(0, y);
    for (int64_t x = 0; x < extent.width; ++x)
      divisors[x] = static_cast<float>(std::max<int64_t>(down * counts_across_[x], 1));
    auto* sums = worker.own<float>(sums_);
    if (type_.element == DataType::Float32) {
      return divide_({.x = {sums, extent.channels},
                      .y = {divisors, 1},
                      .out = {out.data, out.pixel_stride},
                      .rows = extent.width,
                      .columns = extent.channels},
                     bounds_);
    }
    for (int64_t x = 0; x < extent.width; ++x) {
      float* pixel = sums + x * extent.channels;
      ElementParameters rounding = bounds_;
      if (op_.rounding == Rounding::NearestEven) {
        rounding.out = {divisors[x] * type_.quantization.scale() / source_.scale, type_.quantization.zero_point()};
      } else {  // This rule rounds the average of the stored values themselves.
        const float zeros = static_cast<float>(source_.zero_point) * divisors[x];
        add_({.x = {pixel}, .y = {&zeros}, .out = {pixel}, .columns = extent.channels}, open_);
        rounding.out.scale = divisors[x];
      }
      apply_flat(round_, rounding, pixel, out.data + x * out.pixel_stride * element_size, extent.channels);
    }
  }

  static constexpr float kOne = 1;

  const Pool& op_;
  const TensorType& type_;
  ElementParameters::Operand source_;
  bool average_;
  LayerInput input_;
  RowRing ring_;
  Range columns_;
  ElementKernel combine_;
  ElementKernel divide_;
  ElementKernel add_;
  ElementKernel round_;
  ElementParameters open_;
  ElementParameters bounds_;
  std::vector<int64_t> counts_across_;
  Slot row_;
  Slot sums_;
  Slot divisors_;
};

}  // namespace

Refusal check_pool(const Context& context, const Node& node) {
  const Pool& op = *node.op.as<Pool>();
  const TensorType& input = context.graph.type(node.inputs[0]);
  const TensorType& output = context.graph.type(node.output());
  if (Refusal refusal = check_window(op.window, input.shape)) return refusal;
  if (input.element == DataType::Float32) return std::nullopt;
  if (!is_quantized(input) ||
      !(is_8_bit(input.element) || (input.element == DataType::Int16 && op.kind == PoolKind::Average))) {
    return fmt::format("the values are {}", input.element);
  }
  const bool by_real_values = op.rounding == Rounding::NearestEven;
  const bool same = ElementType(input) == ElementType(output) && input.quantization.scale() > 0;
  if (op.kind == PoolKind::Max) return same || !by_real_values ? Refusal() : "the output has another scale";
  if (by_real_values && context.exact) return "exact mode needs CpuRef's order of summing";
  // To be exact, sums must fit a float, and a quotient must not be rounded onto a tie.
  const int64_t most_for_8_bits = context.exact ? 1 << 14 : 1 << 21;
  const int64_t most_for_16_bits = context.exact ? 1 << 8 : 1 << 13;
  const int64_t most_taps = is_8_bit(input.element) ? most_for_8_bits : most_for_16_bits;
  return op.window[0].size * op.window[1].size <= most_taps ? Refusal() : "the window is too large";
}

std::unique_ptr<Layer> make_pool_layer(StepBuilder& builder, const Node& node, ChainPosition position) {
  return std::make_unique<PoolLayer>(builder, node, std::move(position));
}

}  // namespace edgewise::cpu_acc
