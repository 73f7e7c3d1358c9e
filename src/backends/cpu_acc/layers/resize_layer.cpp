// Resizing two neighbouring axes: each output row is blended from whole input rows, and then resampled across.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "backends/cpu_acc/layers/layers.h"
#include "ops/resize.h"

namespace edgewise::cpu_acc {
namespace {

ResizeAxis unchanged(int64_t length) {
  ResizeAxis axis{.sources = std::vector<int32_t>(length), .weights = std::vector<float>(length, 1)};
  std::iota(axis.sources.begin(), axis.sources.end(), 0);
  return axis;
}

/// With `across` as the width.
ImageShape extent_around(const Shape& shape, int across) {
  const int rank = static_cast<int>(shape.size());
  return {product(shape, 0, std::max(across - 1, 0)), across > 0 ? shape[across - 1] : 1, shape[across],
          product(shape, across + 1, rank)};
}

/// Whether blending bytes along two such axes never rounds a float, as when a size is doubled.
bool blends_exactly(const ResizeAxis& axis) {
  return axis.taps <= 2 && std::ranges::all_of(axis.weights, [](float weight) {
           return std::abs(weight) <= 1 && weight * 128 == std::round(weight * 128);
         });
}

class ResizeLayer final : public Layer {
 public:
  ResizeLayer(StepBuilder& builder, const Node& node)
      : input_(builder.operand(node.inputs[0])), resample_(builder.kernels.resample) {
    const Resize& op = *node.op.as<Resize>();
    const TensorType& input = builder.graph.type(node.inputs[0]);
    const TensorType& output = builder.graph.type(node.output());
    across_ = op.axes.back();
    source_ = extent_around(input.shape, across_.axis);
    down_ = op.axes.size() == 2 ? op.axes.front() : unchanged(source_.height);
    nearest_ = op.interpolation == Interpolation::Nearest;
    kernel = nearest_ ? "nearest" : "resample";
    extent = extent_around(output.shape, across_.axis);
    element_size = bytes_of(output.element);
    cycles = static_cast<double>(output.size()) / 4 + static_cast<double>(extent.pixels()) * 4;
    if (nearest_) return;
    blended_ = builder.own_scratch(row_length() * 4);
    if (output.element == DataType::Float32) return;

    widen_ = builder.kernels.widen(input.element, DataType::Float32);
    quantize_ = builder.kernels.quantize(output.element, op.rounding == Rounding::NearestEven);
    parameters_.clamp = clamp_of(stored_range(output, {}, op.rounding));
    if (op.rounding == Rounding::NearestEven) {  // The other rule blends the stored values.
      parameters_.x = operand_of(input);
      parameters_.out = operand_of(output);
    }
    in_order_ = unchanged(down_.taps).sources;
    widened_ = builder.own_scratch(down_.taps * row_length() * 4);
    resampled_ = builder.own_scratch(extent.width * extent.channels * 4);
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    const std::byte* image = worker.input(input_) + region.image * source_.height * row_length() * element_size;
    const int64_t row_bytes = extent.width * extent.channels * element_size;
    for (int64_t y = region.rows.begin; y < region.rows.end; ++y) {
      std::byte* out = advanced(target, y - region.rows.begin).data;
      if (!nearest_) {
        interpolate_row(worker, image, y, out);
      } else if (y > region.rows.begin && down_.sources[y] == down_.sources[y - 1] && epilogue.empty()) {
        std::memcpy(out, out - row_bytes, row_bytes);
      } else {
        pick_pixels(image + down_.sources[y] * row_length() * element_size, out);
      }
      if (epilogue.empty()) continue;
      // The epilogue sees the tensor by its last dimension, which need not be all of a pixel here.
      const int64_t channels = epilogue.front().channels;
      const int64_t first = extent.first_pixel(region.image, y) * extent.channels / channels;
      run_epilogue(worker, {first, extent.width * extent.channels / channels, {0, channels}}, out, channels);
    }
  }

 private:
  int64_t row_length() const { return source_.width * source_.channels; }

  void pick_pixels(const std::byte* row, std::byte* out) const {
    const auto pick = [&](auto bytes) {
      for (int64_t x = 0; x < extent.width; ++x) std::memcpy(out + x * bytes, row + across_.sources[x] * bytes, bytes);
    };
    const int64_t bytes = extent.channels * element_size;
    if (bytes == 4) {
      pick(std::integral_constant<int64_t, 4>());
    } else {
      pick(bytes);
    }
  }

  void interpolate_row(const Worker& worker, const std::byte* image, int64_t y, std::byte* out) const {
    ResampleCall rows{reinterpret_cast<const float*>(image),
                      row_length(),
                      &down_.sources[y * down_.taps],
                      &down_.weights[y * down_.taps],
                      down_.taps,
                      1,
                      worker.own<float>(blended_)};
    if (widen_ != nullptr) {
      for (int64_t tap = 0; tap < down_.taps; ++tap) {
        apply_flat(widen_, parameters_, image + rows.sources[tap] * row_length() * element_size,
                   worker.own<float>(widened_) + tap * row_length(), row_length());
      }
      rows.pixels = worker.own<float>(widened_);
      rows.sources = in_order_.data();
    }
    resample_(rows);
    float* values = widen_ != nullptr ? worker.own<float>(resampled_) : reinterpret_cast<float*>(out);
    resample_({.pixels = rows.out,
               .channels = extent.channels,
               .sources = across_.sources.data(),
               .weights = across_.weights.data(),
               .taps = across_.taps,
               .count = extent.width,
               .out = values});
    if (widen_ != nullptr) apply_flat(quantize_, parameters_, values, out, extent.width * extent.channels);
  }

  size_t input_;
  void (*resample_)(const ResampleCall&);
  ImageShape source_;
  ResizeAxis down_;
  ResizeAxis across_;
  bool nearest_;
  ElementKernel widen_ = nullptr;
  ElementKernel quantize_ = nullptr;
  ElementParameters parameters_;
  std::vector<int32_t> in_order_;
  Slot widened_;
  Slot blended_;
  Slot resampled_;
};

}  // namespace

Refusal check_resize(const Context& context, const Node& node) {
  const Resize& op = *node.op.as<Resize>();
  if (op.axes.empty() || op.axes.back().axis - op.axes.front().axis > 1)
    return "it does not resize one axis or two neighbours";
  const TensorType& input = context.graph.type(node.inputs[0]);
  if (op.interpolation == Interpolation::Nearest || input.element == DataType::Float32) return std::nullopt;
  if (!is_quantized(input) || !is_8_bit(input.element)) return fmt::format("the values are {}", input.element);
  const bool is_exact = op.rounding != Rounding::NearestEven && std::ranges::all_of(op.axes, blends_exactly);
  return context.exact && !is_exact ? "exact mode needs wider sums" : Refusal();
}

std::unique_ptr<Layer> make_resize_layer(StepBuilder& builder, const Node& node, ChainPosition) {
  return std::make_unique<ResizeLayer>(builder, node);
}

}  // namespace edgewise::cpu_acc
