#include "ops/binary.h"

#include <cmath>
#include <cstring>

#include "base/function_ref.h"
#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/quantized_binary.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

using enum BinaryKind;

constexpr std::string_view kNames[] = {
    "Add",      "Sub",      "Mul",  "Div",       "FloorDiv",          "FloorMod",
    "TruncMod", "Pow",      "Min",  "Max",       "SquaredDifference", "Atan2",
    "PRelu",    "And",      "Or",   "Xor",       "ShiftLeft",         "ShiftRight",
    "Equal",    "NotEqual", "Less", "LessEqual", "Greater",           "GreaterEqual"};
static_assert(std::size(kNames) == static_cast<size_t>(GreaterEqual) + 1);

template <typename T>
bool is_negative(T value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

template <typename T>
T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) fail(ErrorKind::Runtime, "an integer is divided by zero");
    if (is_negative(b) && b + 1 == 0) return static_cast<T>(0 - static_cast<uint64_t>(a));
  }
  return a / b;
}

template <typename T>
T truncated_remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(a - static_cast<uint64_t>(quotient(a, b)) * b);
  } else {
    return std::fmod(a, b);
  }
}

/// Whether flooring a quotient differs from truncating it.
template <typename T>
bool floors_lower(T remainder, T divisor) {
  return remainder != 0 && is_negative(remainder) != is_negative(divisor);
}

template <typename T>
T floored_quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return quotient(a, b) - (floors_lower(truncated_remainder(a, b), b) ? 1 : 0);
  } else {
    return std::floor(a / b);
  }
}

template <typename T>
T floored_remainder(T a, T b) {
  const T remainder = truncated_remainder(a, b);
  return floors_lower(remainder, b) ? remainder + b : remainder;
}

template <typename T>
T power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    if (is_negative(exponent)) return exponent % 2 == 0 && quotient<T>(1, base) != 0 ? 1 : quotient<T>(1, base);
    uint64_t result = 1;
    for (uint64_t square = base; exponent != 0; exponent /= 2, square *= square)
      result *= exponent % 2 != 0 ? square : 1;
    return static_cast<T>(result);
  } else {
    return std::pow(base, exponent);
  }
}

/// Computes `count` results. The steps are 0 or 1, and always 1 unless T is float.
template <typename T>
using RowKernel = void (*)(const T* a, int64_t a_step, const T* b, int64_t b_step, T* results, int64_t count);

template <typename T, typename Function>
RowKernel<T> row_kernel(Function /*function*/) {
  return [](const T* a, int64_t a_step, const T* b, int64_t b_step, T* __restrict results, int64_t count) {
    const Function function;
    if (std::is_same_v<T, float> && b_step == 0) {
      for (int64_t i = 0; i < count; ++i) results[i] = static_cast<T>(function(a[i], *b));
    } else if (std::is_same_v<T, float> && a_step == 0) {
      for (int64_t i = 0; i < count; ++i) results[i] = static_cast<T>(function(*a, b[i]));
    } else {
      for (int64_t i = 0; i < count; ++i) results[i] = static_cast<T>(function(a[i], b[i]));
    }
  };
}

template <typename T>
RowKernel<T> bitwise_kernel(BinaryKind kind) {
  // clang-format off
  switch (kind) {
    case And: return row_kernel<T>([](T a, T b) { return a & b; });
    case Or: return row_kernel<T>([](T a, T b) { return a | b; });
    case Xor: return row_kernel<T>([](T a, T b) { return a ^ b; });
    case ShiftLeft: return row_kernel<T>([](uint64_t a, uint64_t b) { return b < 64 ? a << b : 0; });
    default: return row_kernel<T>([](T a, T b) { return b > 63 ? a >> 63 >> 1 : is_negative(b) ? a : a >> b; });
  }
  // clang-format on
}

template <typename T>
RowKernel<T> kernel_for(BinaryKind kind) {
  using W = Wrapping<T>;
  // clang-format off
  switch (kind) {
    case Add: return row_kernel<T>([](W a, W b) { return a + b; });
    case Sub: return row_kernel<T>([](W a, W b) { return a - b; });
    case Mul: return row_kernel<T>([](W a, W b) { return a * b; });
    case Div: return row_kernel<T>([](T a, T b) { return quotient(a, b); });
    case FloorDiv: return row_kernel<T>([](T a, T b) { return floored_quotient(a, b); });
    case FloorMod: return row_kernel<T>([](T a, T b) { return floored_remainder(a, b); });
    case TruncMod: return row_kernel<T>([](T a, T b) { return truncated_remainder(a, b); });
    case Pow: return row_kernel<T>([](T a, T b) { return power(a, b); });
    case Min: return row_kernel<T>([](T a, T b) { return smaller_of(a, b); });
    case Max: return row_kernel<T>([](T a, T b) { return larger_of(a, b); });
    case SquaredDifference: return row_kernel<T>([](W a, W b) { return (a - b) * (a - b); });
    case PRelu: return row_kernel<T>([](W a, W b) { return is_negative(static_cast<T>(a)) ? a * b : a; });
    case Equal: return row_kernel<T>([](T a, T b) { return a == b; });
    case NotEqual: return row_kernel<T>([](T a, T b) { return a != b; });
    case Less: return row_kernel<T>([](T a, T b) { return a < b; });
    case LessEqual: return row_kernel<T>([](T a, T b) { return a <= b; });
    case Greater: return row_kernel<T>([](T a, T b) { return a > b; });
    case GreaterEqual: return row_kernel<T>([](T a, T b) { return a >= b; });
    default: break;
  }
  // clang-format on
  if constexpr (std::is_integral_v<T>) {
    return bitwise_kernel<T>(kind);
  } else {
    return row_kernel<T>([](T a, T b) { return std::atan2(a, b); });
  }
}

/// Over the inputs, and then the output.
StridedWalk broadcast_walk(const Operands& operands) {
  const Shape& shape = operands.output().shape();
  const auto strides = [&](size_t i) {
    return i < operands.inputs.size() ? broadcast_strides(operands.input(i).shape(), operands.output().rank())
                                      : strides_of(shape);
  };
  return {shape, {strides(0), strides(1), strides(2), strides(3)}};
}

/// Calls `compute(a, b, results, count)` on widened chunks.
template <typename Wide>
void run_widened(const Operands& operands, Rounding rounding, FunctionRef<void(Wide*, Wide*, Wide*, int64_t)> compute) {
  const StridedWalk walk = broadcast_walk(operands);
  walk.for_each_row([&](const StridedWalk::Offsets& at) {
    for_each_chunk(walk.row.length, [&](int64_t start, int64_t count) {
      Wide values[3][kChunk];
      for (size_t i = 0; i < 2; ++i) {
        load_values(operands.input(i), {at[i] + start * walk.row.steps[i], count, walk.row.steps[i]}, values[i]);
      }
      compute(values[0], values[1], values[2], count);
      save_values(operands.output(), {at[2] + start, count}, values[2], rounding);
    });
  });
}

template <typename Wide>
void clamp_all(Wide* values, int64_t count, Clamp clamp) {
  if (clamp.is_open()) return;
  for (int64_t i = 0; i < count; ++i) values[i] = clamped(values[i], clamp);
}

void run_float32(const Binary& op, const Operands& operands) {
  const RowKernel<float> kernel = kernel_for<float>(op.kind);
  const StridedWalk walk = broadcast_walk(operands);
  const float* a = operands.input(0).data<float>();
  const float* b = operands.input(1).data<float>();
  float* results = operands.output().data<float>();
  walk.for_each_row([&](const StridedWalk::Offsets& at) {
    kernel(a + at[0], walk.row.steps[0], b + at[1], walk.row.steps[1], results + at[2], walk.row.length);
    clamp_all(results + at[2], walk.row.length, op.clamp);
  });
}

bool supports(BinaryKind kind, const TensorType& type) {
  const bool reals = is_real(type.element) || is_quantized(type);
  if (type.element == DataType::Bool) return is_one_of(kind, {Min, Max, And, Or, Xor}) || is_comparison(kind);
  if (is_one_of(kind, {And, Or, Xor, ShiftLeft, ShiftRight})) return !reals;
  return kind != Atan2 || reals;
}

template <typename Item>
void select(const Operands& operands) {
  const StridedWalk walk = broadcast_walk(operands);
  const StridedWalk::Offsets steps = walk.row.steps;
  walk.for_each_row([&](const StridedWalk::Offsets& at) {
    const uint8_t* condition = operands.input(0).data<uint8_t>() + at[0];
    const std::byte* a = operands.input(1).data() + at[1] * sizeof(Item);
    const std::byte* b = operands.input(2).data() + at[2] * sizeof(Item);
    std::byte* __restrict results = operands.output().data() + at[3] * sizeof(Item);
    // With steps that the compiler knows, and no branch, it uses vectors.
    const auto select_row = [&](auto condition_step, auto a_step, auto b_step) {
      for (int64_t i = 0, length = walk.row.length; i < length; ++i) {
        Item x;
        Item y;
        std::memcpy(&x, a + i * a_step * sizeof(Item), sizeof(Item));
        std::memcpy(&y, b + i * b_step * sizeof(Item), sizeof(Item));
        const Item chosen = condition[i * condition_step] != 0 ? x : y;
        std::memcpy(results + i * sizeof(Item), &chosen, sizeof(Item));
      }
    };
    constexpr std::integral_constant<int64_t, 0> kSame;
    constexpr std::integral_constant<int64_t, 1> kNext;
    if (steps[0] != 1 || steps[1] > 1 || steps[2] > 1) return select_row(steps[0], steps[1], steps[2]);
    if (steps[1] == 0) return steps[2] == 0 ? select_row(kNext, kSame, kSame) : select_row(kNext, kSame, kNext);
    if (steps[2] == 0) {
      select_row(kNext, kNext, kSame);
    } else {
      select_row(kNext, kNext, kNext);
    }
  });
}

/// Nothing for a function that shapes are not computed with. A comparison is settled by a guard.
std::optional<Extent> traced_result(BinaryKind kind, Extent a, Extent b) {
  if ((kind == Div || kind == FloorDiv || kind == FloorMod || kind == TruncMod) && (a < 0 || b <= 0))
    return std::nullopt;
  // clang-format off
  switch (kind) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Div: case FloorDiv: return a / b;
    case FloorMod: case TruncMod: return a % b;
    case Min: return std::min(a, b);
    case Max: return std::max(a, b);
    case Equal: return a == b;
    case NotEqual: return a != b;
    case Less: return a < b;
    case LessEqual: return a <= b;
    case Greater: return a > b;
    case GreaterEqual: return a >= b;
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace

std::string_view Binary::name() const { return kNames[static_cast<size_t>(kind)]; }

void Binary::infer(Inference& inference) const {
  const TensorType& a = inference.input(0);
  const TensorType& b = inference.input(1);
  require(inference.input_count() == 2, "{} takes two inputs, not {}", name(), inference.input_count());
  require_arithmetic(name(), a);
  require_arithmetic(name(), b);
  require(a.element == b.element || (is_quantized(a) && is_quantized(b)), "{} cannot combine {} with {}", name(), a, b);
  const TensorType& leading = is_quantized(b) && !is_quantized(a) ? b : a;
  require_type(supports(kind, leading), name(), leading);
  inference.add_output(broadcast_shapes(a.shape, b.shape), is_comparison(kind)
                                                               ? copied_output(inference, DataType::Bool)
                                                               : arithmetic_output(name(), inference, leading));
}

void Binary::trace(Tracing& tracing) const {
  tracing.broadcast_inputs();
  const std::optional<Extents> a = tracing.broadcast_values(0);
  const std::optional<Extents> b = tracing.broadcast_values(1);
  if (!a || !b || !clamp.is_open()) return;
  Extents results;
  for (size_t i = 0; i < a->size(); ++i) {
    const std::optional<Extent> result = traced_result(kind, (*a)[i], (*b)[i]);
    if (!result) return;
    results.push_back(*result);
  }
  tracing.output_values = std::move(results);
}

void Binary::run(const Operands& operands) const {
  const TensorType& a = operands.input(0).type();
  const TensorType& b = operands.input(1).type();
  if (operands.output().element() == DataType::Float32) return run_float32(*this, operands);
  if (has_integer_recipe(*this, a, b, operands.output().type())) {
    const QuantizedBinary recipe(*this, a, b, operands.output().type());
    return run_widened<int64_t>(operands, rounding, [&](int64_t* x, int64_t* y, int64_t* results, int64_t count) {
      for (int64_t i = 0; i < count; ++i)
        results[i] = recipe.apply(static_cast<int32_t>(x[i]), static_cast<int32_t>(y[i]));
    });
  }
  visit_wide(is_quantized(a) || is_quantized(b) ? DataType::Float32 : a.element, [&]<typename Wide>(Wide) {
    const RowKernel<Wide> kernel = kernel_for<Wide>(kind);
    run_widened<Wide>(operands, rounding, [&](Wide* x, Wide* y, Wide* results, int64_t count) {
      kernel(x, 1, y, 1, results, count);
      clamp_all(results, count, clamp);
    });
  });
}

void Select::infer(Inference& inference) const {
  const TensorType& condition = inference.input(0);
  const TensorType& a = inference.input(1);
  const TensorType& b = inference.input(2);
  require(inference.input_count() == 3, "Select takes three inputs, not {}", inference.input_count());
  require(condition.element == DataType::Bool, "a condition must be bool, not {}", condition.element);
  require(a.element == b.element, "Select cannot choose between {} and {}", a, b);
  require_type(!a.quantization.per_axis(), kName, a);
  inference.add_output(broadcast_shapes(condition.shape, broadcast_shapes(a.shape, b.shape)),
                       copied_output(inference, a));
}

void Select::trace(Tracing& tracing) const {
  tracing.broadcast_inputs();
  tracing.move_values(1, 3);
}

void Select::run(const Operands& operands) const {
  const size_t size = size_of(operands.output().element());
  if (size == 1) return select<uint8_t>(operands);
  if (size == 2) return select<uint16_t>(operands);
  if (size == 4) return select<uint32_t>(operands);
  select<uint64_t>(operands);
}

Int8Role Binary::int8_role(const Graph&, const Node&) const {
  using enum BinaryKind;
  if (kind == Min || kind == Max) return Int8Role::Joins;
  return is_one_of(kind, {Add, Sub, Mul, SquaredDifference, PRelu}) ? Int8Role::Computes : Int8Role::Float;
}

}  // namespace edgewise
