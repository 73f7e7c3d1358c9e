// Checks that several shape rules make. Each throws, naming the operator where that helps.
#pragma once

#include <string_view>
#include <vector>

#include "graph/op.h"

namespace edgewise {

constexpr bool is_real(DataType type) { return type == DataType::Float32 || type == DataType::Float64; }

void require_axis(int axis, const TensorType& type);
/// Ascending, without repeats.
void require_axes(const std::vector<int>& axes, const TensorType& type);
void require_shape(std::string_view role, const TensorType& type, const Shape& shape);
/// Fails with Unsupported, naming the type, unless the condition holds.
void require_type(bool supported, std::string_view op, const TensorType& type);

/// Accepts what kernels compute with: float32, float64, bool, and integers, plain or quantised as a whole.
void require_arithmetic(std::string_view op, const TensorType& type);
/// The output's element for an operator that computes values like its input's: the input's own, unless the input is
/// quantised and another quantised type is requested.
ElementType arithmetic_output(std::string_view op, const Inference& inference, const TensorType& input);
/// The output's element for an operator that copies stored values: `moved`, or a requested one of the same type.
ElementType copied_output(const Inference& inference, const ElementType& moved);

}  // namespace edgewise
