// Fourier transforms, on as many signals at a time as a vector has lanes. A power of two takes radix-2 butterflies. Any
// other length becomes a convolution with a chirp (Bluestein's method), which takes two longer transforms.

#include "ops/fourier.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "backends/cpu_acc/steps/steps.h"
#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

/// Each thread needs up to 16 vectors for every value of a signal.
constexpr int64_t kLongestTransform = 1 << 14;

/// Appends e^(i * angle) as a pair.
void append_phasor(std::vector<float>& pairs, double angle) {
  pairs.push_back(static_cast<float>(std::cos(angle)));
  pairs.push_back(static_cast<float>(std::sin(angle)));
}

/// Transforms of one length, without the inverse's division.
class Transform {
 public:
  Transform(const KernelTable& kernels, int64_t length, bool inverse)
      : kernels_(kernels), length_(length), size_(padded(length)), reversed_(size_), in_order_(length) {
    for (int64_t i = 1; i < size_; ++i) reversed_[i] = static_cast<int32_t>((reversed_[i / 2] + i % 2 * size_) / 2);
    std::iota(in_order_.begin(), in_order_.end(), 0);
    const double half_turn = inverse ? std::numbers::pi : -std::numbers::pi;
    for (int64_t i = 0; i < size_; i += 2) {
      append_phasor(twiddles_, half_turn * static_cast<double>(i) / static_cast<double>(size_));
    }
    if (size_ != length_) prepare_chirp(half_turn);
  }

  /// The floats that `run` works in.
  int64_t workspace() const { return (size_ == length_ ? 1 : 2) * floats(size_); }
  double cycles() const { return static_cast<double>(workspace()) * 2; }
  /// Where each value of a signal must be put.
  const std::vector<int32_t>& places() const { return size_ == length_ ? reversed_ : in_order_; }

  /// Leaves the spectrum in order.
  void run(float* values) const {
    if (size_ == length_) return kernels_.butterflies(values, size_, twiddles_.data());
    float* spare = values + floats(size_);
    std::fill_n(spare, floats(size_), 0.0F);
    kernels_.modulate(values, length_, chirp_.data(), reversed_.data(), spare);
    kernels_.butterflies(spare, size_, twiddles_.data());
    kernels_.modulate(spare, size_, chirp_spectrum_.data(), mirrored_.data(), values);
    kernels_.butterflies(values, size_, twiddles_.data());
    kernels_.modulate(values, length_, chirp_.data(), in_order_.data(), values);
  }

 private:
  static int64_t padded(uint64_t length) {
    return static_cast<int64_t>(std::has_single_bit(length) ? length : std::bit_ceil(2 * length));
  }
  int64_t floats(int64_t values) const { return values * 2 * kernels_.lanes; }

  void prepare_chirp(double half_turn) {
    std::vector<float> filter(floats(size_));
    for (int64_t i = 0; i < length_; ++i) {
      append_phasor(chirp_, half_turn * static_cast<double>(i * i % (2 * length_)) / static_cast<double>(length_));
      for (const int64_t at : {i, (size_ - i) % size_}) {
        filter[floats(reversed_[at])] = chirp_[2 * i];
        filter[floats(reversed_[at]) + kernels_.lanes] = -chirp_[2 * i + 1];
      }
    }
    kernels_.butterflies(filter.data(), size_, twiddles_.data());
    for (int64_t i = 0; i < 2 * size_; ++i) {
      chirp_spectrum_.push_back(filter[i * kernels_.lanes] / static_cast<float>(size_));
    }
    for (int64_t i = 0; i < size_; ++i) mirrored_.push_back(reversed_[(size_ - i) % size_]);
  }

  const KernelTable& kernels_;
  int64_t length_;
  int64_t size_;                   ///< Of the radix-2 transforms.
  std::vector<int32_t> reversed_;  ///< Each index with its bits in the opposite order.
  std::vector<int32_t> mirrored_;  ///< The same for the negated index, which turns a transform into its inverse.
  std::vector<int32_t> in_order_;
  std::vector<float> twiddles_;
  std::vector<float> chirp_;
  std::vector<float> chirp_spectrum_;
};

class FourierStep {
 public:
  FourierStep(StepBuilder& builder, const Node& node, const Fourier& op, const Shape& shape)
      : lanes_(builder.kernels.lanes),
        input_(builder.operand(node.inputs[0])),
        parts_(shape.back()),
        length_(shape[op.axis]),
        bins_(builder.graph.shape(node.output())[op.axis]),
        inner_(product(shape, op.axis + 1, static_cast<int>(shape.size()) - 1)),
        signals_(product(shape, 0, op.axis) * inner_),
        scale_(op.inverse ? 1 / static_cast<float>(length_) : 1),
        transform_(builder.kernels, length_, op.inverse),
        tasks_(builder.task_count(transform_.cycles() * static_cast<double>(divide_up(signals_, lanes_)),
                                  divide_up(signals_, lanes_))),
        values_(builder.own_scratch(transform_.workspace() * 4)) {}

  void operator()(const Worker& caller) const {
    caller.in_parallel(tasks_, [&](const Worker& worker, int64_t task) {
      const Range mine = part_of(signals_, tasks_, task, lanes_);
      for (int64_t first = mine.begin; first < mine.end; first += lanes_) {
        transform(worker, {first, std::min(first + lanes_, mine.end)});
      }
    });
  }

 private:
  /// Where a signal starts among the values of a tensor whose transformed axis has this length.
  int64_t start_of(int64_t signal, int64_t length) const { return signal / inner_ * length * inner_ + signal % inner_; }

  void transform(const Worker& worker, Range signals) const {
    const std::vector<int32_t>& places = transform_.places();
    auto* values = worker.own<float>(values_);
    std::fill_n(values, length_ * 2 * lanes_, 0.0F);
    for (int64_t lane = 0; lane < signals.size(); ++lane) {
      const float* in = worker.input<float>(input_) + start_of(signals.begin + lane, length_) * parts_;
      for (int64_t part = 0; part < parts_; ++part) {
        for (int64_t i = 0; i < length_; ++i)
          values[(places[i] * 2 + part) * lanes_ + lane] = in[i * inner_ * parts_ + part];
      }
    }
    transform_.run(values);
    for (int64_t lane = 0; lane < signals.size(); ++lane) {
      float* out = worker.output<float>() + start_of(signals.begin + lane, bins_) * 2;
      for (int64_t i = 0; i < bins_; ++i) {
        out[i * inner_ * 2] = scale_ * values[i * 2 * lanes_ + lane];
        out[i * inner_ * 2 + 1] = scale_ * values[(i * 2 + 1) * lanes_ + lane];
      }
    }
  }

  int64_t lanes_;
  size_t input_;
  int64_t parts_;  ///< Of an input value: 1 if it is real.
  int64_t length_;
  int64_t bins_;
  int64_t inner_;
  int64_t signals_;
  float scale_;
  Transform transform_;
  int64_t tasks_;
  Slot values_;
};

}  // namespace

Refusal check_fourier(const Context& context, const Node& node) {
  const TensorType& input = context.graph.type(node.inputs[0]);
  if (input.element != DataType::Float32) return fmt::format("the values are {}", input.element);
  const int64_t length = input.shape[node.op.as<Fourier>()->axis];
  return length <= kLongestTransform ? Refusal() : fmt::format("the length is over {}", kLongestTransform);
}

Step make_fourier_step(StepBuilder& builder, NodeId id) {
  const Node& node = builder.graph.nodes[id];
  FourierStep step(builder, node, *node.op.as<Fourier>(), builder.graph.shape(node.inputs[0]));
  return builder.finish({id}, "fourier", std::move(step));
}

}  // namespace edgewise::cpu_acc
