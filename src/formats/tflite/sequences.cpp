#include "formats/tflite/sequences.h"

#include <limits>

#include "ops/compose.h"

namespace edgewise::tflite {
namespace {

constexpr int64_t kMostUnrolledSteps = 1 << 14;

}  // namespace

TensorId to_time_major(GraphBuilder& graph, TensorId x, SequenceLayout layout) {
  if (x == kNoTensor) return x;
  shape_of_rank(graph, x, layout == SequenceLayout::OneStep ? 2 : 3);
  if (layout == SequenceLayout::OneStep) return unsqueeze(graph, x, 0);
  return layout == SequenceLayout::BatchMajor ? move_axis(graph, x, 0, 1) : x;
}

TensorId from_time_major(GraphBuilder& graph, TensorId x, SequenceLayout layout) {
  if (layout == SequenceLayout::OneStep) return squeeze(graph, x, {0});
  return layout == SequenceLayout::BatchMajor ? move_axis(graph, x, 0, 1) : x;
}

void run_both_directions(Lowering& graph, const Options& options, SequenceLayout layout, TensorId auxiliary,
                         bool has_auxiliary_weights, FunctionRef<TensorId(const Direction&)> run) {
  Direction direction{to_time_major(graph, graph.input(0), layout)};
  auxiliary = to_time_major(graph, auxiliary, layout);
  if (has_auxiliary_weights) direction.auxiliary = auxiliary;
  const TensorId forward = from_time_major(graph, run(direction), layout);
  direction.reverse = true;
  if (!has_auxiliary_weights && auxiliary != kNoTensor) direction.x = auxiliary;
  const TensorId backward = from_time_major(graph, run(direction), layout);
  if (options.merge_outputs) return graph.set_output(concat(graph, {forward, backward}, -1));
  graph.set_outputs({forward, backward});
}

TensorId unroll(GraphBuilder& graph, TensorId sequence, bool reverse, FunctionRef<TensorId(TensorId)> step) {
  const int64_t steps = graph.dimension(sequence, 0);
  require_supported(steps <= kMostUnrolledSteps, "this form is limited to {} steps", kMostUnrolledSteps);
  std::vector<TensorId> results(steps);
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t time = reverse ? steps - 1 - i : i;
    results[time] = unsqueeze(graph, step(squeeze(graph, slice(graph, sequence, 0, time, 1), {0})), 0);
  }
  return concat(graph, results, 0);
}

Unary activation_function(Activation activation) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  switch (activation) {
    case Activation::None:
      return {UnaryKind::Clip, -kInfinity, kInfinity};
    case Activation::Relu:
      return {UnaryKind::Clip, 0, kInfinity};
    case Activation::ReluN1To1:
      return {UnaryKind::Clip, -1, 1};
    case Activation::Relu6:
      return {UnaryKind::Clip, 0, 6};
    case Activation::Tanh:
      return {UnaryKind::Tanh};
    default:
      fail(ErrorKind::Unsupported, "fused activation {} is not supported", static_cast<int>(activation));
  }
}

}  // namespace edgewise::tflite
