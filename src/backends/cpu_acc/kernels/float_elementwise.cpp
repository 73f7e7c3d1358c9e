#include "backends/cpu_acc/kernels/arithmetic.h"
#include "backends/cpu_acc/kernels/block.h"
#include "backends/cpu_acc/kernels/reduction.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

template <UnaryKind Kind>
EDGEWISE_INLINE F32 function(F32 x, float alpha, float beta) {
  if constexpr (Kind == UnaryKind::Abs) return abs(x);
  if constexpr (Kind == UnaryKind::Negate) return -x;
  if constexpr (Kind == UnaryKind::Floor) return floor(x);
  if constexpr (Kind == UnaryKind::Ceil) return -floor(-x);
  if constexpr (Kind == UnaryKind::Round) return round(x);
  if constexpr (Kind == UnaryKind::Reciprocal) return 1 / x;
  if constexpr (Kind == UnaryKind::Square) return x * x;
  if constexpr (Kind == UnaryKind::Sqrt) return sqrt(x);
  if constexpr (Kind == UnaryKind::Rsqrt) return 1 / sqrt(x);
  if constexpr (Kind == UnaryKind::Exp) return exp(x);
  if constexpr (Kind == UnaryKind::Log) return log(x);
  if constexpr (Kind == UnaryKind::Erf) return erf(x);
  if constexpr (Kind == UnaryKind::Atan) return atan(x);
  if constexpr (Kind == UnaryKind::Tanh) return tanh(x);
  if constexpr (Kind == UnaryKind::Clip) return clamp(x, alpha, beta);
  if constexpr (Kind == UnaryKind::LeakyRelu) return x < 0 ? x * alpha : x;
  if constexpr (Kind == UnaryKind::Elu) return x < 0 ? expm1_of_negative(x) * alpha : x;
  if constexpr (Kind == UnaryKind::HardSigmoid) return clamp(x * alpha + beta, 0, 1);
  if constexpr (Kind == UnaryKind::ScaledTanh) return tanh(x * beta) * alpha;
  if constexpr (Kind == UnaryKind::HardSwish) return x * clamp(x * (1.0F / 6) + 0.5F, 0, 1);
  if constexpr (Kind == UnaryKind::Sigmoid) return sigmoid(x);
  if constexpr (Kind == UnaryKind::Silu) return x * sigmoid(x);
  if constexpr (Kind == UnaryKind::Softplus) return softplus(x);
  if constexpr (Kind == UnaryKind::GeluTanh) return x * sigmoid(x * (x * x * 0.0713548163F + 1.59576912F));
  if constexpr (Kind == UnaryKind::Gelu) {
    const F32 tail = erfc_of_magnitude(x * 0.70710678F) * 0.5F;
    return x * (x < 0 ? tail : 1 - tail);
  }
}

template <UnaryKind Kind>
void unary(const Block& block, const ElementParameters& parameters) {
  map_block<float>(block, [alpha = parameters.alpha, beta = parameters.beta](const float* x, const float*)
                              EDGEWISE_INLINED { return function<Kind>(load<F32>(x), alpha, beta); });
}

/// Leaves the angles that are too large for the vector code to the C library.
template <bool Cosine>
__attribute__((noinline)) F32 sine_of_any_angle(F32 x) {
  F32 result = sine<Cosine>(x);
  for (int lane = 0; lane < kLanes; ++lane) {
    if (__builtin_fabsf(x[lane]) > kLargestAngle) {
      result[lane] = Cosine ? __builtin_cosf(x[lane]) : __builtin_sinf(x[lane]);
    }
  }
  return result;
}

template <bool Cosine>
void sines(const Block& block, const ElementParameters&) {
  bool all_are_small = true;
  for (int64_t row = 0; row < block.rows; ++row) {
    const float* x = static_cast<const float*>(block.x.data) + row * block.x.stride;
    const auto magnitudes = [x](int64_t i) EDGEWISE_INLINED { return abs(load<F32>(x + i)); };
    all_are_small &= Reduction<ReduceKind::Max, F32>::along(block.columns, magnitudes) <= kLargestAngle;
  }
  map_block<float>(block, [all_are_small](const float* x, const float*) EDGEWISE_INLINED {
    return all_are_small ? sine<Cosine>(load<F32>(x)) : sine_of_any_angle<Cosine>(load<F32>(x));
  });
}

ElementKernel find_unary(UnaryKind kind) {
  using enum UnaryKind;
  if (kind == Sin) return sines<false>;
  if (kind == Cos) return sines<true>;
  return find_among<Abs, Negate, Floor, Ceil, Round, Reciprocal, Square, Sqrt, Rsqrt, Exp, Log, Erf, Atan, Tanh, Clip,
                    LeakyRelu, Elu, HardSigmoid, ScaledTanh, HardSwish, Sigmoid, Silu, Softplus, Gelu, GeluTanh>(
      kind, []<UnaryKind Kind> { return unary<Kind>; });
}

template <BinaryKind Kind, bool YPerRow, bool Swapped>
void binary(const Block& block, const ElementParameters& parameters) {
  map_block<float, float, YPerRow>(block, [bounds = parameters.clamp](const float* x, const float* y) EDGEWISE_INLINED {
    const F32 a = load<F32>(x);
    const F32 b = YPerRow ? splat<F32>(*y) : load<F32>(y);
    return clamp(Swapped ? arithmetic<Kind>(b, a) : arithmetic<Kind>(a, b), bounds.min, bounds.max);
  });
}

ElementKernel find_binary(BinaryKind kind, bool y_per_row, bool swapped) {
  using enum BinaryKind;
  return find_among<Add, Sub, Mul, Div, Min, Max, SquaredDifference, PRelu>(kind, [&]<BinaryKind Kind> {
    constexpr bool kOrderMatters = Kind == BinaryKind::Sub || Kind == BinaryKind::Div || Kind == BinaryKind::PRelu;
    if (swapped) return y_per_row ? binary<Kind, true, kOrderMatters> : binary<Kind, false, kOrderMatters>;
    return y_per_row ? binary<Kind, true, false> : binary<Kind, false, false>;
  });
}

}  // namespace

void add_float_elementwise(KernelTable& table) {
  table.unary = find_unary;
  table.binary = find_binary;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
