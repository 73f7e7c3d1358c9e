// Recurrent layers and Fourier transforms.
#include <bit>
#include <cmath>
#include <numbers>

#include "formats/tflite/write/rows.h"
#include "ops/fourier.h"
#include "ops/recurrent.h"
#include "ops/step_loop.h"

namespace edgewise::tflite {
namespace {

constexpr int64_t kMostUnrolledSteps = 4096;
/// Fewer steps are unrolled, which leaves a streaming model free of control flow.
constexpr int64_t kFewestLoopSteps = 5;
/// The matrix then takes up to 16 MiB.
constexpr int64_t kLongestMatrixTransform = 1024;

enum RecurrentInput : size_t { kGateInputs, kWeights, kHidden, kCell, kCandidateBias, kPeepholes, kLengths };

/// A recurrent layer's steps, one after another. TFLite's own layers keep their state in the interpreter, and lack most
/// of the forms.
class Unroller {
 public:
  Unroller(GraphBuilder& graph, const Node& node, const Recurrent& op)
      : graph_(graph), node_(node), op_(op), hidden_(node.input(kHidden)), cell_(node.input(kCell)) {}

  Results unroll() {
    const Shape shape = graph_.shape(node_.input(kGateInputs));
    const int64_t steps = shape[0];
    require_supported(steps > 0 && steps <= kMostUnrolledSteps, "a recurrent layer of {} steps cannot be unrolled",
                      steps);
    const TensorId rows = reshape(graph_, node_.input(kGateInputs), {steps * shape[1], shape[2]});
    std::vector<TensorId> states(steps);
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t step = op_.reverse ? steps - 1 - i : i;
      states[step] = take_step(step, slice(graph_, rows, 0, step * shape[1], shape[1]));
    }
    Results results{reshape(graph_, concat(graph_, states, 0), graph_.shape(node_.output())), hidden_};
    if (op_.cell == Cell::Lstm) results.push_back(cell_);
    return results;
  }

  /// For a node whose first input is that of one step. Returns the states after it.
  Results one_step() {
    advance(node_.input(kGateInputs));
    return op_.cell == Cell::Lstm ? Results{hidden_, cell_} : Results{hidden_};
  }

 private:
  TensorId add(TensorId a, TensorId b) { return binary(graph_, BinaryKind::Add, a, b); }
  TensorId multiply(TensorId a, TensorId b) { return binary(graph_, BinaryKind::Mul, a, b); }
  TensorId bounded(TensorId x, float bound) { return bound > 0 ? unary(graph_, UnaryKind::Clip, x, -bound, bound) : x; }
  TensorId activate(const Unary& function, TensorId x) { return graph_.add(function, {bounded(x, op_.gate_clip)}); }

  /// The part of a tensor that belongs to some gates.
  TensorId gates(TensorId x, int axis, int64_t first, int64_t count = 1) {
    const int64_t units = graph_.dimension(hidden_, -1);
    return slice(graph_, x, axis, first * units, count * units);
  }

  /// Returns the step's output. A sequence that does not reach this far keeps its state, and gives zeros.
  TensorId take_step(int64_t step, TensorId inputs) {
    const TensorId old_hidden = hidden_;
    const TensorId old_cell = cell_;
    advance(inputs);
    const TensorId lengths = node_.input(kLengths);
    const auto position = static_cast<double>(step);
    if (lengths == kNoTensor || graph_.scalar_value(reduce(graph_, ReduceKind::Min, lengths, {0}, false)) > position) {
      return hidden_;
    }
    const TensorId reaches = unsqueeze(graph_, binary_scalar(graph_, BinaryKind::Greater, lengths, position), 1);
    if (op_.cell == Cell::Lstm) cell_ = graph_.add(Select{}, {reaches, cell_, old_cell});
    hidden_ = graph_.add(Select{}, {reaches, hidden_, old_hidden});
    return graph_.add(Select{}, {reaches, hidden_, graph_.add_scalar(0)});
  }

  void advance(TensorId inputs) {
    if (op_.cell == Cell::Gru) return advance_gru(inputs);
    const TensorId sums = add(inputs, graph_.add(Dense{}, {hidden_, node_.input(kWeights)}));
    if (op_.cell == Cell::Lstm) return advance_lstm(sums);
    hidden_ = activate(op_.candidate_activation, sums);
  }

  void advance_lstm(TensorId sums) {
    const auto gate = [&](int index, int peephole) {
      TensorId value = gates(sums, 1, index);
      if (node_.input(kPeepholes) != kNoTensor) {
        value = add(value, multiply(cell_, slice(graph_, node_.input(kPeepholes), 0, peephole, 1)));
      }
      return activate(op_.gate_activation, value);
    };
    const TensorId candidate = activate(op_.candidate_activation, gates(sums, 1, 2));
    const TensorId admitted = multiply(gate(0, 0), candidate);
    cell_ = bounded(add(multiply(gate(1, 1), cell_), admitted), op_.cell_clip);
    const TensorId output = gate(3, 2);
    hidden_ = multiply(output, graph_.add(op_.state_activation, {cell_}));
  }

  void advance_gru(TensorId inputs) {
    const TensorId weights = node_.input(kWeights);
    const TensorId recurrence = graph_.add(Dense{}, {hidden_, gates(weights, 0, 0, 2)});
    const TensorId both = activate(op_.gate_activation, add(gates(inputs, 1, 0, 2), recurrence));
    const TensorId reset = gates(both, 1, 1);
    const TensorId state = op_.reset_after_weights ? hidden_ : multiply(reset, hidden_);
    TensorId sums = graph_.add(Dense{}, {state, gates(weights, 0, 2), node_.input(kCandidateBias)});
    if (op_.reset_after_weights) sums = multiply(reset, sums);
    const TensorId candidate = activate(op_.candidate_activation, add(gates(inputs, 1, 2), sums));
    const TensorId change = binary(graph_, BinaryKind::Sub, hidden_, candidate);
    hidden_ = add(candidate, multiply(gates(both, 1, 0), change));
  }

  GraphBuilder& graph_;
  const Node& node_;
  const Recurrent& op_;
  TensorId hidden_;
  TensorId cell_;
};

/// Whether every step is the same function of its input and the states.
bool has_one_step(const Translator& graph, const Node& node) {
  const auto is_fixed = [&](size_t input) {
    return node.input(input) == kNoTensor || graph.is_constant(node.input(input));
  };
  return node.input(kLengths) == kNoTensor && is_fixed(kWeights) && is_fixed(kCandidateBias) && is_fixed(kPeepholes);
}

Results as_loop(Translator& graph, const Node& node, const Recurrent& op) {
  Graph step;
  GraphBuilder builder(step, graph.folder());
  builder.set_origins(node.origins);
  Node own = node;
  std::vector<TensorId> operands;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.input(i) == kNoTensor) continue;
    TensorType type = graph.type(node.input(i));
    if (i == kGateInputs) type.shape.erase(type.shape.begin());
    const bool changes = i == kGateInputs || i == kHidden || i == kCell;
    own.inputs[i] =
        changes ? builder.add_input(type) : builder.add_constant(type, graph.graph().tensors[node.input(i)].constant);
    if (changes) operands.push_back(node.input(i));
  }
  step.outputs = Unroller(builder, own, op).one_step();
  return graph.add_many(StepLoop{std::make_shared<const Graph>(std::move(step)), op.reverse}, operands);
}

/// Applies `transform` to rows [count, length, parts], and expects [count, bins, 2].
TensorId transform_rows(Translator& graph, TensorId x, int axis, FunctionRef<TensorId(TensorId)> transform) {
  x = move_axis(graph, x, axis, -2);
  Shape shape = graph.shape(x);
  const int rank = graph.rank(x);
  x = transform(reshape(graph, x, {product(shape, 0, rank - 2), shape[rank - 2], shape[rank - 1]}));
  shape[rank - 2] = graph.dimension(x, 1);
  shape[rank - 1] = 2;
  return move_axis(graph, reshape(graph, x, shape), -2, axis);
}

bool is_real_fft(const Shape& input, const Fourier& op) {
  const auto length = static_cast<uint64_t>(input[op.axis]);
  return input.back() == 1 && op.one_sided && !op.inverse && length > 1 && std::has_single_bit(length);
}

/// [bins, 2, length, parts], as the weights of a dense layer.
Tensor fourier_matrix(const Fourier& op, int64_t bins, int64_t length, int64_t parts) {
  Tensor matrix({DataType::Float32, {bins * 2, length * parts}});
  const auto count = static_cast<double>(length);
  for (int64_t i = 0; i < matrix.size(); ++i) {
    const auto [row, column] = std::div(i, length * parts);
    const double turns = static_cast<double>(row / 2 * (column / parts) % length) / (op.inverse ? count : -count);
    // An imaginary input is a quarter of a turn ahead, and an imaginary output one behind.
    const double quarters = static_cast<double>(column % parts - row % 2) / 4;
    matrix.data<float>()[i] =
        static_cast<float>(std::cos(2 * std::numbers::pi * (turns + quarters)) / (op.inverse ? count : 1));
  }
  return matrix;
}

}  // namespace

Results decompose_recurrent(Translator& graph, const Node& node, const Recurrent& op) {
  if (graph.dimension(node.input(kGateInputs), 0) >= kFewestLoopSteps && has_one_step(graph, node))
    return as_loop(graph, node, op);
  return Unroller(graph, node, op).unroll();
}

TensorId decompose_fourier(Translator& graph, const Node& node, const Fourier& op) {
  const Shape input = graph.shape(node.input(0));
  const int64_t length = input[op.axis];
  if (is_real_fft(input, op) || length > kLongestMatrixTransform) return kNoTensor;
  const int64_t bins = graph.dimension(node.output(), op.axis);
  return transform_rows(graph, node.input(0), op.axis, [&](TensorId rows) {
    const int64_t count = graph.dimension(rows, 0);
    const TensorId matrix = graph.add_constant(fourier_matrix(op, bins, length, input.back()));
    return reshape(graph, graph.add(Dense{}, {reshape(graph, rows, {count, length * input.back()}), matrix}),
                   {count, bins, 2});
  });
}

TensorId write_fourier(Translator& graph, const Node& node, const Fourier& op) {
  require_supported(is_real_fft(graph.shape(node.input(0)), op),
                    "TFLite's RFFT2D takes real values in lengths that are powers of two");
  return transform_rows(graph, node.input(0), op.axis, [&](TensorId rows) {
    const Shape shape = graph.shape(rows);
    const Shape bins{shape[0], 1, shape[1] / 2 + 1};
    const TensorId spectrum =
        graph.builtin("RFFT2D", {reshape(graph, rows, {shape[0], 1, shape[1]}), graph.parameters({1, shape[1]})},
                      {DataType::Complex64, bins});
    std::vector<TensorId> parts;
    for (const char* name : {"REAL", "IMAG"}) {
      parts.push_back(
          reshape(graph, graph.builtin(name, {spectrum}, {DataType::Float32, bins}), {bins[0], bins[2], 1}));
    }
    return concat(graph, parts, -1);
  });
}

}  // namespace edgewise::tflite
