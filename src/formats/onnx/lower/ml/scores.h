// What classifiers and regressors share: their parameters, and the way from raw scores to outputs.
#pragma once

#include "formats/onnx/lower/node_lowering.h"

namespace edgewise::onnx {

/// In the order of TreeEnsemble's codes.
enum class PostTransform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

/// A list of floats, or the tensor that the attribute of this name, or `name`_as_tensor, holds.
std::vector<double> real_attribute(const NodeLowering& node, std::string_view name);
/// Throws unless the attribute has as many values as the shape.
Value real_constant(const NodeLowering& node, std::string_view name, const Shape& shape, DataType element);
/// The first input as a matrix of floats. A vector is one row. Only float64 stays wider than float32.
Value feature_rows(NodeLowering& node);

PostTransform post_transform_of(const NodeLowering& node);
Value transformed(Value scores, PostTransform transform);

/// Sets a classifier's label to that of each row's highest entry in `ranking`, and its scores to `scores`.
void set_class_outputs(NodeLowering& node, const Integers& labels, Value ranking, Value scores);
/// The same for two classes and one column of raw scores, which speak for the second. They are log-odds under
/// LOGISTIC. Without a transform they are probabilities if `are_probabilities`, and otherwise margins.
void set_binary_outputs(NodeLowering& node, const Integers& labels, Value scores, bool are_probabilities);

}  // namespace edgewise::onnx
