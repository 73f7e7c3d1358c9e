// What the lowerings of recurrent layers share. Sequences are time-major inside: [steps, batch, features].
#pragma once

#include <optional>

#include "base/function_ref.h"
#include "formats/tflite/operator_view.h"
#include "ops/unary.h"

namespace edgewise::tflite {

/// One direction of a recurrent layer.
struct Direction {
  TensorId x;
  TensorId auxiliary = kNoTensor;  ///< A second input sequence, with weights of its own.
  bool reverse = false;
};

/// How an operator lays out its sequences.
enum class SequenceLayout : uint8_t { OneStep, TimeMajor, BatchMajor };

constexpr SequenceLayout sequence_layout(bool time_major) {
  return time_major ? SequenceLayout::TimeMajor : SequenceLayout::BatchMajor;
}
/// Passes kNoTensor through.
TensorId to_time_major(GraphBuilder& graph, TensorId x, SequenceLayout layout);
TensorId from_time_major(GraphBuilder& graph, TensorId x, SequenceLayout layout);

/// Runs both directions of a bidirectional layer and sets its outputs. Without weights of its own, the auxiliary input
/// is the input of the backward direction.
void run_both_directions(Lowering& graph, const Options& options, SequenceLayout layout, TensorId auxiliary,
                         bool has_auxiliary_weights, FunctionRef<TensorId(const Direction&)> run);

/// Calls `step` on each [batch, features] of a sequence, and joins what it returns into another.
TensorId unroll(GraphBuilder& graph, TensorId sequence, bool reverse, FunctionRef<TensorId(TensorId)> step);

/// Any of TFLite's fused activations but the sign bit.
Unary activation_function(Activation activation);

}  // namespace edgewise::tflite
