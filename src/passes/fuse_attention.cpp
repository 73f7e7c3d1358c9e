// softmax(scale * q k^T + bias) v, as exporters spell it out.
//
// Valid for float32 where every factor is moderate, so that applying them together overflows no sooner. The operator
// adds the same bias and weighs every value, so a NaN or an infinity reaches the same results. Only rounding differs.
#include "ops/attention.h"
#include "ops/movement.h"
#include "ops/softmax.h"
#include "passes/matching.h"
#include "passes/permute.h"
#include "passes/rules.h"

namespace edgewise {
namespace {

class AttentionMatcher {
 public:
  explicit AttentionMatcher(Rewriter& rewriter) : rewriter_(rewriter) {}

  TensorId fuse(const Node& weighing) {
    const std::optional<Rewriter::Match<MatMul>> product = match_scores(match_softmax(weighing.input(0)));
    if (!product) return kNoTensor;
    const TensorId queries = unscaled(product->input(0));
    TensorId keys = keys_of(*product);
    TensorId values = weighing.input(1);
    const Extent matrices = matrix_count(product->output());
    for (const TensorId id : {queries, keys, values, weighing.output()}) {
      if (matrix_count(id) != matrices || rewriter_.count(id) == 0) return kNoTensor;
    }
    if (!is_moderate(scale_)) return kNoTensor;

    const Extents heads = batch_and_heads(queries, keys, matrices);
    keys = as_heads(keys, heads);
    values = as_heads(values, heads);
    const TensorId shared_keys = before_repeating(keys);
    const TensorId shared_values = before_repeating(values);
    if (rewriter_.extent(shared_keys, 1) == rewriter_.extent(shared_values, 1)) {
      keys = shared_keys;
      values = shared_values;
    }
    op_.scale = static_cast<float>(scale_);
    const TensorId result =
        rewriter_.add(op_, {as_heads(queries, heads), keys, values, bias_for(rewriter_.extent(keys, 2))});
    return reshape(rewriter_, result, rewriter_.extents(weighing.output()));
  }

 private:
  Extent matrix_count(TensorId id) const { return rewriter_.extents(id).product(0, rewriter_.rank(id) - 2); }

  /// The input of the Reshape that writes a tensor, if it regroups only the axes before the last two. Or kNoTensor.
  TensorId regrouped_from(TensorId id) const {
    const auto view = rewriter_.match<Reshape>(id);
    if (!view || rewriter_.rank(view->input(0)) < 2 || rewriter_.element(view->input(0)) != DataType::Float32)
      return kNoTensor;
    const auto keeps = [&](int axis) { return rewriter_.extent(id, axis) == rewriter_.extent(view->input(0), axis); };
    return keeps(-1) && keeps(-2) ? view->input(0) : kNoTensor;
  }

  TensorId before_regrouping(TensorId id) const {
    while (rewriter_.readers(id) == 1 && regrouped_from(id) != kNoTensor) id = regrouped_from(id);
    return id;
  }

  /// The input of the softmax that gives these weights, or kNoTensor.
  TensorId match_softmax(TensorId weights) {
    weights = before_regrouping(weights);
    int readers = 1;
    if (const auto select = rewriter_.match_sole<Select>(weights)) {
      // PyTorch's way to give zeros for a query whose keys are all masked.
      weights = select->input(2);
      if (unary_input(rewriter_, select->input(0), UnaryKind::IsNan) != weights ||
          rewriter_.readers(select->input(0)) != 1 || rewriter_.scalar_value(select->input(1)) != 0.0 ||
          !same_shape(rewriter_, weights, select->output())) {
        return kNoTensor;
      }
      op_.undefined_rows = UndefinedRows::Zero;
      readers = 2;
    }
    const auto softmax = rewriter_.match<Softmax>(weights);
    const bool fits = softmax && rewriter_.readers(weights) == readers &&
                      softmax->attributes() == Softmax{rewriter_.rank(weights) - 1};
    return fits ? softmax->input(0) : kNoTensor;
  }

  /// Collects the bias and then the factors between a softmax and the product of queries and keys.
  std::optional<Rewriter::Match<MatMul>> match_scores(TensorId scores) {
    if (scores == kNoTensor) return std::nullopt;
    scores = before_regrouping(scores);
    if (const std::optional<Pair> terms = binary_operands(rewriter_.producer(scores), BinaryKind::Add)) {
      const size_t side = leads_to_product((*terms)[0]) ? 0 : 1;
      const bool fits = same_shape(rewriter_, (*terms)[side], scores) && rewriter_.rank(scores) <= 4 &&
                        rewriter_.readers(scores) == 1;
      if (!fits) return std::nullopt;
      biased_ = scores;
      bias_ = (*terms)[1 - side];
      scores = before_regrouping((*terms)[side]);
    }
    while (rewriter_.readers(scores) == 1) {
      const TensorId earlier = before_regrouping(before_factor(scores));
      if (earlier == scores) break;
      scores = earlier;
    }
    return rewriter_.match_sole<MatMul>(scores);
  }

  bool leads_to_product(TensorId id) const {
    constexpr int kMostSteps = 6;
    for (int step = 0; step < kMostSteps && rewriter_.producer(id) != nullptr; ++step) {
      const Node& node = *rewriter_.producer(id);
      if (node.op.as<MatMul>()) return true;
      id = node.input(rewriter_.is_constant(node.input(0)) ? 1 : 0);
    }
    return false;
  }

  /// Takes one constant factor into the scale.
  TensorId before_factor(TensorId id) {
    const Node* node = rewriter_.producer(id);
    const Binary* op = node != nullptr ? node->op.as<Binary>() : nullptr;
    const std::optional<Affine> step =
        op != nullptr && op->clamp.is_open() ? affine_step(rewriter_, *node) : std::nullopt;
    if (!step || step->offset != 0) return id;
    scale_ *= step->slope;
    return step->x;
  }

  /// Takes the factor of a tensor into the scale, even from before a regrouping of its heads.
  TensorId unscaled(TensorId id) {
    if (rewriter_.readers(id) != 1) return id;
    const TensorId source = regrouped_from(id);
    if (source == kNoTensor || rewriter_.readers(source) != 1) return before_factor(id);
    const TensorId plain = before_factor(source);
    return plain == source ? id : reshape(rewriter_, plain, rewriter_.extents(id));
  }

  /// With a row for each key.
  TensorId keys_of(const Rewriter::Match<MatMul>& product) {
    const TensorId operand = unscaled(product.input(1));
    if (product.attributes().transpose_b) return operand;
    const auto turned = rewriter_.match<Transpose>(operand);
    if (!turned) return move_axis(rewriter_, operand, -1, -2);
    Permutation permutation = turned->attributes().permutation;
    std::swap(permutation.back(), permutation[permutation.size() - 2]);
    return transpose(rewriter_, unscaled(turned->input(0)), std::move(permutation));
  }

  /// The bias settles how the matrices divide into a batch and heads. Otherwise a cache of four axes should keep them.
  Extents batch_and_heads(TensorId queries, TensorId keys, Extent matrices) const {
    for (const TensorId id :
         bias_ == kNoTensor ? std::vector{regrouped_from(keys), keys, queries} : std::vector{biased_}) {
      if (id != kNoTensor && rewriter_.rank(id) == 4) return {rewriter_.extent(id, 0), rewriter_.extent(id, 1)};
    }
    return {1, matrices};
  }

  TensorId as_heads(TensorId id, Extents shape) {
    shape.insert(shape.end(), {rewriter_.extent(id, -2), rewriter_.extent(id, -1)});
    const TensorId source = regrouped_from(id);
    return reshape(rewriter_, source != kNoTensor && rewriter_.rank(source) == 4 ? source : id, shape);
  }

  /// Grouped heads are spelt as [B, G, 1, T, D] broadcast to [B, G, H / G, T, D], and then merged.
  TensorId before_repeating(TensorId id) {
    const auto spread = rewriter_.match<Broadcast>(regrouped_from(id));
    if (!spread || rewriter_.rank(spread->output()) != 5) return id;
    Extents shape = rewriter_.extents(spread->output());
    shape[2] = 1;
    if (rewriter_.extents(spread->input(0)) != shape || shape[0] != rewriter_.extent(id, 0)) return id;
    return as_heads(spread->input(0), {shape[0], shape[1]});
  }

  TensorId bias_for(Extent keys) {
    if (bias_ == kNoTensor) return kNoTensor;
    Extents shape = rewriter_.extents(bias_);
    shape.insert(shape.begin(), 4 - shape.size(), 1);
    const TensorId widened = reshape(rewriter_, bias_, shape);
    return shape[3] == keys ? widened : broadcast(rewriter_, widened, {shape[0], shape[1], shape[2], keys});
  }

  Rewriter& rewriter_;
  Attention op_;
  double scale_ = 1;
  TensorId bias_ = kNoTensor;
  TensorId biased_ = kNoTensor;  ///< The scores, in the shape in which they meet the bias.
};

}  // namespace

TensorId fuse_attention(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<MatMul>();
  if (op == nullptr || op->transpose_b || rewriter.element(node.output()) != DataType::Float32) return kNoTensor;
  return AttentionMatcher(rewriter).fuse(node);
}

}  // namespace edgewise
