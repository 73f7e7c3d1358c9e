// Fourier transforms of a power of two, on as many signals at a time as a vector has lanes.

#include "ops/fourier.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "backends/cpu_acc/steps/steps.h"
#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

/// Each thread needs two vectors for every value of a signal.
constexpr int64_t kLongestTransform = 1 << 14;

class FourierStep {
 public:
  FourierStep(StepBuilder& builder, const Node& node, const Fourier& op, const Shape& shape)
      : kernels_(builder.kernels),
        input_(builder.operand(node.inputs[0])),
        parts_(shape.back()),
        length_(shape[op.axis]),
        bins_(builder.graph.shape(node.output())[op.axis]),
        inner_(product(shape, op.axis + 1, static_cast<int>(shape.size()) - 1)),
        signals_(product(shape, 0, op.axis) * inner_),
        scale_(op.inverse ? 1 / static_cast<float>(length_) : 1),
        tasks_(builder.task_count(static_cast<double>(signals_ * length_) * 4, divide_up(signals_, kernels_.lanes))),
        values_(builder.own_scratch(length_ * 2 * kernels_.lanes * 4)),
        reversed_(length_) {
    for (int64_t i = 1; i < length_; ++i) reversed_[i] = static_cast<int32_t>((reversed_[i / 2] + i % 2 * length_) / 2);
    const double turn = (op.inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length_);
    for (int64_t i = 0; i < length_ / 2; ++i) {
      twiddles_.push_back(static_cast<float>(std::cos(turn * static_cast<double>(i))));
      twiddles_.push_back(static_cast<float>(std::sin(turn * static_cast<double>(i))));
    }
  }

  void operator()(const Worker& caller) const {
    caller.in_parallel(tasks_, [&](const Worker& worker, int64_t task) {
      const Range mine = part_of(signals_, tasks_, task, kernels_.lanes);
      for (int64_t first = mine.begin; first < mine.end; first += kernels_.lanes) {
        transform(worker, {first, std::min(first + kernels_.lanes, mine.end)});
      }
    });
  }

 private:
  /// Where a signal starts among the values of a tensor whose transformed axis has this length.
  int64_t start_of(int64_t signal, int64_t length) const { return signal / inner_ * length * inner_ + signal % inner_; }

  void transform(const Worker& worker, Range signals) const {
    const int64_t lanes = kernels_.lanes;
    auto* values = worker.own<float>(values_);
    std::fill_n(values, length_ * 2 * lanes, 0.0F);
    for (int64_t lane = 0; lane < signals.size(); ++lane) {
      const float* in = worker.input<float>(input_) + start_of(signals.begin + lane, length_) * parts_;
      for (int64_t part = 0; part < parts_; ++part) {
        for (int64_t i = 0; i < length_; ++i)
          values[(reversed_[i] * 2 + part) * lanes + lane] = in[i * inner_ * parts_ + part];
      }
    }
    kernels_.butterflies(values, length_, twiddles_.data());
    for (int64_t lane = 0; lane < signals.size(); ++lane) {
      float* out = worker.output<float>() + start_of(signals.begin + lane, bins_) * 2;
      for (int64_t i = 0; i < bins_; ++i) {
        out[i * inner_ * 2] = scale_ * values[i * 2 * lanes + lane];
        out[i * inner_ * 2 + 1] = scale_ * values[(i * 2 + 1) * lanes + lane];
      }
    }
  }

  const KernelTable& kernels_;
  size_t input_;
  int64_t parts_;  ///< Of an input value: 1 if it is real.
  int64_t length_;
  int64_t bins_;
  int64_t inner_;
  int64_t signals_;
  float scale_;
  int64_t tasks_;
  Slot values_;
  std::vector<int32_t> reversed_;  ///< Each index with its bits in the opposite order.
  std::vector<float> twiddles_;
};

}  // namespace

Refusal check_fourier(const Context& context, const Node& node) {
  const TensorType& input = context.graph.type(node.inputs[0]);
  if (input.element != DataType::Float32) return fmt::format("the values are {}", input.element);
  const int64_t length = input.shape[node.op.as<Fourier>()->axis];
  if (std::has_single_bit(static_cast<uint64_t>(length)) && length <= kLongestTransform) return std::nullopt;
  return fmt::format("the length is not a power of two up to {}", kLongestTransform);
}

Step make_fourier_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  FourierStep step(builder, node, *node.op.as<Fourier>(), builder.graph.shape(node.inputs[0]));
  return builder.finish({id}, "fourier", std::move(step));
}

}  // namespace edgewise::cpu_acc
