#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace edgewise::tflite {

/// The options of a custom operator, where they are a FlexBuffers map of numbers.
class CustomOptions {
 public:
  /// Throws unless the bytes are such a map.
  explicit CustomOptions(const Bytes& stored);

  /// Throws, naming any other key. TensorFlow's notes to itself, whose keys begin with an underscore, are passed over.
  void allow_only(std::initializer_list<std::string_view> keys) const;

  /// These throw if the key is absent and there is no fallback. A bool reads as 0 or 1.
  float number(const char* key, std::optional<float> fallback = {}) const;
  int32_t integer(const char* key, std::optional<int32_t> fallback = {}) const;
  /// Empty if the key is absent.
  std::vector<double> list(const char* key) const;

 private:
  double value(const char* key, std::optional<double> fallback) const;

  Bytes bytes_;
};

}  // namespace edgewise::tflite
