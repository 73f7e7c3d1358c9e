// Variables and recurrent layers.
#include "aot/schedulers.h"
#include "micro/kernels/lstm.h"
#include "ops/integer_lstm.h"
#include "ops/linear.h"
#include "ops/recurrent.h"
#include "ops/variable.h"

namespace edgewise::aot {
namespace {

/// The inputs that Recurrent and IntegerLstm have in common.
enum RecurrentInput : size_t { kGateInputs, kRecurrentWeights, kHiddenState, kCellState };

/// The operands of a recurrent kernel.
struct SequenceOperands {
  SequenceOperands(ScheduleBuilder& builder, const Node& node, int gate_count) {
    const Node* dense = builder.producer(node.input(kGateInputs));
    if (dense != nullptr && !feeds_gates(builder, *dense)) dense = nullptr;
    if (dense != nullptr) builder.absorb(*dense);
    const TensorId x = (dense != nullptr ? *dense : node).input(0);
    const Shape& shape = builder.type(x).shape;
    units = builder.type(node.input(kHiddenState)).shape.back();
    input_zero_point = builder.type(x).quantization.zero_point();
    sequence.fields = {{"steps", shape[0]}, {"batch", shape[1]}, {"inputs", shape[2]}, {"units", units}};
    input = builder.read(x);

    const auto part = [&](TensorId id, int gate) -> Argument {
      if (id == kNoTensor) return nullptr;
      const TensorType& type = builder.type(id);
      return builder.read(id).advanced(type.element, type.size() / gate_count * gate);
    };
    for (int gate = 0; gate < gate_count; ++gate) {
      gates.push_back({"", Record{.fields = {{"weights", part(dense != nullptr ? dense->input(1) : kNoTensor, gate)},
                                             {"recurrent_weights", part(node.input(kRecurrentWeights), gate)},
                                             {"bias", part(dense != nullptr ? dense->input(2) : kNoTensor, gate)}}}});
    }

    // The kernels update the state in place, so it starts as a copy.
    const auto state = [&](size_t from, size_t to) {
      const Address initial = builder.read(node.input(from));
      const Address last = builder.write(node.outputs[to]);
      builder.copy(last, initial, builder.type(node.input(from)).byte_size());
      return last;
    };
    hidden = state(kHiddenState, 1);
    if (gate_count == 4) cell = state(kCellState, 2);
    output = builder.write(node.output());
  }

  int64_t units;
  int32_t input_zero_point;
  Record sequence;
  std::vector<Field> gates;
  Address input, hidden, output;
  Argument cell = nullptr;
};

}  // namespace

void schedule_read_variable(ScheduleBuilder& builder, const Node& node) {
  const TensorType& type = builder.type(node.output());
  const Address state = builder.state(node.op.as<ReadVariable>()->variable, type);
  builder.copy(builder.write(node.output()), state, type.byte_size());
}

void schedule_write_variable(ScheduleBuilder& builder, const Node& node) {
  const TensorType& type = builder.type(node.input(0));
  builder.copy(builder.state(node.op.as<WriteVariable>()->variable, type), builder.read(node.input(0)),
               type.byte_size());
}

bool feeds_gates(const ScheduleBuilder& builder, const Node& dense) {
  const auto* op = dense.op.as<Dense>();
  const Node* reader = op != nullptr ? builder.sole_reader(dense.output()) : nullptr;
  if (reader == nullptr || reader->input(kGateInputs) != dense.output() || !op->clamp.is_open()) return false;
  const DataType weights = builder.type(dense.input(1)).element;
  if (reader->op.as<Recurrent>() != nullptr) return weights == DataType::Float32;
  return reader->op.as<IntegerLstm>() != nullptr && weights == DataType::Int8 &&
         (dense.input(2) == kNoTensor || builder.type(dense.input(2)).element == DataType::Int32);
}

void schedule_recurrent(ScheduleBuilder& builder, const Node& node) {
  enum : size_t { kCandidateBias = 4, kPeepholes, kLengths };
  const Recurrent& op = *node.op.as<Recurrent>();
  require_supported(node.input(kPeepholes) == kNoTensor && node.input(kLengths) == kNoTensor && op.gate_clip == 0,
                    "peepholes, sequence lengths or clipped gates");
  const int gates = op.cell == Cell::Plain ? 1 : op.cell == Cell::Gru ? 3 : 4;
  const SequenceOperands operands(builder, node, gates);
  const Record layer{"ew_recurrent",
                     {{"sequence", operands.sequence},
                      {"gates", gates},
                      {"reverse", op.reverse},
                      {"reset_after_weights", op.reset_after_weights},
                      {"cell_clip", op.cell_clip}}};
  const Record cell{"ew_cell",
                    {{"gates", Record{.fields = operands.gates}},
                     {"candidate_bias", builder.read_if_given(node.input(kCandidateBias))},
                     {"gate", gates > 1 ? Argument(UnaryFunction{op.gate_activation}) : nullptr},
                     {"candidate", UnaryFunction{op.candidate_activation}},
                     {"state", gates == 4 ? Argument(UnaryFunction{op.state_activation}) : nullptr}}};
  builder.call("recurrent.h", "ew_recurrent_f32",
               {layer, cell, operands.input, operands.hidden, operands.cell, operands.output,
                builder.scratch(gates * operands.units * 4)});
}

void schedule_integer_lstm(ScheduleBuilder& builder, const Node& node) {
  const IntegerLstm& op = *node.op.as<IntegerLstm>();
  const Node* dense = builder.producer(node.input(kGateInputs));
  const bool plain =
      !op.coupled && dense != nullptr && feeds_gates(builder, *dense) &&
      std::all_of(node.inputs.begin() + 4, node.inputs.end(), [](TensorId id) { return id == kNoTensor; });
  require_supported(plain, "coupled gates, peepholes, normalisation or a projection");
  const SequenceOperands operands(builder, node, 4);
  const auto factors = [&](float IntegerLstm::Gate::*factor) {
    Record array;
    for (const IntegerLstm::Gate& gate : op.gates) array.fields.push_back({"", factor_of(Rescale::of(gate.*factor))});
    return array;
  };
  const float cell_scale = builder.type(node.input(kCellState)).quantization.scale();
  const int32_t clip = op.cell_clip > 0 ? static_cast<int32_t>(std::min(op.cell_clip / cell_scale, 32767.0F)) : 0;
  const Record lstm{"ew_lstm",
                    {{"sequence", operands.sequence},
                     {"input_offset", -operands.input_zero_point},
                     {"hidden_offset", -builder.type(node.input(kHiddenState)).quantization.zero_point()},
                     {"from_input", factors(&IntegerLstm::Gate::input_factor)},
                     {"from_hidden", factors(&IntegerLstm::Gate::recurrent_factor)},
                     {"cell_bits", 15 + std::lround(std::log2(cell_scale))},
                     {"cell_min", clip > 0 ? -clip : INT16_MIN},
                     {"cell_max", clip > 0 ? clip : INT16_MAX},
                     {"to_hidden", factor_of(Rescale::of(op.hidden_factor))},
                     {"hidden_zero_point", op.hidden_zero_point}}};
  builder.call("lstm.h", "ew_lstm_s8",
               {lstm, Record{"ew_gate", operands.gates}, operands.input, operands.hidden, operands.cell,
                operands.output, builder.scratch(ew_lstm_scratch_bytes(static_cast<int32_t>(operands.units)))});
}

}  // namespace edgewise::aot
