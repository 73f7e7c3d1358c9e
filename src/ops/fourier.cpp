#include "ops/fourier.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "graph/tracing.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

/// std::complex multiplies through a library call, for the sake of infinities.
struct Complex {
  double real;
  double imaginary;

  static Complex at_angle(double radians) { return {std::cos(radians), std::sin(radians)}; }
  Complex conjugate() const { return {real, -imaginary}; }
  Complex operator+(Complex other) const { return {real + other.real, imaginary + other.imaginary}; }
  Complex operator-(Complex other) const { return {real - other.real, imaginary - other.imaginary}; }
  Complex operator*(Complex other) const {
    return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
  }
};

/// Forward transforms of one length. A power of two takes radix-2 butterflies. Any other length becomes a convolution
/// with a chirp (Bluestein's method), which is done with transforms of a larger power of two.
class Transform {
 public:
  static size_t workspace_bytes(size_t length) { return 4 * padded(length) * sizeof(Complex); }

  Transform(size_t length, std::byte* workspace)
      : length_(length),
        size_(padded(length)),
        values_(reinterpret_cast<Complex*>(workspace)),
        twiddles_(values_ + size_),
        chirp_(twiddles_ + size_),
        chirp_spectrum_(chirp_ + size_) {
    for (size_t i = 0; i < size_ / 2; ++i) twiddles_[i] = turn(2 * i, size_);
    if (size_ == length_) return;
    std::fill_n(chirp_spectrum_, size_, Complex{});
    for (size_t i = 0; i < length_; ++i) {
      chirp_[i] = turn(uint64_t{i} * i % (2 * uint64_t{length_}), length_);
      chirp_spectrum_[i] = chirp_spectrum_[(size_ - i) % size_] = chirp_[i].conjugate();
    }
    butterflies(chirp_spectrum_);
  }

  /// Holds the signal before `run`, and the spectrum after.
  Complex* values() const { return values_; }

  void run() const {
    if (size_ == length_) return butterflies(values_);
    for (size_t i = 0; i < size_; ++i) values_[i] = i < length_ ? values_[i] * chirp_[i] : Complex{};
    butterflies(values_);
    // The inverse transform is the forward one between two conjugations.
    for (size_t i = 0; i < size_; ++i) values_[i] = (values_[i] * chirp_spectrum_[i]).conjugate();
    butterflies(values_);
    const Complex scale{1 / static_cast<double>(size_), 0};
    for (size_t i = 0; i < length_; ++i) values_[i] = values_[i].conjugate() * chirp_[i] * scale;
  }

 private:
  static size_t padded(size_t length) { return std::has_single_bit(length) ? length : std::bit_ceil(2 * length); }
  /// exp(-i * pi * numerator / denominator)
  static Complex turn(uint64_t numerator, uint64_t denominator) {
    return Complex::at_angle(-std::numbers::pi * static_cast<double>(numerator) / static_cast<double>(denominator));
  }

  void butterflies(Complex* values) const {
    for (size_t i = 1, reversed = 0; i < size_; ++i) {
      size_t bit = size_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed ^= bit;
      if (i < reversed) std::swap(values[i], values[reversed]);
    }
    for (size_t half = 1; half < size_; half *= 2) {
      const size_t twiddle_step = size_ / (2 * half);
      for (Complex* group = values; group < values + size_; group += 2 * half) {
        for (size_t i = 0; i < half; ++i) {
          const Complex turned = group[half + i] * twiddles_[i * twiddle_step];
          group[half + i] = group[i] - turned;
          group[i] = group[i] + turned;
        }
      }
    }
  }

  size_t length_;
  size_t size_;
  Complex* values_;
  Complex* twiddles_;
  Complex* chirp_;
  Complex* chirp_spectrum_;
};

template <typename Real>
void transform_lanes(const Fourier& op, const Operands& operands) {
  const Tensor& input = operands.input(0);
  const int64_t parts = input.shape().back();
  const int64_t length = input.shape()[op.axis];
  const int64_t bins = operands.output().shape()[op.axis];
  const int64_t inner = product(input.shape(), op.axis + 1, input.rank() - 1);
  const double sign = op.inverse ? -1 : 1;
  const double scale = op.inverse ? 1 / static_cast<double>(length) : 1;
  const Transform transform(length, operands.scratch);
  for (int64_t lane = 0; lane < input.size() / (length * parts); ++lane) {
    const Real* in = input.data<Real>() + (lane / inner * length * inner + lane % inner) * parts;
    Real* out = operands.output().data<Real>() + (lane / inner * bins * inner + lane % inner) * 2;
    for (int64_t i = 0; i < length; ++i) {
      transform.values()[i] = {in[i * inner * parts], parts == 2 ? sign * in[i * inner * parts + 1] : 0};
    }
    transform.run();
    for (int64_t i = 0; i < bins; ++i) {
      out[i * inner * 2] = static_cast<Real>(scale * transform.values()[i].real);
      out[i * inner * 2 + 1] = static_cast<Real>(sign * scale * transform.values()[i].imaginary);
    }
  }
}

}  // namespace

void Fourier::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_type(is_real(input.element), kName, input);
  require(axis >= 0 && axis < input.rank() - 1 && input.shape[axis] > 0 &&
              (input.shape.back() == 1 || input.shape.back() == 2),
          "{} cannot be transformed along axis {}", input, axis);
  Shape shape = input.shape;
  inference.scratch_bytes = Transform::workspace_bytes(shape[axis]);
  if (one_sided) shape[axis] = shape[axis] / 2 + 1;
  shape.back() = 2;
  inference.add_output(std::move(shape), input);
}

void Fourier::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(0);
  if (one_sided) shape[axis] = shape[axis] / 2 + 1;
  shape.back() = 2;
  tracing.add_output(std::move(shape));
}

void Fourier::run(const Operands& operands) const {
  (operands.input(0).element() == DataType::Float32 ? transform_lanes<float> : transform_lanes<double>)(*this,
                                                                                                        operands);
}

}  // namespace edgewise
