#pragma once

#include <memory>
#include <string>
#include <vector>

#include "drop_in/onnxruntime/types.h"

namespace edgewise::ort {

/// OrtValue. Copies share their elements.
struct Value {
  Form form = Form::Tensor;
  std::shared_ptr<Tensor> tensor;
  std::shared_ptr<const std::vector<std::string>> texts;  ///< If set, the tensor holds int64 indices of these.
  std::vector<Value> items;                               ///< A sequence's, or a map's keys and values.

  static Value of(Tensor tensor) { return {.tensor = std::make_shared<Tensor>(std::move(tensor))}; }
  /// Throws unless it is a tensor of numbers.
  Tensor& numbers() const;
  TypeInfo type() const;
};

}  // namespace edgewise::ort
