// The structs that the kernels in micro/kernels take, made from the graph's types and attributes.
//
// Each throws Unsupported for a form that the kernels lack, with a phrase that names the form.
#pragma once

#include "aot/schedule.h"
#include "ops/requantization.h"
#include "ops/strided.h"
#include "ops/window.h"

namespace edgewise::aot {

ew_format format_of(const TensorType& type, Clamp clamp = {}, Rounding rounding = Rounding::FixedPoint);
inline ew_factor factor_of(const Rescale& rescale) { return {rescale.multiplier, rescale.shift}; }
/// Over images [N, H, W, C].
ew_window window_of(const Window& window, const Shape& input, const Shape& output);
/// Over a shape, with the strides of two operands.
ew_walk walk_of(const Shape& shape, const Index& a, const Index& b);
/// For a layer that treats each element by itself. It has one row, unless the tensor is one image or sequence.
RowForm rows_of(const TensorType& type);
/// An ew_range, inside another struct.
Record range_of(const ew_format& format);
/// An array, inside a struct.
Record list_of(std::span<const int64_t> values);
/// For the kinds that the kernels number as the host does.
Symbol numbered(auto kind, std::string_view name) { return {fmt::format("{} /* {} */", static_cast<int>(kind), name)}; }
inline int64_t element_bytes(DataType type) { return static_cast<int64_t>(size_of(type)); }
/// The element that stands for a real zero.
Scalar zero_of(const TensorType& type);

}  // namespace edgewise::aot
