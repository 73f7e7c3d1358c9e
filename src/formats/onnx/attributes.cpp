#include "formats/onnx/attributes.h"

namespace edgewise::onnx {
namespace {

template <typename T>
const T& only(const std::vector<T>& values, std::string_view name, std::string_view kind) {
  require(values.size() == 1, "the attribute '{}' should be one {}", name, kind);
  return values.front();
}

/// An absent attribute is an empty list. One that holds another kind of value is not.
template <typename T>
std::vector<T> list_of(const Attribute* attribute, std::vector<T> Attribute::*list, std::string_view kind) {
  if (attribute == nullptr) return {};
  const size_t held = attribute->integers.size() + attribute->numbers.size() + attribute->texts.size();
  require(held == (attribute->*list).size() && !attribute->tensor && !attribute->graph,
          "the attribute '{}' should be a list of {}", attribute->name, kind);
  return attribute->*list;
}

}  // namespace

const Attribute* Attributes::find(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  if (found == attributes.end()) return nullptr;
  found->was_read = true;
  return &*found;
}

void Attributes::ignore(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) find(name);
}

void Attributes::require_all_read() const {
  for (const Attribute& attribute : attributes) {
    // ONNX reserves names with two underscores for the annotations of tools.
    if (attribute.was_read || attribute.name.starts_with("__")) continue;
    require(std::ranges::count(attributes, attribute.name, &Attribute::name) == 1, "the attribute '{}' is given twice",
            attribute.name);
    fail(ErrorKind::Unsupported, "the attribute '{}' is not supported", attribute.name);
  }
}

bool Attributes::has_only(std::initializer_list<std::string_view> names) const {
  return std::ranges::all_of(attributes,
                             [&](const Attribute& attribute) { return std::ranges::count(names, attribute.name) > 0; });
}

int64_t Attributes::integer(std::string_view name, std::optional<int64_t> fallback) const {
  if (has(name)) return only(find(name)->integers, name, "integer");
  require(fallback.has_value(), "the attribute '{}' is missing", name);
  return *fallback;
}

int64_t Attributes::count(std::string_view name, std::optional<int64_t> fallback) const {
  const int64_t value = integer(name, fallback);
  require(value >= 1 && value <= kMaxElements, "the attribute '{}' cannot be {}", name, value);
  return value;
}

float Attributes::number(std::string_view name, float fallback) const {
  return has(name) ? only(find(name)->numbers, name, "float") : fallback;
}

std::string_view Attributes::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? std::string_view(only(find(name)->texts, name, "string")) : fallback;
}

size_t Attributes::choice(std::string_view name, std::initializer_list<std::string_view> options) const {
  const std::string_view value = text(name, *options.begin());
  const auto* found = std::ranges::find(options, value);
  require_supported(value.empty() || found != options.end(), "the {} '{}' is not supported", name, value);
  return value.empty() ? 0 : found - options.begin();
}

std::vector<int64_t> Attributes::integers(std::string_view name) const {
  return list_of(find(name), &Attribute::integers, "integers");
}

std::vector<float> Attributes::numbers(std::string_view name) const {
  return list_of(find(name), &Attribute::numbers, "floats");
}

std::vector<std::string> Attributes::texts(std::string_view name) const {
  return list_of(find(name), &Attribute::texts, "strings");
}

std::vector<int64_t> Attributes::lengths(std::string_view name, size_t length, int64_t least) const {
  std::vector<int64_t> values = integers(name);
  if (values.empty()) values.assign(length, least);
  const auto in_range = [&](int64_t value) { return value >= least && value <= kMaxElements; };
  require(values.size() == length && std::ranges::all_of(values, in_range),
          "the attribute '{}' is {}, but should be {} numbers of at least {}", name, Dims{values}, length, least);
  return values;
}

}  // namespace edgewise::onnx
