// Attention in basic operators, for accelerators, written files and microcontrollers.
#include <cmath>

#include "ops/attention.h"
#include "ops/compose.h"
#include "ops/linear.h"
#include "ops/softmax.h"

namespace edgewise {
namespace {

/// Zero for each key that a query sees, and minus infinity for the others. kNoTensor if each sees them all.
TensorId window_bias(GraphBuilder& builder, const Attention& op, TensorId scores, TensorId starts) {
  using enum BinaryKind;
  const Extent queries = builder.extent(scores, 2);
  const TensorId keys = iota(builder, builder.extent(scores, 3), DataType::Int32);
  const TensorId first = starts != kNoTensor ? reshape(builder, starts, {builder.count(starts), 1, 1, 1})
                                             : builder.add_scalar(0, DataType::Int32);
  const TensorId positions =
      binary(builder, Add, first, unsqueeze(builder, iota(builder, queries, DataType::Int32), 1));
  const auto moved = [&](TensorId x, int64_t by) {
    constexpr int64_t kFurthest = 1 << 30;  // So that the sum stays within 32 bits.
    return binary_scalar(builder, Add, x, static_cast<double>(std::clamp(by, -kFurthest, kFurthest)));
  };

  std::vector<TensorId> conditions;
  if (op.ends_with_queries) {
    const TensorId end = binary(builder, Add, first, builder.add_extents({DataType::Int32, {}}, {queries}));
    conditions.push_back(binary(builder, Less, keys, end));
  }
  if (op.window_before) conditions.push_back(binary(builder, Greater, keys, moved(positions, -*op.window_before - 1)));
  if (op.window_after) conditions.push_back(binary(builder, Less, keys, moved(positions, *op.window_after + 1)));
  if (conditions.empty()) return kNoTensor;
  TensorId bias = builder.add_scalar(0, builder.element(scores));
  for (const TensorId visible : conditions) {
    bias = builder.add(Select{}, {visible, bias, builder.add_scalar(-INFINITY, builder.element(scores))});
  }
  return bias;
}

TensorId softmax_with_sinks(GraphBuilder& builder, TensorId scores, TensorId sinks) {
  if (sinks == kNoTensor) return builder.add(Softmax{3}, {scores});
  Extents shape = builder.extents(scores);
  const Extent keys = std::exchange(shape[3], 1);
  const TensorId column = broadcast(builder, reshape(builder, sinks, {shape[1], 1, 1}), shape);
  return slice(builder, builder.add(Softmax{3}, {concat(builder, {scores, column}, 3)}), 3, 0, keys);
}

}  // namespace

Attention::Stages Attention::spell_out_stages(GraphBuilder& builder, std::vector<TensorId> inputs) const {
  using enum BinaryKind;
  inputs.resize(kSinks + 1, kNoTensor);
  const Extent sharing = builder.extent(inputs[kQueries], 1) / builder.extent(inputs[kKeys], 1);
  const TensorId queries = scale == 1 ? inputs[kQueries] : binary_scalar(builder, Mul, inputs[kQueries], scale);

  Stages stages{};
  stages.scores = builder.add(MatMul{.transpose_b = true}, {queries, repeat_each(builder, inputs[kKeys], 1, sharing)});
  stages.capped = stages.scores;
  if (softcap > 0) {
    const TensorId bounded = unary(builder, UnaryKind::Tanh, binary_scalar(builder, Div, stages.scores, softcap));
    stages.capped = binary_scalar(builder, Mul, bounded, softcap);
  }
  TensorId bias = window_bias(builder, *this, stages.scores, inputs[kStarts]);
  if (inputs[kBias] != kNoTensor) bias = bias != kNoTensor ? binary(builder, Add, bias, inputs[kBias]) : inputs[kBias];
  stages.biased = bias != kNoTensor ? binary(builder, Add, stages.capped, bias) : stages.capped;
  stages.weights = softmax_with_sinks(builder, stages.biased, inputs[kSinks]);

  const TensorId zero = builder.add_scalar(0, builder.element(stages.scores));
  if (undefined_rows == UndefinedRows::Zero) {
    stages.weights = builder.add(Select{}, {unary(builder, UnaryKind::IsNan, stages.weights), zero, stages.weights});
  }
  stages.result = builder.add(MatMul{}, {stages.weights, repeat_each(builder, inputs[kValues], 1, sharing)});
  if (undefined_rows == UndefinedRows::ZeroIfMasked && bias != kNoTensor) {
    const TensorId is_masked =
        binary_scalar(builder, Equal, reduce(builder, ReduceKind::Max, bias, {-1}, true), -INFINITY);
    stages.weights = builder.add(Select{}, {is_masked, zero, stages.weights});
    stages.result = builder.add(Select{}, {is_masked, zero, stages.result});
  }
  return stages;
}

}  // namespace edgewise
