#include "media/values.h"

#include <algorithm>
#include <cmath>

#include "graph/types.h"

namespace edgewise {
namespace {

/// Gives each element's index among the scales.
class ScaleIndex {
 public:
  explicit ScaleIndex(const TensorType& type) {
    if (!type.quantization.per_axis()) return;
    count_ = type.shape[type.quantization.axis];
    stride_ = strides_of(type.shape)[type.quantization.axis];
  }
  size_t operator()(int64_t element) const { return static_cast<size_t>(element / stride_ % count_); }

 private:
  int64_t count_ = 1;
  int64_t stride_ = 1;
};

void quantize(std::span<const double> values, Tensor& tensor, Notes& notes) {
  const Quantization& quantization = tensor.quantization();
  const ScaleIndex scale_index(tensor.type());
  int64_t clipped = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const size_t index = scale_index(i);
    const double stored = std::round(values[i] / quantization.scale(index)) + quantization.zero_point(index);
    store_number(tensor, i, stored);
    if (!(std::abs(number_at(tensor, i) - stored) <= 1)) ++clipped;  // A range often ends one step short.
  }
  const auto [lowest, highest] = real_range(tensor.type());
  require_input(4 * clipped <= tensor.size(),
                "the quantised range is {:.4g} to {:.4g}, which leaves out {} of {} values", lowest, highest, clipped,
                tensor.size());
  notes.push_back(fmt::format("quantised to {}", tensor.element()));
  if (clipped > 0) notes.push_back(fmt::format("{} values clipped to {:.4g}..{:.4g}", clipped, lowest, highest));
}

}  // namespace

std::vector<double> real_values(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  const Quantization& quantization = tensor.quantization();
  const ScaleIndex scale_index(tensor.type());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.element() == DataType::Complex64) {
      values[i] = std::hypot(tensor.data<float>()[2 * i], tensor.data<float>()[2 * i + 1]);
    } else if (quantization.empty()) {
      values[i] = number_at(tensor, i);
    } else {
      values[i] = (number_at(tensor, i) - quantization.zero_point(scale_index(i))) * quantization.scale(scale_index(i));
    }
  }
  return values;
}

std::pair<double, double> real_range(const TensorType& type) {
  Tensor ends({type.element, {2}, {{type.quantization.scale()}, {type.quantization.zero_point()}}});
  store_number(ends, 0, -HUGE_VAL);
  store_number(ends, 1, HUGE_VAL);
  const std::vector<double> values = real_values(ends);
  return std::minmax(values[0], values[1]);
}

Tensor from_real_values(const TensorType& type, std::span<const double> values, Notes& notes) {
  Tensor tensor(type);
  if (is_quantized(type)) {
    quantize(values, tensor, notes);
    return tensor;
  }
  for (int64_t i = 0; i < tensor.size(); ++i) {
    store_number(tensor, i, values[i]);
    const double stored = number_at(tensor, i);
    const bool fits = is_float(type.element) ? std::isfinite(stored) == std::isfinite(values[i]) : stored == values[i];
    require_input(fits, "the input takes {} values, and {:g} is not one", type.element, values[i]);
  }
  return tensor;
}

std::optional<Shape> shape_holding(const TensorInfo& input, int64_t count) {
  Shape shape = input.has_shape ? input.type.shape : Shape{-1};
  const auto free = std::ranges::count(shape, -1);
  if (free > 1 && shape[0] == -1) shape[0] = 1;  // A batch of one.
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) {
    *open = 1;
    if (std::ranges::count(shape, -1) > 0 || product(shape) == 0) return std::nullopt;
    *open = count / product(shape);
  }
  return product(shape) == count ? std::optional(shape) : std::nullopt;
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace edgewise
