// The forms of LSTM. Gates are in the order input, forget, candidate, output.
#include <array>
#include <cmath>

#include "formats/tflite/lower.h"
#include "formats/tflite/products.h"
#include "formats/tflite/sequences.h"
#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/integer_lstm.h"
#include "ops/normalize.h"
#include "ops/recurrent.h"

namespace edgewise::tflite {
namespace {

enum Gate : size_t { kInputGate, kForgetGate, kCandidate, kOutputGate };
/// kNoTensor for a gate that lacks it.
using PerGate = std::array<TensorId, 4>;
constexpr PerGate kAbsent = {kNoTensor, kNoTensor, kNoTensor, kNoTensor};

/// Where one direction's operands are among the operator's inputs.
struct OperandPlaces {
  size_t weights;  ///< Followed by the recurrent weights, the peepholes, the biases and the projection.
  size_t hidden;   ///< Followed by the cell state.
  std::optional<size_t> norm_scales;
  std::optional<size_t> auxiliary_weights;
};

TensorId quantized_as(GraphBuilder& graph, TensorId x, const ElementType& element) {
  return element.quantization.empty() ? x : graph.add(Quantize{}, {x}, element);
}

TensorId clipped(GraphBuilder& graph, TensorId x, float bound) {
  return bound > 0 ? unary(graph, UnaryKind::Clip, x, -bound, bound) : x;
}

/// For the forms that have no other activation. Files that state none get it too, as in TFLite.
void require_tanh(const Options& options) {
  require_supported(options.activation == Activation::Tanh || options.activation == Activation::None,
                    "fused activation {} is not supported in this form", static_cast<int>(options.activation));
}

/// One direction of a layer, with any of: input and forget gates coupled, peepholes, normalisation, a projection.
class LstmLayer {
 public:
  LstmLayer(Lowering& graph, const OperatorView& op, const Direction& direction, const OperandPlaces& places)
      : graph_(graph),
        op_(op),
        direction_(direction),
        state_input_(places.hidden),
        weights_(per_gate(places.weights)),
        recurrent_weights_(per_gate(places.weights + 4)),
        peepholes_{graph.optional_input(places.weights + 8), graph.optional_input(places.weights + 9), kNoTensor,
                   graph.optional_input(places.weights + 10)},
        biases_(per_gate(places.weights + 11)),
        norm_scales_(per_gate(places.norm_scales)),
        auxiliary_weights_(per_gate(places.auxiliary_weights)),
        projection_(graph.optional_input(places.weights + 15)),
        projection_bias_(graph.optional_input(places.weights + 16)),
        units_(graph.dimension(weights_[kOutputGate], 0)) {
    refuse_unread_inputs(places);
  }

  /// Returns the sequence of hidden states.
  TensorId run() {
    const int64_t batch = graph_.dimension(direction_.x, 1);
    hidden_ = op_.read_state(graph_, state_input_,
                             {batch, projection_ == kNoTensor ? units_ : graph_.dimension(projection_, 0)});
    cell_ = op_.read_state(graph_, state_input_ + 1, {batch, units_});
    const TensorId sequence = graph_.element(direction_.x) == DataType::Float32 ? run_floats()
                              : has_integer_recipe()                            ? run_integers()
                                                                                : run_dequantized();
    op_.write_state(graph_, state_input_, hidden_);
    op_.write_state(graph_, state_input_ + 1, cell_);
    return sequence;
  }

 private:
  PerGate per_gate(std::optional<size_t> first) const {
    PerGate result = kAbsent;
    for (size_t gate = 0; first && gate < 4; ++gate) result[gate] = graph_.optional_input(*first + gate);
    return result;
  }

  /// One operand tells whether the layer has a feature. The feature's other operands mean nothing without it.
  void refuse_unread_inputs(const OperandPlaces& places) const {
    const size_t first = places.weights;
    if (!has_peepholes()) refuse_inputs(graph_, first + 8, 2, "without the output gate's peephole");
    if (projection_ == kNoTensor) refuse_inputs(graph_, first + 16, 1, "without a projection");
    if (places.norm_scales && !normalized()) {
      refuse_inputs(graph_, *places.norm_scales, 4, "without the forget gate's normalisation");
    }
    if (places.auxiliary_weights && direction_.auxiliary == kNoTensor) {
      refuse_inputs(graph_, *places.auxiliary_weights, 4, "without an auxiliary input and its weights");
    }
    if (coupled()) refuse_inputs(graph_, first + 4, 1, "without the input gate's weights");
    if (coupled()) refuse_inputs(graph_, first + 11, 1, "without the input gate's weights");
  }

  bool coupled() const { return weights_[kInputGate] == kNoTensor; }
  bool normalized() const { return norm_scales_[kForgetGate] != kNoTensor; }
  bool has_peepholes() const { return peepholes_[kOutputGate] != kNoTensor; }
  float scale_of(TensorId id) const { return id == kNoTensor ? 1 : graph_.type(id).quantization.scale(); }

  /// Joins the gates' rows, each keeping its scale. A gate that lacks them repeats the forget gate's.
  TensorId stacked(const PerGate& parts) {
    if (parts == kAbsent) return kNoTensor;
    std::vector<TensorId> rows;
    Quantization scales;
    for (size_t gate = 0; gate < 4; ++gate) {
      const TensorId part = parts[gate] == kNoTensor ? parts[kForgetGate] : parts[gate];
      const TensorType type = graph_.type(part);
      require(graph_.dimension(part, 0) == units_ && type.quantization.axis == 0, "{} does not fit {} units", type,
              units_);
      rows.push_back(unquantized(graph_, part));
      for (int64_t row = 0; is_quantized(type) && row < units_; ++row)
        scales.scales.push_back(type.quantization.scale(row));
    }
    scales.zero_points.resize(scales.scales.size());
    return reinterpret(graph_, concat(graph_, rows, 0), {graph_.element(rows[0]), scales});
  }

  TensorId add(TensorId a, TensorId b) { return binary(graph_, BinaryKind::Add, a, b); }
  TensorId multiply(TensorId a, TensorId b) { return binary(graph_, BinaryKind::Mul, a, b); }
  TensorId real(TensorId id) { return id == kNoTensor ? id : as_float(graph_, weights_for(graph_, direction_.x, id)); }
  TensorId dense(TensorId x, TensorId weights, TensorId bias = kNoTensor) {
    return float_dense(graph_, op_.options, x, weights, bias);
  }

  /// The inputs' share of the gates, for all steps. With normalisation, the bias comes later.
  TensorId gate_inputs() {
    const TensorId sums = dense(direction_.x, stacked(weights_), normalized() ? kNoTensor : stacked(biases_));
    return direction_.auxiliary == kNoTensor ? sums
                                             : add(sums, dense(direction_.auxiliary, stacked(auxiliary_weights_)));
  }

  TensorId run_floats() {
    const bool plain = !coupled() && !normalized() && projection_ == kNoTensor && !op_.options.diagonal_recurrence &&
                       !is_hybrid(graph_, direction_.x, recurrent_weights_[kOutputGate]);
    const TensorId inputs = gate_inputs();
    const TensorId weights = stacked(recurrent_weights_);
    if (!plain) return unroll(graph_, inputs, direction_.reverse, [&](TensorId input) { return step(input, weights); });

    const Unary activation = activation_function(op_.options.activation);
    const Recurrent lstm{.reverse = direction_.reverse,
                         .candidate_activation = activation,
                         .state_activation = activation,
                         .cell_clip = op_.options.cell_clip};
    TensorId peepholes = kNoTensor;
    if (has_peepholes()) {
      peepholes = concat(graph_, {peepholes_[kInputGate], peepholes_[kForgetGate], peepholes_[kOutputGate]}, 0);
      peepholes = reshape(graph_, real(peepholes), {3, units_});
    }
    return take_results(graph_.add_many(lstm, {inputs, real(weights), hidden_, cell_, kNoTensor, peepholes}));
  }

  TensorId take_results(const std::vector<TensorId>& results) {
    hidden_ = results[1];
    cell_ = results[2];
    return results[0];
  }

  /// One step in basic operators, for the forms that Recurrent lacks.
  TensorId step(TensorId input, TensorId recurrent_weights) {
    const bool diagonal = graph_.rank(recurrent_weights) == 1;
    const TensorId sums = add(input, diagonal ? multiply(tile(graph_, hidden_, {1, 4}), real(recurrent_weights))
                                              : dense(hidden_, recurrent_weights));
    const auto gate = [&](Gate index, const Unary& function) {
      TensorId value = slice(graph_, sums, 1, static_cast<int64_t>(index) * units_, units_);
      if (peepholes_[index] != kNoTensor) value = add(value, multiply(cell_, real(peepholes_[index])));
      if (normalized()) {
        value = graph_.add(Normalize{{1}, 1e-8F}, {value, real(norm_scales_[index]), real(biases_[index])});
      }
      return graph_.add(function, {value});
    };
    const Unary sigmoid{UnaryKind::Sigmoid};
    const Unary activation = activation_function(op_.options.activation);
    const TensorId forget = gate(kForgetGate, sigmoid);
    const TensorId admit =
        coupled() ? binary(graph_, BinaryKind::Sub, graph_.add_scalar(1), forget) : gate(kInputGate, sigmoid);
    const TensorId admitted = multiply(admit, gate(kCandidate, activation));
    cell_ = clipped(graph_, add(multiply(forget, cell_), admitted), op_.options.cell_clip);
    const TensorId output = gate(kOutputGate, sigmoid);
    hidden_ = multiply(output, graph_.add(activation, {cell_}));
    if (projection_ != kNoTensor) {
      hidden_ = clipped(graph_, dense(hidden_, projection_, projection_bias_), op_.options.projection_clip);
    }
    return hidden_;
  }

  /// The form that converters emit: int8, with an int16 cell, and a scale for each gate and for the hidden values.
  bool has_integer_recipe() const {
    return graph_.element(direction_.x) == DataType::Int8 && op_.intermediate_count() == 5;
  }

  TensorId run_integers() {
    require_tanh(op_.options);
    require_supported(!op_.options.diagonal_recurrence && direction_.auxiliary == kNoTensor,
                      "diagonal_recurrent_tensors and an auxiliary input are not supported on integers");
    const Quantization hidden = op_.intermediate(4);
    IntegerLstm lstm{.coupled = coupled(),
                     .hidden_factor = static_cast<float>(0x1p-30 / hidden.scale()),
                     .hidden_zero_point = hidden.zero_point(),
                     .projection_factor = scale_of(projection_) * hidden.scale() / scale_of(hidden_),
                     .cell_clip = op_.options.cell_clip,
                     .projection_clip = op_.options.projection_clip};
    for (size_t gate = coupled() ? kForgetGate : kInputGate; gate < 4; ++gate) {
      const float scale = normalized() ? op_.intermediate(gate).scale() : 0x1p-12F;
      lstm.gates[gate] = {.input_factor = scale_of(weights_[gate]) * scale_of(direction_.x) / scale,
                          .recurrent_factor = scale_of(recurrent_weights_[gate]) * scale_of(hidden_) / scale,
                          .peephole_factor = scale_of(cell_) * scale_of(peepholes_[gate]) / scale,
                          .norm_factor = scale_of(norm_scales_[gate])};
    }
    const TensorId biases = stacked(biases_);
    const TensorId inputs = integer_sums(graph_, direction_.x, stacked(weights_), normalized() ? kNoTensor : biases);
    return take_results(graph_.add_many(
        lstm, {inputs, stacked(recurrent_weights_), hidden_, cell_, stacked(peepholes_), stacked(norm_scales_),
               normalized() ? biases : kNoTensor, projection_, projection_bias_}));
  }

  /// The rare quantised forms are computed in float.
  TensorId run_dequantized() {
    for (PerGate* parts : {&weights_, &recurrent_weights_, &peepholes_, &biases_, &norm_scales_}) {
      for (TensorId& part : *parts) part = as_float(graph_, part);
    }
    const TensorType hidden = graph_.type(hidden_);
    const TensorType cell = graph_.type(cell_);
    for (TensorId* id : {&direction_.x, &projection_, &hidden_, &cell_}) *id = as_float(graph_, *id);
    const TensorId sequence = run_floats();
    hidden_ = quantized_as(graph_, hidden_, hidden);
    cell_ = quantized_as(graph_, cell_, cell);
    return quantized_as(graph_, sequence, op_.output());
  }

  Lowering& graph_;
  const OperatorView& op_;
  Direction direction_;
  size_t state_input_;
  PerGate weights_, recurrent_weights_, peepholes_, biases_, norm_scales_, auxiliary_weights_;
  TensorId projection_, projection_bias_;
  int64_t units_;
  TensorId hidden_ = kNoTensor;
  TensorId cell_ = kNoTensor;
};

void lower_one_direction(Lowering& graph, const OperatorView& op, SequenceLayout layout) {
  LstmLayer layer(graph, op, {to_time_major(graph, graph.input(0), layout)}, {1, 18, 20});
  graph.set_output(from_time_major(graph, layer.run(), layout));
}

/// The first form that TFLite had: one step, with one matrix over the input and the hidden state side by side.
/// Its gates are in the order input, candidate, forget, output.
void lower_basic_lstm(Lowering& graph, const OperatorView& op) {
  enum Input : size_t { kInput, kHidden, kWeights, kBias, kCell };
  require_tanh(op.options);
  require_supported(op.options.cell_clip == 0 && op.options.projection_clip == 0,
                    "cell_clip and proj_clip are not supported by the basic kernel");
  refuse_inputs(graph, kCell + 1, graph.inputs().size(), "by the basic kernel");
  const auto real = [&](Input index) { return as_float(graph, graph.input(index)); };
  const TensorId joined = concat(graph, {real(kInput), real(kHidden)}, -1);
  const TensorId sums = float_dense(graph, op.options, joined, real(kWeights), real(kBias));
  const std::vector<TensorId> gates = split(graph, sums, -1, Shape(4, graph.dimension(sums, -1) / 4));
  const auto gated = [&](size_t gate, TensorId value) {
    return binary(graph, BinaryKind::Mul, unary(graph, UnaryKind::Sigmoid, gates[gate]), value);
  };
  const TensorId admitted = gated(0, unary(graph, UnaryKind::Tanh, gates[1]));
  const TensorId cell = binary(graph, BinaryKind::Add, admitted, gated(2, real(kCell)));
  const TensorId hidden = gated(3, unary(graph, UnaryKind::Tanh, cell));
  graph.set_output(0, quantized_as(graph, hidden, op.output(0)));
  graph.set_output(1, quantized_as(graph, cell, op.output(1)));
}

}  // namespace

void lower_lstm(Lowering& graph, const OperatorView& op) {
  if (op.mode("kernel_type", 1) == 0) {
    lower_one_direction(graph, op, SequenceLayout::OneStep);
  } else {
    lower_basic_lstm(graph, op);
  }
}

void lower_sequence_lstm(Lowering& graph, const OperatorView& op) {
  lower_one_direction(graph, op, sequence_layout(op.options.time_major));
}

void lower_bidirectional_lstm(Lowering& graph, const OperatorView& op) {
  constexpr OperandPlaces kForward{.weights = 1, .hidden = 35, .auxiliary_weights = 40};
  constexpr OperandPlaces kBackward{.weights = 18, .hidden = 37, .auxiliary_weights = 44};
  run_both_directions(graph, op.options, sequence_layout(op.options.bidirectional_lstm_time_major),
                      graph.optional_input(39), graph.has_input(41), [&](const Direction& direction) {
                        return LstmLayer(graph, op, direction, direction.reverse ? kBackward : kForward).run();
                      });
}

}  // namespace edgewise::tflite
