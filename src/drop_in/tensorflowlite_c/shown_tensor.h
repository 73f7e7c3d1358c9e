#pragma once

#include <string>

#include "edgewise/tensor.h"
#include "formats/tflite/abi/abi.h"

namespace edgewise::lite {

namespace abi = tflite::abi;

/// A TfLiteTensor, with the arrays that it points to. Programs read its fields as well as calling its functions.
class ShownTensor {
 public:
  explicit ShownTensor(const TensorInfo& info);
  ShownTensor(const ShownTensor&) = delete;
  ShownTensor& operator=(const ShownTensor&) = delete;

  /// Takes the shape and the address of these values, which must stay where they are.
  void show(Tensor& values);
  abi::Tensor* get() { return &tensor_; }

 private:
  abi::Tensor tensor_{};
  std::string name_;
  abi::OwnedArray<int> dimensions_;
  abi::OwnedArray<int> signature_;
  abi::OwnedArray<float> scales_;
  abi::OwnedArray<int> zero_points_;
  abi::AffineQuantization quantization_;
};

/// As TfLiteTypeGetName spells it.
const char* type_name(abi::Type type);

}  // namespace edgewise::lite
