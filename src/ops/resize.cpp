#include "ops/resize.h"

#include <cstring>

#include "base/limits.h"
#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

/// Bounds the work for one output element.
constexpr int64_t kMaxTaps = 1 << 24;

/// A "row" is the elements after the last resized axis, which all have the same sources and weights.
class ResizeWalk {
 public:
  using Weights = std::array<float, kMaxRank>;

  ResizeWalk(const Resize& op, const Operands& operands)
      : op_(op),
        shape_(operands.output().shape().data(), op.axes.empty() ? 0 : op.axes.back().axis + 1),
        strides_(strides_of(operands.input(0).shape())) {}

  int64_t rows() const { return product(shape_); }

  /// Calls `visit(input offset, weight per axis)` for each combination of taps. The first axis varies fastest.
  template <typename Visitor>
  void for_each_tap(int64_t row, const Visitor& visit) const {
    const Index position = coordinates_of(row, shape_);
    Index taps{};
    for (size_t carried = 0; carried < std::max<size_t>(op_.axes.size(), 1);) {
      Index source = position;
      Weights weights{};
      for (size_t i = 0; i < op_.axes.size(); ++i) {
        const ResizeAxis& axis = op_.axes[i];
        const int64_t entry = position[axis.axis] * axis.taps + taps[i];
        source[axis.axis] = axis.sources[entry];
        weights[i] = axis.weights[entry];
      }
      int64_t offset = 0;
      for (size_t axis = 0; axis < shape_.size(); ++axis) offset += source[axis] * strides_[axis];
      visit(offset, std::span<const float>(weights.data(), op_.axes.size()));
      if (op_.axes.empty()) return;
      for (carried = 0; carried < op_.axes.size() && ++taps[carried] == op_.axes[carried].taps;) taps[carried++] = 0;
    }
  }

 private:
  const Resize& op_;
  std::span<const int64_t> shape_;
  Index strides_;
};

void copy_nearest(const ResizeWalk& walk, const Tensor& input, Tensor& output) {
  const int64_t rows = walk.rows();
  const size_t row_size = output.byte_size() / rows;
  const size_t element_size = size_of(input.element());
  for (int64_t row = 0; row < rows; ++row) {
    walk.for_each_tap(row, [&](int64_t offset, std::span<const float>) {
      std::memcpy(output.data() + row * row_size, input.data() + offset * element_size, row_size);
    });
  }
}

/// Sums weighted rows. With a `round`, the sums are of stored values and it turns them into stored values; without,
/// they are of real values.
template <typename Real>
void interpolate(const ResizeWalk& walk, const Tensor& input, Tensor& output, Real (*round)(Real)) {
  const int64_t rows = walk.rows();
  const int64_t row_length = output.size() / rows;
  for (int64_t row = 0; row < rows; ++row) {
    for_each_chunk(row_length, [&](int64_t start, int64_t count) {
      Real sums[kChunk];
      std::fill_n(sums, count, 0);
      walk.for_each_tap(row, [&](int64_t offset, std::span<const float> weights) {
        Real values[kChunk];
        (round ? load_stored<Real> : load_values<Real>)(input, {offset + start, count}, values);
        for (int64_t i = 0; i < count; ++i) {
          for (const float weight : weights) values[i] *= weight;
          sums[i] += values[i];
        }
      });
      const Run run{row * row_length + start, count};
      if (!round) return save_values(output, run, sums);
      std::transform(sums, sums + count, sums, round);
      save_stored(output, run, sums);
    });
  }
}

}  // namespace

void require_table_fits(int64_t output_length, double taps) {
  constexpr double kMostEntries = 1 << 24;
  const double entries = taps * static_cast<double>(output_length);
  require_supported(entries <= kMostEntries, "resizing an axis to {} is too large", output_length);
  const auto bytes = static_cast<int64_t>(entries * sizeof(float));
  require_within(Limit::TensorBytes, bytes, "the weights for resizing an axis to {} take {} bytes", output_length,
                 bytes);
}

void Resize::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  Shape shape = input.shape;
  std::vector<int> resized;
  for (const ResizeAxis& axis : axes) resized.push_back(axis.axis);
  require_axes(resized, input);
  int64_t taps = 1;
  for (const ResizeAxis& axis : axes) {
    require(axis.taps >= 1 && axis.taps <= (interpolation == Interpolation::Nearest ? 1 : kMaxTaps / taps) &&
                axis.sources.size() % axis.taps == 0 && axis.weights.size() == axis.sources.size(),
            "axis {} cannot be resized with {} taps", axis.axis, axis.taps);
    require(std::ranges::all_of(axis.sources, [&](int32_t i) { return i >= 0 && i < input.shape[axis.axis]; }),
            "resizing reads outside axis {} of {}", axis.axis, input);
    taps *= axis.taps;
    shape[axis.axis] = axis.output_length();
  }
  const bool copies = interpolation == Interpolation::Nearest;
  require_type(copies ? !input.quantization.per_axis() : input.element != DataType::Bool, kName, input);
  inference.add_output(std::move(shape),
                       copies ? copied_output(inference, input) : arithmetic_output(kName, inference, input));
}

void Resize::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(0);
  for (const ResizeAxis& axis : axes) shape[axis.axis] = axis.output_length();
  tracing.add_output(std::move(shape));
}

void Resize::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  Tensor& output = operands.output();
  const ResizeWalk walk(*this, operands);
  if (interpolation == Interpolation::Nearest) return copy_nearest(walk, input, output);
  if (input.element() == DataType::Float64) return interpolate<double>(walk, input, output, nullptr);
  if (input.element() == DataType::Float32 || (is_quantized(input.type()) && rounding == Rounding::NearestEven)) {
    return interpolate<float>(walk, input, output, nullptr);
  }
  if (rounding == Rounding::NearestEven)
    return interpolate<double>(walk, input, output, [](double x) { return std::nearbyint(x); });
  if (input.element() == DataType::UInt8)
    return interpolate<float>(walk, input, output, [](float x) { return x + 0.5F; });
  // With weights that are multiples of 2^-10, sums in double are exactly those of TFLite's integer recipe.
  interpolate<double>(walk, input, output, [](double x) { return std::round(x); });
}

Resize Resize::before_transpose(const Permutation& permutation) const {
  Resize moved = *this;
  for (ResizeAxis& axis : moved.axes) axis.axis = permutation[axis.axis];
  std::ranges::sort(moved.axes, {}, &ResizeAxis::axis);
  return moved;
}

}  // namespace edgewise
