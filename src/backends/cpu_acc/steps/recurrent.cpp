#include "ops/recurrent.h"

#include <algorithm>

#include "backends/cpu_acc/element_op.h"
#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/steps/steps.h"

namespace edgewise::cpu_acc {
namespace {

enum Input : size_t { kGateInputs, kWeights, kHidden, kCell, kCandidateBias, kPeepholes, kLengths };

/// Advances the whole batch a step at a time. Each gate is a [batch, units] matrix in scratch.
class Cells {
 public:
  Cells(StepBuilder& builder, const Node& node)
      : op_(*node.op.as<Recurrent>()),
        kernels_(builder.kernels),
        steps_(builder.graph.shape(node.output())[0]),
        batch_(builder.graph.shape(node.output())[1]),
        units_(builder.graph.shape(node.output())[2]),
        gates_(builder.graph.shape(node.inputs[kWeights])[0] / units_),
        weights_(builder.context, node.inputs[kWeights], builder.kernels.gemm.of(DataType::Float32),
                 std::array{PackedWeights::Segment{0, 0}}, units_, gates_),
        scratch_(builder.shared_scratch(gates_ * batch_ * units_ * 4)) {
    for (const Input input : {kGateInputs, kHidden, kCell, kCandidateBias}) {
      if (node.input(input) != kNoTensor) operands_[input] = builder.operand(node.input(input));
    }
  }

  void operator()(const Worker& worker) const {
    const int64_t size = batch_ * units_;
    const float* hidden = worker.input<float>(*operands_[kHidden]);
    if (op_.cell == Cell::Lstm) std::copy_n(worker.input<float>(*operands_[kCell]), size, worker.output<float>(2));
    for (int64_t i = 0; i < steps_; ++i) {
      const int64_t time = op_.reverse ? steps_ - 1 - i : i;
      const float* inputs = worker.input<float>(*operands_[kGateInputs]) + time * gates_ * size;
      float* next = worker.output<float>() + time * size;
      if (op_.cell == Cell::Lstm) lstm(worker, inputs, hidden, next);
      if (op_.cell == Cell::Gru) gru(worker, inputs, hidden, next);
      if (op_.cell == Cell::Plain) activate(op_.candidate_activation, gate_sums(worker, 0, inputs, hidden), next);
      hidden = next;
    }
    std::copy_n(hidden, size, worker.output<float>(1));
  }

 private:
  float* recurrence(const Worker& worker, int gate, const float* state, const float* bias = nullptr) const {
    float* sums = worker.shared<float>(scratch_) + gate * batch_ * units_;
    weights_.multiply({.a = reinterpret_cast<const std::byte*>(state),
                       .rows = batch_,
                       .row_stride = units_ * 4,
                       .c = reinterpret_cast<std::byte*>(sums),
                       .c_stride = units_,
                       .finish = {bias}},
                      {0, units_}, gate);
    return sums;
  }
  float* add_inputs(float* sums, int gate, const float* inputs) const {
    kernels_.binary(BinaryKind::Add, false, false)({.x = {sums, units_},
                                                    .y = {inputs + gate * units_, gates_ * units_},
                                                    .out = {sums, units_},
                                                    .rows = batch_,
                                                    .columns = units_},
                                                   {});
    return sums;
  }
  float* gate_sums(const Worker& worker, int gate, const float* inputs, const float* state) const {
    return add_inputs(recurrence(worker, gate, state), gate, inputs);
  }
  float* activate(const Unary& function, const float* x, float* out) const {
    apply_flat(kernels_.unary(function.kind), {.alpha = function.alpha, .beta = function.beta}, x, out,
               batch_ * units_);
    return out;
  }
  float* activate(const Unary& function, float* x) const { return activate(function, x, x); }
  float* combine(BinaryKind kind, const float* a, const float* b, float* out, Clamp clamp = {}) const {
    kernels_.binary(kind, false, false)({.x = {a}, .y = {b}, .out = {out}, .columns = batch_ * units_},
                                        {.clamp = clamp});
    return out;
  }

  void lstm(const Worker& worker, const float* inputs, const float* hidden, float* next) const {
    float* input = activate(op_.gate_activation, gate_sums(worker, 0, inputs, hidden));
    const float* forget = activate(op_.gate_activation, gate_sums(worker, 1, inputs, hidden));
    const float* candidate = activate(op_.candidate_activation, gate_sums(worker, 2, inputs, hidden));
    const float* output = activate(op_.gate_activation, gate_sums(worker, 3, inputs, hidden));
    auto* cell = worker.output<float>(2);
    combine(BinaryKind::Add, combine(BinaryKind::Mul, cell, forget, cell),
            combine(BinaryKind::Mul, input, candidate, input), cell,
            op_.cell_clip > 0 ? Clamp{-op_.cell_clip, op_.cell_clip} : Clamp{});
    combine(BinaryKind::Mul, activate(op_.state_activation, cell, next), output, next);
  }

  void gru(const Worker& worker, const float* inputs, const float* hidden, float* next) const {
    const float* update = activate(op_.gate_activation, gate_sums(worker, 0, inputs, hidden));
    float* reset = activate(op_.gate_activation, gate_sums(worker, 1, inputs, hidden));
    const float* bias = operands_[kCandidateBias] ? worker.input<float>(*operands_[kCandidateBias]) : nullptr;
    const float* state = op_.reset_after_weights ? hidden : combine(BinaryKind::Mul, reset, hidden, reset);
    float* candidate = recurrence(worker, 2, state, bias);
    if (op_.reset_after_weights) combine(BinaryKind::Mul, candidate, reset, candidate);
    activate(op_.candidate_activation, add_inputs(candidate, 2, inputs));
    combine(BinaryKind::Mul, combine(BinaryKind::Sub, hidden, candidate, next), update, next);
    combine(BinaryKind::Add, next, candidate, next);
  }

  const Recurrent& op_;
  const KernelTable& kernels_;
  int64_t steps_;
  int64_t batch_;
  int64_t units_;
  int64_t gates_;
  PackedWeights weights_;
  Slot scratch_;
  std::array<std::optional<size_t>, kCandidateBias + 1> operands_;
};

bool has_short_sequences(const Graph& graph, const Node& node) {
  const TensorId lengths = node.input(kLengths);
  if (!graph.is_constant(lengths)) return lengths != kNoTensor;
  const ConstantValues values(graph.tensors[lengths]);
  return std::ranges::any_of(values->values<int32_t>(),
                             [&](int32_t length) { return length != graph.shape(node.output())[0]; });
}

}  // namespace

Refusal check_recurrent(const Context& context, const Node& node) {
  const Recurrent& op = *node.op.as<Recurrent>();
  const DataType element = context.graph.type(node.output()).element;
  if (element != DataType::Float32) return fmt::format("the values are {}", element);
  if (!context.graph.is_constant(node.inputs[kWeights])) return "the weights are not constant";
  if (node.input(kPeepholes) != kNoTensor || op.gate_clip > 0) return "it has peepholes or clipped gates";
  if (has_short_sequences(context.graph, node)) return "the sequences may differ in length";
  for (const Unary& function : {op.gate_activation, op.candidate_activation, op.state_activation}) {
    if (context.kernels.unary(function.kind) == nullptr)
      return fmt::format("there is no kernel for {}", function.name());
  }
  return std::nullopt;
}

Step make_recurrent_step(StepBuilder& builder, NodeId id) {
  Cells cells(builder, builder.graph.nodes[id]);
  return builder.finish({id}, "recurrent", std::move(cells));
}

}  // namespace edgewise::cpu_acc
