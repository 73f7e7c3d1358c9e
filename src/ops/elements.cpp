#include "ops/elements.h"

namespace edgewise {
namespace {

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_same_v<From, Float16>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Float16>) {
    return Float16(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool> && std::is_floating_point_v<From>) {
    return saturate_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

template <typename Wide>
void load_stored(const Tensor& tensor, Run run, Wide* __restrict values) {
  visit_type(tensor.element(), [&]<typename T>(T) {
    // A bool from a file or a caller may hold any byte.
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    const Stored* source = tensor.data<Stored>() + run.start;
    if (run.step == 1) {
      for (int64_t i = 0; i < run.count; ++i) values[i] = convert<Wide>(static_cast<T>(source[i]));
    } else {
      for (int64_t i = 0; i < run.count; ++i) values[i] = convert<Wide>(static_cast<T>(source[i * run.step]));
    }
  });
}

template <typename Wide>
void save_stored(Tensor& tensor, Run run, const Wide* __restrict values) {
  visit_type(tensor.element(), [&]<typename T>(T) {
    T* target = tensor.data<T>() + run.start;
    for (int64_t i = 0; i < run.count; ++i) target[i * run.step] = convert<T>(values[i]);
  });
}

template <typename Wide>
void load_values(const Tensor& tensor, Run run, Wide* values) {
  load_stored(tensor, run, values);
  if constexpr (std::is_floating_point_v<Wide>) {
    if (!is_quantized(tensor.type())) return;
    const auto zero_point = static_cast<Wide>(tensor.quantization().zero_point());
    const Wide scale = tensor.quantization().scale();
    for (int64_t i = 0; i < run.count; ++i) values[i] = (values[i] - zero_point) * scale;
  }
}

template <typename Wide>
void save_values(Tensor& tensor, Run run, const Wide* values, Rounding rounding) {
  if (std::is_integral_v<Wide> || !is_quantized(tensor.type())) return save_stored(tensor, run, values);
  const Quantizer quantizer = Quantizer::of(tensor.type());
  for_each_chunk(run.count, [&](int64_t start, int64_t count) {
    int64_t stored[kChunk];
    for (int64_t i = 0; i < count; ++i) stored[i] = quantizer.stored(static_cast<float>(values[start + i]), rounding);
    save_stored(tensor, {run.start + start * run.step, count, run.step}, stored);
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define EDGEWISE_INSTANTIATE(Wide)                      \
  template void load_stored(const Tensor&, Run, Wide*); \
  template void save_stored(Tensor&, Run, const Wide*); \
  template void load_values(const Tensor&, Run, Wide*); \
  template void save_values(Tensor&, Run, const Wide*, Rounding);
// NOLINTEND(bugprone-macro-parentheses)
EDGEWISE_INSTANTIATE(float)
EDGEWISE_INSTANTIATE(double)
EDGEWISE_INSTANTIATE(int64_t)
EDGEWISE_INSTANTIATE(uint64_t)

}  // namespace edgewise
