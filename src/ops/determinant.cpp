#include "ops/determinant.h"

#include <cmath>

#include "ops/checks.h"

namespace edgewise {
namespace {

/// Gaussian elimination with partial pivoting, which overwrites the matrix.
double determinant_of(double* matrix, int64_t size) {
  const auto row = [&](int64_t index) { return matrix + index * size; };
  double result = 1;
  for (int64_t k = 0; k < size; ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < size; ++i) pivot = std::abs(row(i)[k]) > std::abs(row(pivot)[k]) ? i : pivot;
    if (row(pivot)[k] == 0) return 0;
    if (pivot != k) std::swap_ranges(row(k), row(k + 1), row(pivot));
    result *= pivot != k ? -row(k)[k] : row(k)[k];
    for (int64_t i = k + 1; i < size; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (int64_t j = k; j < size; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return result;
}

}  // namespace

void Determinant::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_type(is_real(input.element), kName, input);
  require(input.rank() >= 2 && input.shape.back() == input.shape[input.rank() - 2], "{} holds no square matrices",
          input);
  inference.add_output(Shape(input.shape.begin(), input.shape.end() - 2), input);
  inference.scratch_bytes = input.shape.back() * input.shape.back() * sizeof(double);
}

void Determinant::run(const Operands& operands) const {
  const Tensor& input = operands.input(0);
  const int64_t size = input.shape().back();
  auto* matrix = reinterpret_cast<double*>(operands.scratch);
  for (int64_t index = 0; index < operands.output().size(); ++index) {
    for (int64_t i = 0; i < size * size; ++i) matrix[i] = number_at(input, index * size * size + i);
    store_number(operands.output(), index, determinant_of(matrix, size));
  }
}

}  // namespace edgewise
