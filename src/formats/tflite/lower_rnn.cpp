// Plain recurrent layers, and SVDF.
#include "formats/tflite/lower.h"
#include "formats/tflite/products.h"
#include "formats/tflite/sequences.h"
#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/recurrent.h"

namespace edgewise::tflite {
namespace {

/// From input `first` on come the weights, the recurrent weights, the bias and the state.
TensorId run_rnn(Lowering& graph, const OperatorView& op, const Direction& direction, size_t first,
                 TensorId auxiliary_weights = kNoTensor) {
  const auto dense = [&](TensorId x, TensorId weights, TensorId bias = kNoTensor) {
    return float_dense(graph, op.options, x, weights, bias);
  };
  TensorId inputs = dense(direction.x, graph.input(first), graph.optional_input(first + 2));
  if (direction.auxiliary != kNoTensor) {
    inputs = binary(graph, BinaryKind::Add, inputs, dense(direction.auxiliary, auxiliary_weights));
  }
  const TensorId weights = graph.input(first + 1);
  const Unary activation = activation_function(op.options.activation);
  TensorId state = op.read_state(graph, first + 3, {graph.dimension(inputs, 1), graph.dimension(inputs, 2)});
  TensorId sequence = kNoTensor;
  if (is_hybrid(graph, inputs, weights)) {
    sequence = unroll(graph, inputs, direction.reverse, [&](TensorId input) {
      return state = graph.add(activation, {binary(graph, BinaryKind::Add, input, dense(state, weights))});
    });
  } else {
    const Recurrent rnn{.cell = Cell::Plain, .reverse = direction.reverse, .candidate_activation = activation};
    const std::vector<TensorId> results = graph.add_many(rnn, {inputs, as_float(graph, weights), state});
    sequence = results[0];
    state = results[1];
  }
  op.write_state(graph, first + 3, state);
  return sequence;
}

void lower_rnn_direction(Lowering& graph, const OperatorView& op, SequenceLayout layout) {
  const TensorId sequence = run_rnn(graph, op, {to_time_major(graph, graph.input(0), layout)}, 1);
  graph.set_output(from_time_major(graph, sequence, layout));
}

/// From int32 sums to `output`. TFLite works the factor out in float.
TensorId rescale_sums(Lowering& graph, TensorId sums, TensorId a, TensorId b, const ElementType& output) {
  const Quantization& to = output.quantization;
  const float factor = graph.type(a).quantization.scale() * graph.type(b).quantization.scale() / to.scale();
  const TensorId scaled = reinterpret(graph, sums, {DataType::Int32, {{factor}, {0}}});
  return reinterpret(graph, graph.add(Quantize{}, {scaled}, {output.element, {{1}, {to.zero_point()}}}), output);
}

}  // namespace

void lower_rnn(Lowering& graph, const OperatorView& op) { lower_rnn_direction(graph, op, SequenceLayout::OneStep); }

void lower_sequence_rnn(Lowering& graph, const OperatorView& op) {
  lower_rnn_direction(graph, op, sequence_layout(op.options.time_major));
}

void lower_bidirectional_rnn(Lowering& graph, const OperatorView& op) {
  if (!graph.has_input(9) || !graph.has_input(10)) refuse_inputs(graph, 10, 2, "without inputs 9 and 10");
  run_both_directions(graph, op.options, sequence_layout(op.options.time_major), graph.optional_input(9),
                      graph.has_input(10), [&](const Direction& direction) {
                        return run_rnn(graph, op, direction, direction.reverse ? 5 : 1,
                                       graph.optional_input(direction.reverse ? 11 : 10));
                      });
}

/// Each filter takes a feature from the input, remembers its last few values, and weighs those over time.
void lower_svdf(Lowering& graph, const OperatorView& op) {
  enum Input : size_t { kInput, kFeatureWeights, kTimeWeights, kBias, kState };
  const TensorId x = graph.input(kInput);
  const TensorId feature_weights = graph.input(kFeatureWeights);
  const TensorId time_weights = graph.input(kTimeWeights);
  const int64_t batch = shape_of_rank(graph, x, 2)[0];
  const int64_t filters = shape_of_rank(graph, time_weights, 2)[0];
  const int64_t memory = graph.dimension(time_weights, 1);
  const int64_t rank = op.options.rank;
  require(rank > 0 && filters % rank == 0, "{} filters cannot form groups of {}", filters, rank);
  const bool integer = graph.element(x) != DataType::Float32;
  const Activation activation = op.options.activation;
  require_supported(!integer || activation == Activation::None || activation == Activation::Relu,
                    "fused activation {} is not supported on integers", static_cast<int>(activation));

  TensorId state = op.read_state(graph, kState, {batch, filters * memory});
  const TensorId features = integer ? rescale_sums(graph, integer_sums(graph, x, feature_weights, kNoTensor), x,
                                                   feature_weights, graph.type(state))
                                    : float_dense(graph, op.options, x, feature_weights, kNoTensor);
  const TensorId older = slice(graph, reshape(graph, state, {batch, filters, memory}), 2, 1, memory - 1);
  state = concat(graph, {older, unsqueeze(graph, features, -1)}, 2);
  op.write_state(graph, kState, reshape(graph, state, {batch, filters * memory}));

  const auto widened = [&](TensorId id) {
    return integer ? steps_of(graph, id) : as_float(graph, weights_for(graph, x, id));
  };
  const TensorId products = binary(graph, BinaryKind::Mul, widened(state), widened(time_weights));
  TensorId sums =
      reduce(graph, ReduceKind::Sum, reshape(graph, products, {batch, filters / rank, rank * memory}), {2}, false);
  if (graph.has_input(kBias)) sums = binary(graph, BinaryKind::Add, sums, widened(graph.input(kBias)));
  // TFLite's integer kernel leaves the activation to the output's range.
  graph.set_output(integer ? rescale_sums(graph, sums, state, time_weights, op.output())
                           : graph.add(activation_function(activation), {sums}));
}

}  // namespace edgewise::tflite
