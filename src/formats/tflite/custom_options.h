#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.h"

namespace edgewise::tflite {

/// The options of a custom operator, where they are a FlexBuffers map of numbers.
class CustomOptions {
 public:
  /// Throws unless the bytes are such a map.
  explicit CustomOptions(const Bytes& stored);

  /// These throw if the key is absent and there is no fallback. A bool reads as 0 or 1.
  float number(const char* key, std::optional<float> fallback = {}) const;
  int32_t integer(const char* key, std::optional<int32_t> fallback = {}) const;

 private:
  double value(const char* key, std::optional<double> fallback) const;

  Bytes bytes_;
};

}  // namespace edgewise::tflite
