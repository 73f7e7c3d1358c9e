#include "aot/c_text.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "base/error.h"
#include "base/os/path.h"
#include "base/text.h"
#include "graph/graph.h"
#include "ops/micro_types.h"

namespace edgewise::aot {
namespace {

const MicroType& element_name(DataType type) {
  require_c_type(type);
  return *std::ranges::find(kMicroTypes, type, &MicroType::type);
}

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// A bundle's name is also that of a function and of a header: so no keyword, and nothing from the C library.
constexpr std::string_view kTakenNames =
    " auto bool break case catch char class const continue default delete do double else enum extern false float for"
    " goto if inline int long new not or and xor operator private public register restrict return short signed sizeof"
    " static struct switch template this throw true try typedef union unsigned using virtual void volatile while asm"
    " at null main linux unix math string strings stddef stdint stdio stdlib limits features time signal assert errno "
    "abs exit"
    " free index rand read write open close printf puts memcpy memset memcmp sin cos tan asin acos atan atan2 sinh cosh"
    " tanh asinh acosh atanh exp exp2 expm1 log log2 log10 log1p pow sqrt cbrt erf erfc gamma floor ceil round trunc"
    " fabs fmod hypot nan y0 y1 yn j0 j1 jn ";

/// The bytes may be fewer than it has.
template <typename T>
T element_at(std::span<const std::byte> bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

}  // namespace

std::string upper_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return result;
}

std::string c_identifier(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, std::not_fn(is_word_character), '_');
  return result;
}

std::string c_safe(std::string_view text) {
  constexpr size_t kLongest = 72;
  std::string result(text.substr(0, kLongest));
  const auto is_unsafe = [](char c) {
    return !is_word_character(c) && std::string_view(" .,:;/()[]+-='").find(c) == std::string_view::npos;
  };
  std::ranges::replace_if(result, is_unsafe, '_');
  return text.size() > kLongest ? result + "..." : result;
}

bool is_bundle_name(std::string_view name) {
  const std::string lower = lower_case(name);
  return !name.empty() && c_identifier(name) == name && lower[0] >= 'a' && lower[0] <= 'z' && lower != "ew" &&
         !lower.starts_with("ew_") && kTakenNames.find(" " + lower + " ") == std::string_view::npos;
}

std::string bundle_name_for(std::string_view path) {
  const std::string file = file_name_of(path);
  const std::string name = c_identifier(file.substr(0, file.rfind('.')));
  return is_bundle_name(name) ? name : "model_" + name;
}

bool has_c_type(DataType type) { return micro_type_of(type).has_value(); }
void require_c_type(DataType type) { require_supported(has_c_type(type), "{} values", type); }
std::string_view c_type(DataType type) { return element_name(type).c_name; }
int32_t type_code(DataType type) { return element_name(type).code; }
std::string type_constant(DataType type) { return "EW_" + upper_case(name_of(element_name(type).type)); }

std::string type_constant(int32_t code) {
  return type_constant(std::ranges::find(kMicroTypes, code, &MicroType::code)->type);
}

std::string c_float(float value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  const std::string digits = fmt::format("{}", value);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0F" : "F");
}

std::string c_value(DataType type, std::span<const std::byte> bytes, size_t offset) {
  if (type == DataType::Float32) return c_float(element_at<float>(bytes.subspan(offset, 4)));
  const auto bits = element_at<uint64_t>(bytes.subspan(offset, size_of(type)));
  if (c_type(type).starts_with('u')) return fmt::format("{}{}", bits, bits > INT32_MAX ? "U" : "");
  const size_t spare_bits = 64 - 8 * size_of(type);
  const int64_t value = static_cast<int64_t>(bits << spare_bits) >> spare_bits;
  return value == INT64_MIN ? "INT64_MIN" : std::to_string(value);
}

std::string c_values(DataType type, std::span<const std::byte> bytes, int indent) {
  constexpr size_t kWidth = 120;
  std::string text;
  std::string line;
  const auto end_line = [&] { text.append(indent - 1, ' ').append(line) += '\n'; };
  for (size_t offset = 0; offset < bytes.size(); offset += size_of(type)) {
    const std::string value = c_value(type, bytes, offset);
    if (indent + line.size() + value.size() >= kWidth) {
      end_line();
      line.clear();
    }
    line.append(" ").append(value) += ',';
  }
  end_line();
  return text;
}

}  // namespace edgewise::aot
