#include "formats/onnx/lower/ml/scores.h"

#include <numbers>

#include "formats/onnx/lower/ml/lowerings.h"
#include "ops/gather.h"
#include "ops/softmax.h"

namespace edgewise::onnx {
namespace {

/// The normal distribution's quantile, by Winitzki's approximation of the inverse error function, as in ONNX Runtime
/// and in ONNX's reference. It is good to about 0.2%.
Value probit(Value probability) {
  constexpr double kWinitzki = 0.147;
  const Value x = probability * 2.0 - 1.0;
  const Value logarithm = ((x.constant(1) - x) * (x + 1.0)).unary(UnaryKind::Log);
  const Value middle = logarithm * 0.5 + 2 / (std::numbers::pi * kWinitzki);
  const Value square = (middle * middle - logarithm / kWinitzki).unary(UnaryKind::Sqrt) - middle;
  return x.unary(UnaryKind::Sign) * square.binary(BinaryKind::Max, 0.0).unary(UnaryKind::Sqrt) * std::numbers::sqrt2;
}

/// A softmax in which scores of zero stay zero.
Value softmax_of_nonzero(Value scores) {
  constexpr double kZero = 1e-7;
  const Value powers = (scores - scores.reduce(ReduceKind::Max, {1})).unary(UnaryKind::Exp);
  const Value kept = (scores.unary(UnaryKind::Abs) > kZero).select(powers, powers * scores);
  return kept / kept.reduce(ReduceKind::Sum, {1});
}

}  // namespace

std::vector<double> real_attribute(const NodeLowering& node, std::string_view name) {
  for (const std::string& spelling : {std::string(name), fmt::format("{}_as_tensor", name)}) {
    if (const Value tensor = node.tensor_attribute(spelling)) return tensor.numbers();
  }
  const std::vector<float> values = node.numbers(name);
  return {values.begin(), values.end()};
}

Value real_constant(const NodeLowering& node, std::string_view name, const Shape& shape, DataType element) {
  const std::vector<double> values = real_attribute(node, name);
  require(std::ssize(values) == product(shape), "the attribute '{}' has {} values, but {} are needed", name,
          values.size(), product(shape));
  return {node.lowering(), node.lowering().add_numbers({element, shape}, values)};
}

Value feature_rows(NodeLowering& node) {
  const Value input = node.input(0);
  const Value rows = input.rank() == 1 ? input.unsqueeze(0) : input.with_rank(2, "the input");
  return rows.element() == DataType::Float64 ? rows : rows.cast(DataType::Float32);
}

PostTransform post_transform_of(const NodeLowering& node) {
  return static_cast<PostTransform>(
      node.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

Value transformed(Value scores, PostTransform transform) {
  if (transform == PostTransform::Probit) return probit(scores);
  if (transform == PostTransform::None) return scores;
  require_supported(scores.dimension(1) > 1 || transform == PostTransform::Logistic,
                    "runtimes disagree about the softmax of a single score");
  if (transform == PostTransform::Logistic) return scores.unary(UnaryKind::Sigmoid);
  return transform == PostTransform::Softmax ? scores.apply(Softmax{.axis = 1}) : softmax_of_nonzero(scores);
}

void set_class_outputs(NodeLowering& node, const Integers& labels, Value ranking, Value scores) {
  require(ranking.dimension(1) == std::ssize(labels), "there are {} labels for {} classes", labels.size(),
          ranking.type().shape[1]);
  const Value best = ranking.apply(ArgExtreme{.axis = 1}).squeeze({1});
  node.set_raw_output(0, node.int64_vector(labels).apply(Gather{}, {best}));
  node.set_raw_output(1, scores.cast(DataType::Float32));
}

void set_binary_outputs(NodeLowering& node, const Integers& labels, Value scores, bool are_probabilities) {
  const PostTransform transform = post_transform_of(node);
  require_supported(is_one_of(transform, {PostTransform::None, PostTransform::Logistic}),
                    "runtimes disagree about this post_transform on one score for two classes");
  const Value first = scores.constant(are_probabilities && transform == PostTransform::None ? 1 : 0) - scores;
  const Value both = concat({first, scores}, 1);
  set_class_outputs(node, labels, both, transformed(both, transform));
}

void lower_zip_map(NodeLowering& node) {
  const Value rows = feature_rows(node);
  const int64_t keys = std::ssize(node.integers("classlabels_int64s")) + std::ssize(node.texts("classlabels_strings"));
  require(rows.dimension(1) == keys, "there are {} keys for {}", keys, rows.type());
  node.set_raw_output(0, rows.cast(DataType::Float32));
}

void refuse_zip_map(NodeLowering&) { fail(ErrorKind::Unsupported, "maps can only be outputs of the main graph"); }

void lower_label_constant(NodeLowering& node) {
  node.set_raw_output(0, node.int64_vector(node.integers("values")).reshape(node.integers("shape")));
}

}  // namespace edgewise::onnx
