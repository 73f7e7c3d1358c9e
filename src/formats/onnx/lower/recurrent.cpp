
#include "formats/onnx/lower/lowerings.h"
#include "formats/onnx/lower/quantization.h"
#include "ops/linear.h"

namespace edgewise::onnx {
namespace {

/// Each of the last two, which only DynamicQuantizeLSTM has, is followed by its zero point.
enum Input : size_t {
  kX,
  kWeights,
  kRecurrentWeights,
  kBias,
  kLengths,
  kHidden,
  kCellState,
  kPeepholes,
  kScale,
  kRecurrentScale = kScale + 2
};
enum Direction : size_t { kForward, kReverse, kBoth };

/// The cell with its activations, for each direction.
std::vector<Recurrent> cells_of(const NodeLowering& node, Cell kind) {
  const size_t direction = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const Recurrent common{.cell = kind,
                         .gate_clip = node.number("clip", 0),
                         .reset_after_weights = kind == Cell::Gru && node.flag("linear_before_reset")};
  std::vector<Recurrent> cells(direction == kBoth ? 2 : 1, common);
  cells.back().reverse = direction != kForward;

  const std::vector<std::string> names = node.texts("activations");
  std::vector<float> alphas = node.numbers("activation_alpha");
  std::vector<float> betas = node.numbers("activation_beta");
  if (names.empty()) return cells;  // The default activations have no parameters.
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

/// One direction of a layer.
class Pass {
 public:
  Pass(NodeLowering& node, const Recurrent& cell, int64_t direction)
      : node_(node),
        cell_(cell),
        direction_(direction),
        batch_axis_(node.flag("layout") ? 0 : 1),
        x_(node.input(kX).with_rank(3, "X").move_axis(batch_axis_, 1)),
        recurrent_weights_(recurrent_weights()),
        units_(recurrent_weights_.dimension(-1)) {
    require(node.integer("hidden_size", units_) == units_, "the hidden_size {} is not that of the weights, {}",
            node.integer("hidden_size", units_), units_);
    require_supported(
        cell.cell != Cell::Lstm || !node.flag("input_forget") || cell.gate_activation.kind == UnaryKind::Sigmoid,
        "coupled gates need the Sigmoid activation");
  }

  std::vector<Value> run() const {
    const int64_t rows = recurrent_weights_.dimension(0);
    Value bias, candidate_bias;
    if (const Value both = own(kBias)) {
      const bool apart = cell_.cell == Cell::Gru && cell_.reset_after_weights;
      if (apart) candidate_bias = both.slice(0, 2 * rows - units_, units_);
      bias = both.slice(0, 0, rows) + both.slice(0, rows, apart ? rows - units_ : rows).with_length(0, rows);
    }
    const Value cell_state = cell_.cell == Cell::Lstm ? state(kCellState) : Value();
    const Value peepholes =
        cell_state && node_.has_input(kPeepholes) ? ordered(own(kPeepholes)).reshape({3, units_}) : Value();
    const Value lengths = node_.has_input(kLengths) ? node_.input(kLengths).cast(DataType::Int32) : Value();
    return gate_inputs(ordered(bias))
        .apply_many(cell_,
                    {ordered(recurrent_weights_), state(kHidden), cell_state, candidate_bias, peepholes, lengths});
  }

 private:
  /// This direction's share of an input. May be absent.
  Value own(size_t input) const { return node_.has_input(input) ? node_.input(input).at(0, direction_) : Value(); }

  Value state(Input input) const {
    if (node_.has_input(input)) return node_.input(input).at(1 - batch_axis_, direction_);
    return x_.constant(0).broadcast({x_.dimension(1), units_});
  }

  // DynamicQuantizeLSTM stores its 8-bit weights transposed. Its recurrence runs in float here.
  Value recurrent_weights() const {
    const Value stored = own(kRecurrentWeights);
    if (!node_.has_input(kRecurrentScale)) return stored;
    return dequantize(stored.transpose({1, 0}), {own(kRecurrentScale), own(kRecurrentScale + 1), 0});
  }

  Value gate_inputs(Value bias) const {
    if (!node_.has_input(kScale)) return x_.apply(Dense{}, {ordered(own(kWeights)), bias});
    return ordered(dynamic_matmul(x_, own(kWeights), own(kScale), own(kScale + 1)), 2).plus_optional(bias);
  }

  /// From ONNX's order of an LSTM's gates (input, output, forget, candidate) to ours. Peepholes have no candidate.
  Value ordered(Value stacked, int axis = 0) const {
    if (!stacked || cell_.cell != Cell::Lstm) return stacked;
    const auto gate = [&](int64_t index) { return stacked.slice(axis, index * units_, units_); };
    // Coupled gates forget 1 - sigmoid(x), which is sigmoid(-x).
    std::vector<Value> gates{gate(0), node_.flag("input_forget") ? gate(0).unary(UnaryKind::Negate) : gate(2)};
    if (stacked.dimension(axis) > 3 * units_) gates.push_back(gate(3));
    gates.push_back(gate(1));
    return concat(gates, axis);
  }

  NodeLowering& node_;
  const Recurrent& cell_;
  int64_t direction_;
  int batch_axis_;
  Value x_;
  Value recurrent_weights_;
  int64_t units_;
};

}  // namespace

void lower_recurrent(NodeLowering& node, Cell kind) {
  std::vector<std::vector<Value>> outputs(kind == Cell::Lstm ? 3 : 2);
  node.ignore({"output_sequence"});  // In old opsets, it repeats whether the first output is wanted.
  int64_t direction = 0;
  for (const Recurrent& cell : cells_of(node, kind)) {
    const std::vector<Value> results = Pass(node, cell, direction++).run();
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i].push_back(results[i]);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value joined = stack(outputs[i], -3);
    node.set_output(i, node.flag("layout") ? joined.move_axis(-2, 0) : joined);
  }
}

}  // namespace edgewise::onnx
