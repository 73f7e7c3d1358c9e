// Linear models, and support vector machines, which are linear in a kernel's values.
#include <numeric>

#include "formats/onnx/lower/ml/lowerings.h"
#include "formats/onnx/lower/ml/scores.h"
#include "ops/linear.h"
#include "ops/support_vectors.h"

namespace edgewise::onnx {
namespace {

Value float_rows(NodeLowering& node) { return feature_rows(node).cast(DataType::Float32); }

/// An attribute that holds `count` vectors, each as long as a row.
Value vectors_like(const NodeLowering& node, std::string_view name, int64_t count, Value rows) {
  return real_constant(node, name, {count, rows.dimension(1)}, DataType::Float32);
}

Value float_list(const NodeLowering& node, std::string_view name, int64_t count) {
  return real_constant(node, name, {count}, DataType::Float32);
}

Value linear_scores(NodeLowering& node, int64_t count) {
  const Value rows = float_rows(node);
  const Value intercepts = node.numbers("intercepts").empty() ? Value() : float_list(node, "intercepts", count);
  return rows.apply(Dense{}, {vectors_like(node, "coefficients", count, rows), intercepts});
}

/// For each row, each machine's weighted sum of the kernel's values. The weights are [machines, support vectors].
Value kernel_margins(NodeLowering& node, Value weights) {
  enum Kernel : uint8_t { Linear, Polynomial, Radial, Sigmoid };
  const size_t kernel = node.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  std::vector<double> parameters = real_attribute(node, "kernel_params");
  require(parameters.empty() || parameters.size() == 3, "the attribute 'kernel_params' should have 3 values");
  parameters.resize(3);
  const double gamma = parameters[0];
  const double offset = parameters[1];
  const double degree = parameters[2];

  const Value rows = float_rows(node);
  const Value vectors = vectors_like(node, "support_vectors", weights.dimension(1), rows);
  const Value rho = float_list(node, "rho", weights.dimension(0));
  if (kernel == Linear) {
    // The sum is taken once, here. Its terms nearly cancel.
    const Value normals = matmul(weights.cast(DataType::Float64), vectors.cast(DataType::Float64));
    return rows.apply(Dense{}, {normals.cast(DataType::Float32), rho});
  }
  Value values;
  if (kernel == Radial) {
    values = (rows.apply(SquaredDistances{}, {vectors.transpose({1, 0})}) * -gamma).unary(UnaryKind::Exp);
  } else {
    const Value scaled = rows.apply(Dense{}, {vectors}) * gamma + offset;
    values = kernel == Sigmoid ? scaled.unary(UnaryKind::Tanh) : scaled.binary(BinaryKind::Pow, degree);
  }
  return values.apply(Dense{}, {weights, rho});
}

/// A machine without support vectors has its weights as its coefficients, whatever it says of its kernel.
Value scores_without_vectors(NodeLowering& node, int64_t count) {
  node.ignore({"kernel_type", "kernel_params", "support_vectors"});
  const Value rows = float_rows(node);
  return rows.apply(Dense{}, {vectors_like(node, "coefficients", count, rows)}) + float_list(node, "rho", 1);
}

/// One machine for each pair of classes i < j, as matrices.
struct ClassPairs {
  Value weights;  ///< [pairs, vectors]
  Value ballots;  ///< [classes, pairs]: 1 for class i and -1 for class j.
};

/// LIBSVM keeps classes - 1 coefficients for each vector: one against each class but its own.
ClassPairs class_pairs(const NodeLowering& node, const Integers& starts) {
  const int64_t classes = std::ssize(starts) - 1;
  const int64_t vectors = starts.back();
  const TensorType weights_type{DataType::Float32, {classes * (classes - 1) / 2, vectors}};
  const TensorType ballots_type{DataType::Float32, {classes, weights_type.shape[0]}};
  validate(weights_type);
  validate(ballots_type);
  const std::vector<double> coefficients =
      real_constant(node, "coefficients", {classes - 1, vectors}, DataType::Float32).numbers();
  std::vector<double> weights(weights_type.size());
  std::vector<double> ballots(ballots_type.size());
  int64_t pair = 0;
  const auto take = [&](int64_t own, int64_t row, double ballot) {
    std::copy_n(coefficients.begin() + row * vectors + starts[own], starts[own + 1] - starts[own],
                weights.begin() + pair * vectors + starts[own]);
    ballots[own * ballots_type.shape[1] + pair] = ballot;
  };
  for (int64_t i = 0; i < classes; ++i) {
    for (int64_t j = i + 1; j < classes; ++j, ++pair) {
      take(i, j - 1, 1);
      take(j, i, -1);
    }
  }
  Lowering& builder = node.lowering();
  return {{builder, builder.add_numbers(weights_type, weights)}, {builder, builder.add_numbers(ballots_type, ballots)}};
}

/// Platt's sigmoid for each pair, coupled.
Value class_probabilities(const NodeLowering& node, Value margins, int64_t classes) {
  constexpr float kLeast = 1e-7F;
  const int64_t pairs = margins.dimension(1);
  const Value odds = margins * float_list(node, "prob_a", pairs) + float_list(node, "prob_b", pairs);
  const Value each = odds.unary(UnaryKind::Negate).unary(UnaryKind::Sigmoid).unary(UnaryKind::Clip, kLeast, 1 - kLeast);
  return each.apply(PairwiseCoupling{classes});
}

}  // namespace

void lower_linear_regressor(NodeLowering& node) {
  node.set_raw_output(0, transformed(linear_scores(node, node.count("targets", 1)), post_transform_of(node)));
}

void lower_linear_classifier(NodeLowering& node) {
  node.ignore({"multi_class"});  // It says how the model was trained. The post_transform follows from that.
  const Integers labels = node.integers("classlabels_ints");
  const int64_t count = std::ssize(node.numbers("coefficients")) / std::max<int64_t>(float_rows(node).dimension(1), 1);
  const Value scores = linear_scores(node, count);
  if (count != 1 || labels.size() != 2) {
    return set_class_outputs(node, labels, scores, transformed(scores, post_transform_of(node)));
  }
  set_binary_outputs(node, labels, scores, /*are_probabilities=*/false);
}

void lower_svm_regressor(NodeLowering& node) {
  const int64_t vectors = node.integer("n_supports", 0);
  Value scores = vectors <= 0
                     ? scores_without_vectors(node, 1)
                     : kernel_margins(node, real_constant(node, "coefficients", {1, vectors}, DataType::Float32));
  if (node.flag("one_class")) scores = (scores > 0.0).select(scores.constant(1), scores.constant(-1));
  node.set_raw_output(0, transformed(scores, post_transform_of(node)));
}

void lower_svm_classifier(NodeLowering& node) {
  const Integers labels = node.integers("classlabels_ints");
  const int64_t classes = std::ssize(labels);
  require(classes >= 2, "there should be at least 2 class labels");
  const bool has_probabilities = !node.numbers("prob_a").empty() || !node.numbers("prob_b").empty();
  if (node.integers("vectors_per_class").empty()) {
    const Value scores = scores_without_vectors(node, classes);
    return set_class_outputs(node, labels, scores, transformed(scores, post_transform_of(node)));
  }

  const Integers counts = node.lengths("vectors_per_class", classes, 0);
  Integers starts(classes + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  const ClassPairs pairs = class_pairs(node, starts);
  const Value margins = kernel_margins(node, pairs.weights);
  // Class j starts with the votes of its j pairs with earlier classes, and loses each whose margin is positive.
  const Value votes =
      (margins > 0.0).cast(DataType::Float32).apply(Dense{}, {pairs.ballots, node.iota(classes, DataType::Float32)});

  Value scores = has_probabilities ? class_probabilities(node, margins, classes) : margins;
  if (!has_probabilities && classes == 2) scores = concat({margins.unary(UnaryKind::Negate), margins}, 1);
  set_class_outputs(node, labels, votes, transformed(scores, post_transform_of(node)));
}

void lower_cdist(NodeLowering& node) {
  const Value squares = node.input(0).apply(SquaredDistances{}, {node.input(1).with_rank(2, "B").transpose({1, 0})});
  node.set_output(node.choice("metric", {"sqeuclidean", "euclidean"}) == 0 ? squares : squares.unary(UnaryKind::Sqrt));
}

}  // namespace edgewise::onnx
