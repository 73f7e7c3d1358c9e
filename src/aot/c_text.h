// Writing values, names and the kernels' parameters as C99.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "micro/kernels/window.h"
#include "ops/requantization.h"

namespace edgewise::aot {

std::string upper_case(std::string_view text);
/// Letters, digits and underscores; any other byte becomes an underscore.
std::string c_identifier(std::string_view text);
/// Text that means nothing to C inside a string or a comment, and fits on a line.
std::string c_safe(std::string_view text);
/// Whether a bundle can have this name: an identifier that clashes with nothing in C or in its own sources.
bool is_bundle_name(std::string_view name);
/// The nearest such name to a file's.
std::string bundle_name_for(std::string_view path);

bool has_c_type(DataType type);
/// These throw Unsupported for a type that has none.
std::string_view c_type(DataType type);
int32_t type_code(DataType type);
/// "EW_INT8"
std::string type_constant(DataType type);

std::string c_float(float value);
/// The items of an array's initialiser, as lines that each end in a comma.
std::string c_values(DataType type, std::span<const std::byte> bytes, int indent);

/// Initialisers of the kernels' structs.
std::string c_format(const TensorType& type, Clamp clamp = {}, Rounding rounding = Rounding::FixedPoint);
std::string c_factor(const Rescale& rescale);
std::string c_window(const ew_window& window);

}  // namespace edgewise::aot
