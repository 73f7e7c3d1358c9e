#include "ops/recurrent.h"

#include "formats/onnx/lower/lowerings.h"
#include "formats/onnx/lower/quantization.h"
#include "ops/linear.h"

namespace edgewise::onnx {
namespace {

enum Input : size_t { kX, kWeights, kRecurrentWeights, kBias, kLengths, kHidden, kCellState, kPeepholes };
enum Direction : size_t { kForward, kReverse, kBoth };

/// The cell with its activations, for each direction.
std::vector<Recurrent> cells_of(const NodeLowering& node, Cell kind) {
  const size_t direction = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const Recurrent common{
      .cell = kind, .gate_clip = node.number("clip", 0), .reset_after_weights = node.flag("linear_before_reset")};
  std::vector<Recurrent> cells(direction == kBoth ? 2 : 1, common);
  cells.back().reverse = direction != kForward;

  const std::vector<std::string> names = node.texts("activations");
  if (names.empty()) return cells;
  std::vector<float> alphas = node.numbers("activation_alpha");
  std::vector<float> betas = node.numbers("activation_beta");
  size_t used = 0;
  const auto next = [&] {
    require(used < names.size(), "{} activations are too few", names.size());
    return named_activation(names[used++], alphas, betas);
  };
  for (Recurrent& cell : cells) {
    if (kind != Cell::Plain) cell.gate_activation = next();
    cell.candidate_activation = next();
    if (kind == Cell::Lstm) cell.state_activation = next();
  }
  return cells;
}

/// From ONNX's order of an LSTM's gates (input, output, forget, candidate) to ours. Peepholes have no candidate.
Value reorder_gates(const NodeLowering& node, Value stacked, int64_t units) {
  const auto gate = [&](int64_t index) { return stacked.slice(0, index * units, units); };
  // Coupled gates forget 1 - sigmoid(x), which is sigmoid(-x).
  std::vector<Value> gates{gate(0), node.flag("input_forget") ? gate(0).unary(UnaryKind::Negate) : gate(2)};
  if (stacked.dimension(0) > 3 * units) gates.push_back(gate(3));
  gates.push_back(gate(1));
  return concat(gates, 0);
}

/// A per-direction input, which is [directions, ...].
Value of_direction(Value input, int64_t direction) { return input ? input.at(0, direction) : input; }

std::vector<Value> run_direction(NodeLowering& node, const Recurrent& cell, int64_t direction, Value weights,
                                 Value recurrent_weights) {
  const int batch_axis = node.flag("layout") ? 0 : 1;
  const Value x = node.input(kX).with_rank(3, "X").move_axis(batch_axis, 1);
  const int64_t units = recurrent_weights.dimension(-1);
  const int64_t rows = recurrent_weights.dimension(0);
  const bool is_lstm = cell.cell == Cell::Lstm;
  const auto ordered = [&](Value stacked) {
    return is_lstm && stacked ? reorder_gates(node, stacked, units) : stacked;
  };
  const auto state = [&](size_t input) {
    return node.has_input(input) ? node.input(input).at(1 - batch_axis, direction)
                                 : x.constant(0).broadcast({x.dimension(1), units});
  };

  Value bias, candidate_bias;
  if (const Value both = of_direction(node.optional_input(kBias), direction)) {
    const bool apart = cell.cell == Cell::Gru && cell.reset_after_weights;
    if (apart) candidate_bias = both.slice(0, 2 * rows - units, units);
    bias = both.slice(0, 0, rows) + both.slice(0, rows, apart ? rows - units : rows).with_length(0, rows);
  }
  const Value peepholes = ordered(of_direction(node.optional_input(kPeepholes), direction));
  return x.apply(Dense{}, {ordered(weights), ordered(bias)})
      .apply_many(cell, {ordered(recurrent_weights), state(kHidden), is_lstm ? state(kCellState) : Value(),
                         candidate_bias, peepholes ? peepholes.reshape({3, units}) : Value(),
                         node.has_input(kLengths) ? node.input(kLengths).cast(DataType::Int32) : Value()});
}

/// `weights_of(input, direction)` gives a float matrix with a row per gate and unit.
template <typename Weights>
void lower_layer(NodeLowering& node, Cell kind, const Weights& weights_of) {
  std::vector<std::vector<Value>> outputs(kind == Cell::Lstm ? 3 : 2);
  int64_t direction = 0;
  for (const Recurrent& cell : cells_of(node, kind)) {
    require_supported(!node.flag("input_forget") || cell.gate_activation.kind == UnaryKind::Sigmoid,
                      "coupled gates need the Sigmoid activation");
    const std::vector<Value> results =
        run_direction(node, cell, direction, weights_of(kWeights, direction), weights_of(kRecurrentWeights, direction));
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i].push_back(results[i]);
    ++direction;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value joined = stack(outputs[i], -3);
    node.set_output(i, node.flag("layout") ? joined.move_axis(-2, 0) : joined);
  }
}

void lower_float_layer(NodeLowering& node, Cell kind) {
  lower_layer(node, kind, [&](size_t input, int64_t direction) { return node.input(input).at(0, direction); });
}

}  // namespace

void lower_rnn(NodeLowering& node) { lower_float_layer(node, Cell::Plain); }
void lower_gru(NodeLowering& node) { lower_float_layer(node, Cell::Gru); }
void lower_lstm(NodeLowering& node) { lower_float_layer(node, Cell::Lstm); }

/// Runs in float, on dequantised weights. Those are stored transposed.
void lower_dynamic_quantize_lstm(NodeLowering& node) {
  lower_layer(node, Cell::Lstm, [&](size_t input, int64_t direction) {
    const size_t scale = input == kWeights ? 8 : 10;
    const auto operand = [&](size_t index) { return node.input(index).at(0, direction); };
    return dequantize(operand(input).transpose({1, 0}), {operand(scale), operand(scale + 1), 0});
  });
}

}  // namespace edgewise::onnx
