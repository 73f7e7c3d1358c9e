// Variables and recurrent layers.
#include "aot/c_text.h"
#include "aot/emit.h"
#include "base/text.h"
#include "micro/kernels/lstm.h"
#include "ops/integer_lstm.h"
#include "ops/linear.h"
#include "ops/recurrent.h"
#include "ops/variable.h"

namespace edgewise::aot {
namespace {

/// The inputs that Recurrent and IntegerLstm have in common.
enum RecurrentInput : size_t { kGateInputs, kRecurrentWeights, kHiddenState, kCellState };

void emit_memcpy(Listing& listing, const std::string& to, const std::string& from, const TensorType& type) {
  listing.statement(fmt::format("memcpy({}, {}, {});", to, from, type.byte_size()));
}

/// The operands of a recurrent kernel.
struct SequenceOperands {
  SequenceOperands(Listing& listing, const Node& node, int gate_count) {
    const Node* dense = listing.producer(node.input(kGateInputs));
    if (dense != nullptr && !feeds_gates(listing, *dense)) dense = nullptr;
    if (dense != nullptr) listing.absorb(*dense);
    const TensorId x = (dense != nullptr ? *dense : node).input(0);
    const Shape& shape = listing.type(x).shape;
    units = listing.type(node.input(kHiddenState)).shape.back();
    input_zero_point = listing.type(x).quantization.zero_point();
    sequence = fmt::format(".sequence = {{.steps = {}, .batch = {}, .inputs = {}, .units = {}}}", shape[0], shape[1],
                           shape[2], units);
    input = listing.read(x);

    const auto part = [&](TensorId id, int gate) {
      if (id == kNoTensor) return std::string("NULL");
      const TensorType& type = listing.type(id);
      return advanced(listing.read(id), type.element, type.size() / gate_count * gate);
    };
    std::vector<std::string> rows;
    for (int gate = 0; gate < gate_count; ++gate) {
      rows.push_back(fmt::format("{{{}, {}, {}}}", part(dense != nullptr ? dense->input(1) : kNoTensor, gate),
                                 part(node.input(kRecurrentWeights), gate),
                                 part(dense != nullptr ? dense->input(2) : kNoTensor, gate)));
    }
    gates = "{\n              " + join(rows, ",\n              ") + "}";

    // The kernels update the state in place, so it starts as a copy.
    const auto state = [&](size_t from, size_t to) {
      const std::string initial = listing.read(node.input(from));
      std::string last = listing.write(node.outputs[to]);
      emit_memcpy(listing, last, initial, listing.type(node.input(from)));
      return last;
    };
    hidden = state(kHiddenState, 1);
    if (gate_count == 4) cell = state(kCellState, 2);
    output = listing.write(node.output());
  }

  int64_t units;
  int32_t input_zero_point;
  std::string sequence, gates;
  std::string input, hidden, cell = "NULL", output;
};

}  // namespace

void emit_read_variable(Listing& listing, const Node& node) {
  const TensorType& type = listing.type(node.output());
  const std::string state = listing.state(node.op.as<ReadVariable>()->variable, type);
  emit_memcpy(listing, listing.write(node.output()), state, type);
}

void emit_write_variable(Listing& listing, const Node& node) {
  const TensorType& type = listing.type(node.input(0));
  emit_memcpy(listing, listing.state(node.op.as<WriteVariable>()->variable, type), listing.read(node.input(0)), type);
}

bool feeds_gates(const Listing& listing, const Node& dense) {
  const auto* op = dense.op.as<Dense>();
  const Node* reader = op != nullptr ? listing.sole_reader(dense.output()) : nullptr;
  if (reader == nullptr || reader->input(kGateInputs) != dense.output() || !op->clamp.is_open()) return false;
  const DataType weights = listing.type(dense.input(1)).element;
  if (reader->op.as<Recurrent>() != nullptr) return weights == DataType::Float32;
  return reader->op.as<IntegerLstm>() != nullptr && weights == DataType::Int8 &&
         (dense.input(2) == kNoTensor || listing.type(dense.input(2)).element == DataType::Int32);
}

void emit_recurrent(Listing& listing, const Node& node) {
  enum : size_t { kCandidateBias = 4, kPeepholes, kLengths };
  const Recurrent& op = *node.op.as<Recurrent>();
  require_supported(node.input(kPeepholes) == kNoTensor && node.input(kLengths) == kNoTensor && op.gate_clip == 0,
                    "peepholes, sequence lengths or clipped gates");
  const int gates = op.cell == Cell::Plain ? 1 : op.cell == Cell::Gru ? 3 : 4;
  const SequenceOperands operands(listing, node, gates);
  const std::string layer = listing.parameters(
      "ew_recurrent",
      {operands.sequence, fmt::format(".gates = {}", gates), fmt::format(".reverse = {:d}", op.reverse),
       fmt::format(".reset_after_weights = {:d}", op.reset_after_weights), ".cell_clip = " + c_float(op.cell_clip)});
  const std::vector<std::string> members = {
      operands.gates, node.input(kCandidateBias) != kNoTensor ? listing.read(node.input(kCandidateBias)) : "NULL",
      gates > 1 ? real_function(listing, op.gate_activation) : "NULL", real_function(listing, op.candidate_activation),
      gates == 4 ? real_function(listing, op.state_activation) : "NULL"};
  listing.call("recurrent.h", "ew_recurrent_f32",
               {layer, fmt::format("&(const ew_cell){{{}}}", join(members, ",\n              ")), operands.input,
                operands.hidden, operands.cell, operands.output, listing.scratch(gates * operands.units * 4)});
}

void emit_integer_lstm(Listing& listing, const Node& node) {
  const IntegerLstm& op = *node.op.as<IntegerLstm>();
  const Node* dense = listing.producer(node.input(kGateInputs));
  const bool plain =
      !op.coupled && dense != nullptr && feeds_gates(listing, *dense) &&
      std::all_of(node.inputs.begin() + 4, node.inputs.end(), [](TensorId id) { return id == kNoTensor; });
  require_supported(plain, "coupled gates, peepholes, normalisation or a projection");
  const SequenceOperands operands(listing, node, 4);
  const auto factors = [&](float IntegerLstm::Gate::*factor) {
    std::vector<std::string> items;
    for (const IntegerLstm::Gate& gate : op.gates) items.push_back(c_factor(Rescale::of(gate.*factor)));
    return "{" + join(items, ", ") + "}";
  };
  const float cell_scale = listing.type(node.input(kCellState)).quantization.scale();
  const int32_t clip = op.cell_clip > 0 ? static_cast<int32_t>(std::min(op.cell_clip / cell_scale, 32767.0F)) : 0;
  const std::string lstm = listing.parameters(
      "ew_lstm",
      {operands.sequence, fmt::format(".input_offset = {}", -operands.input_zero_point),
       fmt::format(".hidden_offset = {}", -listing.type(node.input(kHiddenState)).quantization.zero_point()),
       ".from_input = " + factors(&IntegerLstm::Gate::input_factor),
       ".from_hidden = " + factors(&IntegerLstm::Gate::recurrent_factor),
       fmt::format(".cell_bits = {}", 15 + std::lround(std::log2(cell_scale))),
       fmt::format(".cell_min = {}, .cell_max = {}", clip > 0 ? -clip : INT16_MIN, clip > 0 ? clip : INT16_MAX),
       ".to_hidden = " + c_factor(Rescale::of(op.hidden_factor)),
       fmt::format(".hidden_zero_point = {}", op.hidden_zero_point)});
  listing.call("lstm.h", "ew_lstm_s8",
               {lstm, "(const ew_gate[])" + operands.gates, operands.input, operands.hidden, operands.cell,
                operands.output, listing.scratch(ew_lstm_scratch_bytes(static_cast<int32_t>(operands.units)))});
}

}  // namespace edgewise::aot
