#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "edgewise/tensor.h"

namespace edgewise {

/// The caller's implementation of an operator that Edgewise does not know. Either function may throw Error.
struct CustomOperator {
  /// The node's settings as stored: TFLite's custom options, or the serialised ONNX NodeProto.
  using Options = std::span<const std::byte>;

  /// TFLite's custom code, or ONNX's "domain.op_type".
  std::string name;
  /// The types of the outputs, given those of the inputs.
  std::function<std::vector<TensorType>(std::span<const TensorType> inputs, Options options)> infer;
  /// Fills the outputs, which have the inferred types. An omitted input is null.
  std::function<void(std::span<const Tensor* const> inputs, std::span<Tensor* const> outputs, Options options)> run;
};

}  // namespace edgewise
