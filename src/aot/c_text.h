// Writing values and names as C99.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "edgewise/tensor.h"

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
void require_c_type(DataType type);
std::string_view c_type(DataType type);
int32_t type_code(DataType type);
/// "EW_INT8"
std::string type_constant(DataType type);
std::string type_constant(int32_t code);

std::string c_float(float value);
/// The element at this byte offset.
std::string c_value(DataType type, std::span<const std::byte> bytes, size_t offset = 0);
/// The items of an array's initialiser, as lines that each end in a comma.
std::string c_values(DataType type, std::span<const std::byte> bytes, int indent);

}  // namespace edgewise::aot
