#include "ops/recurrent.h"

#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/dot.h"

namespace edgewise {
namespace {

enum Input : size_t { kGateInputs, kWeights, kHidden, kCell, kCandidateBias, kPeepholes, kLengths };

int64_t gate_count(Cell cell) { return cell == Cell::Plain ? 1 : cell == Cell::Gru ? 3 : 4; }

/// Advances the state of one sequence by one step.
template <typename Real>
class Stepper {
 public:
  Stepper(const Recurrent& op, const Operands& operands)
      : op_(op),
        units_(operands.input(kHidden).shape().back()),
        weights_(operands.input(kWeights).data<Real>()),
        candidate_bias_(data_or_null(operands.optional_input(kCandidateBias))),
        peepholes_(data_or_null(operands.optional_input(kPeepholes))),
        gates_(reinterpret_cast<Real*>(operands.scratch)) {}

  void step(const Real* inputs, Real* hidden, Real* cell) {
    std::copy_n(inputs, gate_count(op_.cell) * units_, gates_);
    if (op_.cell == Cell::Lstm) return lstm(hidden, cell);
    if (op_.cell == Cell::Gru) return gru(hidden);
    add_recurrence(0, hidden);
    std::copy_n(activate(0, op_.candidate_activation), units_, hidden);
  }

 private:
  static const Real* data_or_null(const Tensor* tensor) { return tensor != nullptr ? tensor->data<Real>() : nullptr; }
  static Real clipped(Real value, float bound) { return bound > 0 ? Clamp{-bound, bound}.apply(value) : value; }

  Real* gate(int index) const { return gates_ + index * units_; }
  Real recurrence(int index, int64_t unit, const Real* state) const {
    return dot(weights_ + (index * units_ + unit) * units_, state, units_);
  }

  void add_recurrence(int index, const Real* state) {
    for (int64_t u = 0; u < units_; ++u) gate(index)[u] += recurrence(index, u, state);
  }

  void add_peephole(int index, int peephole, const Real* cell) {
    for (int64_t u = 0; peepholes_ != nullptr && u < units_; ++u)
      gate(index)[u] += peepholes_[peephole * units_ + u] * cell[u];
  }

  Real* activate(int index, const Unary& activation) {
    const std::span values(gate(index), units_);
    for (Real& value : values) value = clipped(value, op_.gate_clip);
    activation.apply(values);
    return values.data();
  }

  void lstm(Real* hidden, Real* cell) {
    for (int index = 0; index < 4; ++index) add_recurrence(index, hidden);
    add_peephole(0, 0, cell);
    add_peephole(1, 1, cell);
    const Real* input = activate(0, op_.gate_activation);
    const Real* forget = activate(1, op_.gate_activation);
    const Real* candidate = activate(2, op_.candidate_activation);
    for (int64_t u = 0; u < units_; ++u)
      hidden[u] = cell[u] = clipped(forget[u] * cell[u] + input[u] * candidate[u], op_.cell_clip);
    add_peephole(3, 2, cell);
    const Real* output = activate(3, op_.gate_activation);
    op_.state_activation.apply(std::span(hidden, units_));
    for (int64_t u = 0; u < units_; ++u) hidden[u] *= output[u];
  }

  void gru(Real* hidden) {
    add_recurrence(0, hidden);
    add_recurrence(1, hidden);
    const Real* update = activate(0, op_.gate_activation);
    Real* reset = activate(1, op_.gate_activation);
    const bool after = op_.reset_after_weights;
    for (int64_t u = 0; !after && u < units_; ++u) reset[u] *= hidden[u];
    for (int64_t u = 0; u < units_; ++u) {
      const Real sum = recurrence(2, u, after ? hidden : reset) + (candidate_bias_ != nullptr ? candidate_bias_[u] : 0);
      gate(2)[u] += after ? reset[u] * sum : sum;
    }
    const Real* candidate = activate(2, op_.candidate_activation);
    for (int64_t u = 0; u < units_; ++u) hidden[u] = (1 - update[u]) * candidate[u] + update[u] * hidden[u];
  }

  const Recurrent& op_;
  int64_t units_;
  const Real* weights_;
  const Real* candidate_bias_;
  const Real* peepholes_;
  Real* gates_;
};

int64_t sequence_length(const Operands& operands, int64_t sequence, int64_t steps) {
  if (operands.optional_input(kLengths) == nullptr) return steps;
  const int32_t length = operands.input(kLengths).data<int32_t>()[sequence];
  if (length < 0 || length > steps)
    fail(ErrorKind::Runtime, "a sequence of {} steps cannot have length {}", steps, length);
  return length;
}

template <typename Real>
void run_sequences(const Recurrent& op, const Operands& operands) {
  const Tensor& inputs = operands.input(kGateInputs);
  const int64_t batch = inputs.shape()[1];
  const int64_t units = operands.input(kHidden).shape().back();
  Real* states = operands.output(0).data<Real>();
  std::fill_n(states, operands.output(0).size(), 0);
  Stepper<Real> stepper(op, operands);
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    const auto initial = [&](size_t input, size_t output) {
      Real* state = operands.output(output).data<Real>() + sequence * units;
      std::copy_n(operands.input(input).data<Real>() + sequence * units, units, state);
      return state;
    };
    Real* hidden = initial(kHidden, 1);
    Real* cell = op.cell == Cell::Lstm ? initial(kCell, 2) : nullptr;
    const int64_t length = sequence_length(operands, sequence, inputs.shape()[0]);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t row = (op.reverse ? length - 1 - i : i) * batch + sequence;
      stepper.step(inputs.data<Real>() + row * inputs.shape()[2], hidden, cell);
      std::copy_n(hidden, units, states + row * units);
    }
  }
}

}  // namespace

void Recurrent::infer(Inference& inference) const {
  const TensorType& inputs = inference.input(kGateInputs);
  const int64_t gates = gate_count(cell);
  require_type(is_real(inputs.element), kName, inputs);
  require(inputs.rank() == 3 && inputs.shape[2] % gates == 0, "{} cannot be the inputs of {} gates", inputs, gates);
  const int64_t steps = inputs.shape[0];
  const int64_t batch = inputs.shape[1];
  const int64_t units = inputs.shape[2] / gates;
  const auto check = [&](Input index, std::string_view role, const Shape& shape) {
    const TensorType& type = inference.input(index);
    const DataType element = index == kLengths ? DataType::Int32 : inputs.element;
    require_shape(role, type, shape);
    require(type.element == element, "the {} should be {}, not {}", role, element, type.element);
  };
  check(kWeights, "recurrent weights", {gates * units, units});
  check(kHidden, "hidden state", {batch, units});
  if (cell == Cell::Lstm) check(kCell, "cell state", {batch, units});
  if (inference.has_input(kCandidateBias)) check(kCandidateBias, "recurrent bias", {units});
  if (inference.has_input(kPeepholes)) check(kPeepholes, "peepholes", {3, units});
  if (inference.has_input(kLengths)) check(kLengths, "sequence lengths", {batch});

  inference.add_output({steps, batch, units}, inputs);
  inference.add_output({batch, units}, inputs);
  if (cell == Cell::Lstm) inference.add_output({batch, units}, inputs);
  inference.scratch_bytes = gates * units * size_of(inputs.element);
  inference.multiply_adds = inputs.size() * units;
}

void Recurrent::trace(Tracing& tracing) const {
  const Extents state = tracing.shape(kHidden);
  const Extents inputs = tracing.shape(kGateInputs);
  tracing.add_output({inputs[0], inputs[1], state[1]});
  tracing.add_output(state);
  if (cell == Cell::Lstm) tracing.add_output(state);
}

void Recurrent::run(const Operands& operands) const {
  (operands.input(0).element() == DataType::Float32 ? run_sequences<float> : run_sequences<double>)(*this, operands);
}

}  // namespace edgewise
