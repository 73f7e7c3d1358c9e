#include "formats/tflite/custom_options.h"

#include <algorithm>
#include <cmath>
#include <vector>

// Only the headers are used. Parsing numbers in any locale, which nothing here does, would need the library too.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flexbuffers.h>

#include "base/error.h"

namespace edgewise::tflite {
namespace {

flexbuffers::Reference root_of(const Bytes& bytes) { return flexbuffers::GetRoot(bytes.data<uint8_t>(), bytes.size()); }

}  // namespace

// The copy is aligned, and the zeros after it end any key that the verifier lets run on.
CustomOptions::CustomOptions(const Bytes& stored) : bytes_(Bytes::copy_of(stored.data(), stored.size())) {
  std::vector<uint8_t> visited;
  require(flexbuffers::VerifyBuffer(bytes_.data<uint8_t>(), bytes_.size(), &visited) && root_of(bytes_).IsMap(),
          "its options are damaged");
}

void CustomOptions::allow_only(std::initializer_list<std::string_view> keys) const {
  const flexbuffers::TypedVector given = root_of(bytes_).AsMap().Keys();
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string_view key = given[i].AsKey();
    require_supported(key.starts_with('_') || std::ranges::count(keys, key) > 0, "the option '{}' is not supported",
                      key);
  }
}

double CustomOptions::value(const char* key, std::optional<double> fallback) const {
  const flexbuffers::Reference found = root_of(bytes_).AsMap()[key];
  if (!found.IsNumeric() && !found.IsBool()) {
    require(found.IsNull(), "its option '{}' is not a number", key);
    require(fallback.has_value(), "its option '{}' is missing", key);
    return *fallback;
  }
  return found.AsDouble();
}

std::vector<double> CustomOptions::list(const char* key) const {
  const flexbuffers::Reference found = root_of(bytes_).AsMap()[key];
  require(found.IsNull() || found.IsVector() || found.IsTypedVector(), "its option '{}' is not a list", key);
  std::vector<double> values;
  const auto append = [&](const auto& items) {
    for (size_t i = 0; i < items.size(); ++i) values.push_back(items[i].AsDouble());
  };
  if (found.IsTypedVector()) {
    append(found.AsTypedVector());
  } else {
    append(found.AsVector());
  }
  return values;
}

float CustomOptions::number(const char* key, std::optional<float> fallback) const {
  return static_cast<float>(value(key, fallback));
}

int32_t CustomOptions::integer(const char* key, std::optional<int32_t> fallback) const {
  const double found = value(key, fallback);
  require(std::abs(found) <= INT32_MAX, "its option '{}' is {}", key, found);
  return static_cast<int32_t>(found);
}

}  // namespace edgewise::tflite
