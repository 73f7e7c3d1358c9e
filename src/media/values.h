// Between real numbers and what a tensor stores.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "edgewise/tensor.h"
#include "media/notes.h"

namespace edgewise {

/// Dequantised. A complex value gives its magnitude.
std::vector<double> real_values(const Tensor& tensor);

/// The lowest and highest real value that an integer type can stand for, with its first scale.
std::pair<double, double> real_range(const TensorType& type);

/// Quantises if the type says so. Refuses values that a plain integer type cannot hold exactly, and values of which
/// so many would be clipped that they were evidently not meant for this tensor.
Tensor from_real_values(const TensorType& type, std::span<const double> values, Notes& notes);

/// The input's shape when it holds `count` values, if there is exactly one natural such shape.
std::optional<Shape> shape_holding(const TensorInfo& input, int64_t count);

/// The dimensions other than 1.
Shape squeezed(Shape shape);

}  // namespace edgewise
