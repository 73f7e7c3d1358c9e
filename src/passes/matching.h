// Looking back from a tensor, as several rules do.
#pragma once

#include <array>
#include <optional>

#include "graph/rewriter.h"
#include "ops/compose.h"
#include "ops/linear.h"

namespace edgewise {

using Pair = std::array<TensorId, 2>;

/// Whether two constants agree to the digits that exporters write.
bool is_near(double value, double target);
/// Whether a factor may be merged with others: it is within 2^16 of 1, either way. Zero hides a NaN or an infinity from
/// whatever the merged factor is applied to, and extreme factors overflow or underflow at another step once merged.
bool is_moderate(double factor);

/// The input of the Unary of this kind that writes a tensor, or kNoTensor.
TensorId unary_input(const Rewriter& rewriter, TensorId id, UnaryKind kind);
/// The operands of a node, if it is a Binary of this kind without a clamp.
std::optional<Pair> binary_operands(const Node* node, BinaryKind kind);

/// Tries `attempt(a, b)` and then `attempt(b, a)`. Returns the first result that is set, or else `Result{}`.
template <typename Attempt>
auto either_order(const std::optional<Pair>& operands, const Attempt& attempt) {
  using Result = decltype(attempt(kNoTensor, kNoTensor));
  if (!operands) return Result{};
  const Result first = attempt((*operands)[0], (*operands)[1]);
  return first ? first : attempt((*operands)[1], (*operands)[0]);
}

/// A Binary node with one constant operand, which does not enlarge the other.
struct ConstantOperation {
  Binary op;
  TensorId x;
  TensorId constant;
  bool constant_first;

  /// Whether it computes `x op constant`.
  bool is(BinaryKind kind) const;
};
std::optional<ConstantOperation> constant_operation(const Rewriter& rewriter, const Node* node);
bool same_shape(const Rewriter& rewriter, TensorId a, TensorId b);
/// Whether a constant differs at most along its last axis.
bool is_per_channel(const Rewriter& rewriter, TensorId id);

/// slope * x + offset
struct Affine {
  TensorId x;
  double slope = 1;
  double offset = 0;
};
/// One node as a function of its input, if it is float arithmetic with a finite offset or a moderate factor. Its clamp
/// is ignored.
std::optional<Affine> affine_step(const Rewriter& rewriter, const Node& node);
/// Looks back through such nodes, but not past `until`. Where there are none, the result is the tensor itself.
/// It passes one offset at most, since two can cancel: (x + 2^23) - 2^23 rounds x to a whole number.
Affine affine_form(const Rewriter& rewriter, TensorId id, TensorId until = kNoTensor);
/// The same from a node, whose own clamp is ignored.
Affine affine_form(const Rewriter& rewriter, const Node& node);

/// The clamp that does what two in a row do, if they overlap.
std::optional<Clamp> combine(Clamp first, Clamp second);

/// A copy of an operator that `edit` has changed, or nothing if it is none of these kinds, or varies.
template <typename Kind, typename... Others, typename Edit>
std::optional<Op> edit_as(const Op& op, const Edit& edit) {
  if (const Kind* found = op.as<Kind>(); found != nullptr && op.variation() == nullptr) {
    Kind attributes = *found;
    edit(attributes);
    return Op(std::move(attributes));
  }
  if constexpr (sizeof...(Others) > 0) return edit_as<Others...>(op, edit);
  return std::nullopt;
}

/// The same for the layers, which are the operators that take an input, weights and a bias.
template <typename Edit>
std::optional<Op> edit_layer(const Op& op, const Edit& edit) {
  return edit_as<Conv, TransposedConv, Dense>(op, edit);
}

/// Adds a node like this one, with the same output element, on other inputs.
TensorId rebuild(Rewriter& rewriter, const Node& node, std::vector<TensorId> inputs);
/// The result of `build`, or kNoTensor if a shape rule refuses what it adds.
template <typename Build>
TensorId unless_refused(const Build& build) {
  try {
    return build();
  } catch (const Error&) {
    return kNoTensor;
  }
}

}  // namespace edgewise
