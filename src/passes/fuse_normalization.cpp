// Valid where the statistics are of the same tensor and axes, and epsilon is finite and not negative. The fused
// operator subtracts the mean before it squares or scales, so it cancels no more than any spelt-out form. A NaN or an
// infinity spoils its own group and no other.
#include "ops/normalize.h"
#include "ops/strided.h"
#include "passes/matching.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

using enum BinaryKind;

/// A statistic of `x` over some axes: a mean, a variance or a mean square, or what follows from those.
struct Statistic {
  TensorId x;
  Normalize op;
  TensorId scale = kNoTensor;
};

class Matcher {
 public:
  explicit Matcher(const Rewriter& rewriter) : rewriter_(rewriter) {}

  std::optional<Pair> operands(TensorId id, BinaryKind kind) const {
    return binary_operands(rewriter_.producer(id), kind);
  }

  /// sqrt(variance + epsilon), or its reciprocal.
  std::optional<Statistic> deviation(TensorId id, UnaryKind root) const {
    const TensorId sum = unary_input(rewriter_, id, root);
    if (sum == kNoTensor) return std::nullopt;
    const Affine form = affine_form(rewriter_, sum);
    std::optional<Statistic> result = form.slope == 1 && form.offset >= 0 ? variance(form.x) : std::nullopt;
    if (result) result->op.epsilon = static_cast<float>(form.offset);
    return result;
  }

  /// One over the deviation, perhaps times a constant.
  std::optional<Statistic> gain(TensorId id) const {
    if (auto plain = deviation(id, UnaryKind::Rsqrt)) return plain;
    return either_order(operands(id, Mul), [&](TensorId root, TensorId scale) {
      std::optional<Statistic> result = deviation(root, UnaryKind::Rsqrt);
      if (!result || !fits(scale, *result)) return std::optional<Statistic>();
      result->scale = scale;
      return result;
    });
  }

  /// Whether a tensor is what the deviation should divide: x, less its mean unless this is RMS normalisation.
  bool is_numerator(TensorId id, const Statistic& statistic) const {
    if (!statistic.op.subtract_mean) return id == statistic.x;
    const std::optional<Pair> difference = operands(id, Sub);
    return difference && (*difference)[0] == statistic.x && is_mean((*difference)[1], statistic);
  }

  /// The bias in `bias - mean * gain`, or kNoTensor if there is none. Nothing if the tensor is something else.
  std::optional<TensorId> bias_in_offset(TensorId id, TensorId gain, const Statistic& statistic) const {
    if (is_scaled_mean(id, -1, gain, statistic)) return kNoTensor;
    if (const auto pair = operands(id, Sub);
        pair && fits((*pair)[0], statistic) && is_scaled_mean((*pair)[1], 1, gain, statistic)) {
      return (*pair)[0];
    }
    return either_order(operands(id, Add), [&](TensorId bias, TensorId term) {
      return fits(bias, statistic) && is_scaled_mean(term, -1, gain, statistic) ? std::optional(bias) : std::nullopt;
    });
  }

  /// Whether a tensor is sign * mean * gain.
  bool is_scaled_mean(TensorId id, double sign, TensorId gain, const Statistic& statistic) const {
    const Affine outer = affine_form(rewriter_, id);
    return outer.offset == 0 && either_order(operands(outer.x, Mul), [&](TensorId a, TensorId b) {
             const Affine inner = affine_form(rewriter_, a);
             return b == gain && inner.offset == 0 && inner.slope * outer.slope == sign && is_mean(inner.x, statistic);
           });
  }

 private:
  std::optional<Statistic> mean(TensorId id) const {
    const Node* node = rewriter_.producer(id);
    const Reduce* op = node != nullptr ? node->op.as<Reduce>() : nullptr;
    if (op == nullptr || op->kind != ReduceKind::Mean) return std::nullopt;
    return Statistic{node->input(0), {op->axes}};
  }

  bool is_mean(TensorId id, const Statistic& statistic) const {
    const std::optional<Statistic> found = mean(id);
    return found && found->x == statistic.x && found->op.axes == statistic.op.axes;
  }

  bool fits(TensorId id, const Statistic& statistic) const {
    return rewriter_.is_constant(id) && broadcasts_to(rewriter_.shape(id), rewriter_.extents(statistic.x));
  }

  /// mean((x - mean(x))^2), or else mean(x^2).
  std::optional<Statistic> mean_square(TensorId id) const {
    std::optional<Statistic> result = mean(id);
    if (!result) return std::nullopt;
    const TensorId root = unary_input(rewriter_, result->x, UnaryKind::Square);
    const auto centred = either_order(root != kNoTensor ? operands(root, Sub) : operands(result->x, SquaredDifference),
                                      [&](TensorId x, TensorId centre) {
                                        const Statistic candidate{x, result->op};
                                        return is_mean(centre, candidate) ? std::optional(candidate) : std::nullopt;
                                      });
    if (centred || root == kNoTensor) return centred;
    return Statistic{root, {result->op.axes, 0, /*subtract_mean=*/false}};
  }

  /// A mean square, or mean(x^2) - mean(x)^2, which may be kept from going below zero.
  std::optional<Statistic> variance(TensorId id) const {
    if (const auto clip = rewriter_.match<Unary>(id);
        clip && clip->attributes() == Unary{UnaryKind::Clip, 0, Clamp{}.max}) {
      id = clip->input(0);
    }
    const std::optional<Pair> difference = operands(id, Sub);
    if (!difference) return mean_square(id);
    std::optional<Statistic> result = mean_square((*difference)[0]);
    if (!result || result->op.subtract_mean ||
        !is_mean(unary_input(rewriter_, (*difference)[1], UnaryKind::Square), *result)) {
      return std::nullopt;
    }
    result->op.subtract_mean = true;
    return result;
  }

  const Rewriter& rewriter_;
};

struct Normalization {
  Statistic statistic;
  TensorId bias = kNoTensor;
};

/// (x - mean) / deviation, or (x - mean) * gain.
std::optional<Normalization> match_quotient(const Matcher& matcher, const Node& node) {
  const auto check = [&](TensorId numerator, const std::optional<Statistic>& statistic) {
    return statistic && matcher.is_numerator(numerator, *statistic) ? std::optional(Normalization{*statistic})
                                                                    : std::nullopt;
  };
  if (binary_operands(&node, Div)) return check(node.input(0), matcher.deviation(node.input(1), UnaryKind::Sqrt));
  return either_order(binary_operands(&node, Mul), [&](TensorId a, TensorId b) { return check(a, matcher.gain(b)); });
}

/// x * gain + (bias - mean * gain), as TensorFlow writes it.
std::optional<Normalization> match_sum(const Matcher& matcher, TensorId product, TensorId offset, bool subtracts) {
  return either_order(matcher.operands(product, Mul), [&](TensorId x, TensorId gain) -> std::optional<Normalization> {
    const std::optional<Statistic> statistic = matcher.gain(gain);
    if (!statistic || statistic->x != x || !statistic->op.subtract_mean) return std::nullopt;
    if (subtracts)
      return matcher.is_scaled_mean(offset, 1, gain, *statistic) ? std::optional(Normalization{*statistic})
                                                                 : std::nullopt;
    const std::optional<TensorId> bias = matcher.bias_in_offset(offset, gain, *statistic);
    return bias ? std::optional(Normalization{*statistic, *bias}) : std::nullopt;
  });
}

}  // namespace

TensorId fuse_normalization(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<Binary>();
  if (op == nullptr || !is_basic_arithmetic(op->kind) || rewriter.element(node.output()) != DataType::Float32)
    return kNoTensor;
  Node unclamped{Binary{op->kind}, node.inputs, node.outputs};
  const Matcher matcher(rewriter);
  std::optional<Normalization> found;
  if (op->kind == Sub) {
    found = match_sum(matcher, node.input(0), node.input(1), /*subtracts=*/true);
  } else if (op->kind == Add) {
    found = either_order(binary_operands(&unclamped, Add),
                         [&](TensorId a, TensorId b) { return match_sum(matcher, a, b, /*subtracts=*/false); });
  } else {
    found = match_quotient(matcher, unclamped);
  }
  if (!found) return kNoTensor;
  const TensorId result = rewriter.add(found->statistic.op, {found->statistic.x, found->statistic.scale, found->bias});
  return op->clamp.is_open() ? result : unary(rewriter, UnaryKind::Clip, result, op->clamp.min, op->clamp.max);
}

}  // namespace edgewise
