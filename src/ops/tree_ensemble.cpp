#include "ops/tree_ensemble.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/tracing.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

/// So many rows go through one tree while it is in the cache.
constexpr int64_t kRowsPerPass = 256;
/// Each step of a walk waits for the one before, so several are made side by side.
constexpr size_t kWalks = 8;

/// Walks of any rows through any trees, made together once there are enough of them.
template <typename Real>
class Walks {
 public:
  Walks(const Forest& forest, ReduceKind combination) : forest_(forest), combination_(combination) {}

  void add(int32_t root, const Real* row, double* totals) {
    places_[count_] = root;
    rows_[count_] = row;
    totals_[count_] = totals;
    if (++count_ == kWalks) finish();
  }

  void finish() {
    if (count_ == 0) return;
    std::fill(places_.begin() + count_, places_.end(), places_[0]);
    std::fill(rows_.begin() + count_, rows_.end(), rows_[0]);
    descend();
    for (size_t i = 0; i < count_; ++i) {
      for (const Forest::Vote& vote : forest_.votes_of(places_[i])) cast(vote.weight, totals_[i][vote.target]);
    }
    count_ = 0;
  }

 private:
  void descend() {
    const Forest::Node* nodes = forest_.nodes();
    std::array<int32_t, kWalks> places = places_;
    for (int32_t moved = 1; moved != 0;) {
      moved = 0;
#pragma GCC unroll 8
      for (size_t i = 0; i < kWalks; ++i) {
        const Forest::Node& node = nodes[places[i]];
        const double value = rows_[i][node.feature];
        const int inside = static_cast<int>(value >= node.low) & static_cast<int>(value <= node.high);
        const int32_t next = node.next[inside + Forest::Node::Missing * static_cast<int>(std::isnan(value))];
        moved |= next ^ places[i];
        places[i] = next;
      }
    }
    places_ = places;
  }

  void cast(double weight, double& total) const {
    if (adds_up(combination_)) {
      total += weight;
    } else {
      total = combination_ == ReduceKind::Min ? std::fmin(total, weight) : std::fmax(total, weight);
    }
  }

  const Forest& forest_;
  ReduceKind combination_;
  size_t count_ = 0;
  std::array<int32_t, kWalks> places_{};
  std::array<const Real*, kWalks> rows_{};
  std::array<double*, kWalks> totals_{};
};

template <typename Real>
void run_trees(const TreeEnsemble& op, const Operands& operands) {
  const Tensor& input = operands.input(0);
  const int64_t width = input.shape()[1];
  const int64_t targets = op.forest->targets();
  const std::span<const int32_t> roots = op.forest->roots();
  const bool adds = adds_up(op.combination);
  const double divisor = op.combination == ReduceKind::Mean && !roots.empty() ? static_cast<double>(roots.size()) : 1;
  auto* totals = reinterpret_cast<double*>(operands.scratch);
  Walks<Real> walks(*op.forest, op.combination);
  for (int64_t first = 0; first < input.shape()[0]; first += kRowsPerPass) {
    const int64_t rows = std::min(kRowsPerPass, input.shape()[0] - first);
    std::fill_n(totals, rows * targets, adds ? 0 : std::numeric_limits<double>::quiet_NaN());
    const Real* features = input.data<Real>() + first * width;
    for (const int32_t root : roots) {
      for (int64_t row = 0; row < rows; ++row) walks.add(root, features + row * width, totals + row * targets);
    }
    walks.finish();
    std::transform(totals, totals + rows * targets, operands.output().data<Real>() + first * targets,
                   [&](double total) { return static_cast<Real>(!adds && std::isnan(total) ? 0 : total / divisor); });
  }
}

}  // namespace

void TreeEnsemble::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_type(is_real(input.element), kName, input);
  require(input.rank() == 2 && input.shape[1] >= forest->features(), "the trees read rows of {} features, not {}",
          forest->features(), input);
  inference.add_output({input.shape[0], forest->targets()}, input);
  inference.scratch_bytes = std::min(input.shape[0], kRowsPerPass) * forest->targets() * sizeof(double);
}

void TreeEnsemble::trace(Tracing& tracing) const { tracing.add_output({tracing.shape(0)[0], forest->targets()}); }

void TreeEnsemble::run(const Operands& operands) const {
  if (operands.input(0).element() == DataType::Float64) return run_trees<double>(*this, operands);
  run_trees<float>(*this, operands);
}

}  // namespace edgewise
