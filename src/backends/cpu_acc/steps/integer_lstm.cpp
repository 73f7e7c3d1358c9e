#include "ops/integer_lstm.h"

#include <algorithm>
#include <utility>

#include "backends/cpu_acc/element_op.h"
#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/steps/steps.h"
#include "backends/cpu_acc/weight_facts.h"

namespace edgewise::cpu_acc {
namespace {

/// With no more, the recurrent sums fit 32 bits.
constexpr int64_t kMostIntegerUnits = 1 << 16;

/// Advances the whole batch a step at a time: one matrix product for all the gates, and then the cells.
class IntegerCells {
 public:
  IntegerCells(StepBuilder& builder, const Node& node)
      : kernels_(builder.kernels),
        steps_(builder.graph.shape(node.output())[0]),
        batch_(builder.graph.shape(node.output())[1]),
        units_(builder.graph.shape(node.output())[2]),
        weights_(builder.context, node.inputs[IntegerLstm::kRecurrentWeights],
                 choose_gemm(kernels_, builder.graph.tensors[node.inputs[IntegerLstm::kRecurrentWeights]], batch_),
                 std::array{PackedWeights::Segment{0, 0}}, units_),
        centre_(kernels_.widen(DataType::Int8, DataType::Int16)),
        centring_{.x = operand_of(builder.graph.type(node.output()))},
        input_sums_(builder.operand(node.inputs[IntegerLstm::kSums])),
        hidden_(builder.operand(node.inputs[IntegerLstm::kHiddenState])),
        cell_(builder.operand(node.inputs[IntegerLstm::kCellState])),
        centred_(builder.shared_scratch(batch_ * units_ * 2)),
        recurrent_sums_(builder.shared_scratch(batch_ * 4 * units_ * 4)) {
    const IntegerLstm& op = *node.op.as<IntegerLstm>();
    const float cell_scale = builder.graph.type(node.inputs[IntegerLstm::kCellState]).quantization.scale();
    call_ = {.units = units_,
             .coupled = op.coupled,
             .cell_integer_bits = IntegerLstm::integer_bits_of(cell_scale),
             .cell_range = IntegerLstm::clip_range(op.cell_clip, cell_scale, 16),
             .hidden_factor = fixed_factor_of(Rescale::of(op.hidden_factor)),
             .hidden_zero_point = op.hidden_zero_point};
    for (size_t gate = 0; gate < op.gates.size(); ++gate) {
      call_.input_factors[gate] = fixed_factor_of(Rescale::of(op.gates[gate].input_factor));
      call_.recurrent_factors[gate] = fixed_factor_of(Rescale::of(op.gates[gate].recurrent_factor));
    }
  }

  void operator()(const Worker& worker) const {
    const int64_t size = batch_ * units_;
    const auto* hidden = worker.input<int8_t>(hidden_);
    std::copy_n(worker.input<int16_t>(cell_), size, worker.output<int16_t>(2));
    IntegerCellsCall call = call_;
    for (int64_t time = 0; time < steps_; ++time) {
      apply_flat(centre_, centring_, hidden, worker.shared(centred_), size);
      weights_.multiply({.a = worker.shared(centred_),
                         .rows = batch_,
                         .row_stride = units_ * 2,
                         .c = worker.shared(recurrent_sums_),
                         .c_stride = 4 * units_},
                        {0, 4 * units_});
      for (int64_t first = 0; first < size; first += units_) {
        call.input_sums = worker.input<int32_t>(input_sums_) + 4 * (time * size + first);
        call.recurrent_sums = worker.shared<int32_t>(recurrent_sums_) + 4 * first;
        call.cell = worker.output<int16_t>(2) + first;
        call.hidden = worker.output<int8_t>() + time * size + first;
        kernels_.integer_lstm_cells(call);
      }
      hidden = worker.output<int8_t>() + time * size;
    }
    std::copy_n(hidden, size, worker.output<int8_t>(1));
  }

 private:
  const KernelTable& kernels_;
  int64_t steps_;
  int64_t batch_;
  int64_t units_;
  PackedWeights weights_;
  ElementKernel centre_;
  ElementParameters centring_;
  size_t input_sums_;
  size_t hidden_;
  size_t cell_;
  Slot centred_;
  Slot recurrent_sums_;
  IntegerCellsCall call_;
};

}  // namespace

Refusal check_integer_lstm(const Context& context, const Node& node) {
  const IntegerLstm& op = *node.op.as<IntegerLstm>();
  for (const size_t input : {IntegerLstm::kPeepholeWeights, IntegerLstm::kNormScales, IntegerLstm::kProjection}) {
    if (node.input(input) != kNoTensor) return "it has peepholes, a layer normalisation or a projection";
  }
  const TensorId weights = node.inputs[IntegerLstm::kRecurrentWeights];
  if (!context.graph.is_constant(weights)) return "the weights are not constant";
  if (context.graph.shape(weights).back() > kMostIntegerUnits) return "the sums could be too large";
  const auto is_negative = [](const IntegerLstm::Gate& gate) {
    return gate.input_factor < 0 || gate.recurrent_factor < 0;
  };
  const bool is_usual = op.hidden_factor >= 0 && std::ranges::none_of(op.gates, is_negative) &&
                        !has_zero_points(context.graph.type(weights)) && std::in_range<int8_t>(op.hidden_zero_point) &&
                        std::in_range<int8_t>(context.graph.type(node.output()).quantization.zero_point());
  return is_usual ? Refusal() : "a scale is negative, or a zero point is out of place";
}

Step make_integer_lstm_step(StepBuilder& builder, NodeId id) {
  IntegerCells cells(builder, builder.graph.nodes[id]);
  return builder.finish({id}, "integer lstm", std::move(cells));
}

}  // namespace edgewise::cpu_acc
