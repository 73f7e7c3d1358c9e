#include "ops/support_vectors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/tracing.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

template <typename Real>
void sum_squared_differences(const Tensor& rows, const Tensor& columns, Tensor& output) {
  constexpr int64_t kBlock = 32;
  const int64_t features = rows.shape()[1];
  const int64_t count = columns.shape()[1];
  // With a constant width, the sums stay in vector registers.
  const auto block = [&](int64_t start, auto width) {
    const int64_t length = width;
    for (int64_t row = 0; row < rows.shape()[0]; ++row) {
      Real sums[kBlock] = {};
      for (int64_t feature = 0; feature < features; ++feature) {
        const Real value = rows.data<Real>()[row * features + feature];
        const Real* others = columns.data<Real>() + feature * count + start;
#pragma GCC unroll 32
        for (int64_t i = 0; i < length; ++i) sums[i] += (value - others[i]) * (value - others[i]);
      }
      std::copy_n(sums, length, output.data<Real>() + row * count + start);
    }
  };
  int64_t start = 0;
  for (; start + kBlock <= count; start += kBlock) block(start, std::integral_constant<int64_t, kBlock>{});
  block(start, count - start);
}

/// The matrix Q of the paper: the probabilities minimise p' Q p.
void fill_coupling_matrix(const float* pairs, int64_t classes, double* matrix) {
  std::fill_n(matrix, classes * classes, 0);
  for (int64_t i = 0; i < classes; ++i) {
    for (int64_t j = i + 1; j < classes; ++j) {
      const double first = *pairs++;
      const double second = 1 - first;
      matrix[i * classes + i] += second * second;
      matrix[j * classes + j] += first * first;
      matrix[i * classes + j] = -first * second;
      matrix[j * classes + i] = -first * second;
    }
  }
}

/// Improves one probability at a time. `slopes` is working memory, for Q p.
void couple(const double* matrix, std::span<double> probabilities, std::span<double> slopes) {
  constexpr int kMostSweeps = 100;
  const size_t classes = probabilities.size();
  const double tolerance = 0.005 / static_cast<double>(classes);
  const auto dot = [&](const double* row) {
    return std::inner_product(row, row + classes, probabilities.begin(), 0.0);
  };
  std::ranges::fill(probabilities, 1 / static_cast<double>(classes));
  for (size_t i = 0; i < classes; ++i) slopes[i] = dot(matrix + i * classes);
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    const double level = dot(slopes.data());
    if (std::ranges::all_of(slopes, [&](double slope) { return std::abs(slope - level) < tolerance; })) return;
    for (size_t i = 0; i < classes; ++i) {
      const double* row = matrix + i * classes;
      const double step = (dot(slopes.data()) - slopes[i]) / row[i];
      const double normaliser = 1 / (1 + step);
      probabilities[i] += step;
      for (size_t j = 0; j < classes; ++j) {
        probabilities[j] *= normaliser;
        slopes[j] = (slopes[j] + step * row[j]) * normaliser;
      }
    }
  }
}

}  // namespace

void SquaredDistances::infer(Inference& inference) const {
  const TensorType& rows = inference.input(0);
  const TensorType& columns = inference.input(1);
  require_type(is_real(rows.element) && columns.element == rows.element, kName, rows);
  require(rows.rank() == 2 && columns.rank() == 2 && rows.shape[1] == columns.shape[0],
          "the rows of {} cannot be compared with the columns of {}", rows, columns);
  inference.add_output({rows.shape[0], columns.shape[1]}, rows);
  inference.multiply_adds = rows.size() * columns.shape[1];
}

void SquaredDistances::trace(Tracing& tracing) const { tracing.add_output({tracing.shape(0)[0], tracing.shape(1)[1]}); }

void SquaredDistances::run(const Operands& operands) const {
  const bool is_double = operands.output().element() == DataType::Float64;
  const auto sum = is_double ? sum_squared_differences<double> : sum_squared_differences<float>;
  sum(operands.input(0), operands.input(1), operands.output());
}

void PairwiseCoupling::infer(Inference& inference) const {
  const TensorType& pairs = inference.input(0);
  require_type(pairs.element == DataType::Float32, kName, pairs);
  require(pairs.rank() == 2 && pairs.shape[1] == classes * (classes - 1) / 2, "{} holds no pairs of {} classes", pairs,
          classes);
  inference.add_output({pairs.shape[0], classes}, pairs);
  inference.scratch_bytes = (classes + 2) * classes * sizeof(double);
}

void PairwiseCoupling::trace(Tracing& tracing) const { tracing.add_output({tracing.shape(0)[0], classes}); }

void PairwiseCoupling::run(const Operands& operands) const {
  const Tensor& pairs = operands.input(0);
  auto* matrix = reinterpret_cast<double*>(operands.scratch);
  const std::span probabilities(matrix + classes * classes, classes);
  const std::span slopes(probabilities.data() + classes, classes);
  for (int64_t row = 0; row < pairs.shape()[0]; ++row) {
    fill_coupling_matrix(pairs.data<float>() + row * pairs.shape()[1], classes, matrix);
    couple(matrix, probabilities, slopes);
    std::ranges::transform(probabilities, operands.output().data<float>() + row * classes,
                           [](double probability) { return static_cast<float>(probability); });
  }
}

}  // namespace edgewise
