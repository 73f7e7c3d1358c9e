// Reductions, and the operators that are built on a reduction along each row.

#include "backends/cpu_acc/kernels/arithmetic.h"
#include "backends/cpu_acc/kernels/reduction.h"

namespace edgewise::cpu_acc::EDGEWISE_ISA {
namespace {

template <ReduceKind Kind, typename T>
void reduce_each_row(const Block& block, const ElementParameters&) {
  using V = decltype(load_lanes<T>(nullptr));
  for (int64_t row = 0; row < block.rows; ++row) {
    const T* x = static_cast<const T*>(block.x.data) + row * block.x.stride;
    static_cast<LaneOf<V>*>(block.out.data)[row * block.out.stride] =
        Reduction<Kind, V>::along(block.columns, [&](int64_t i) EDGEWISE_INLINED { return load_lanes(x + i); });
  }
}

template <ReduceKind Kind, typename T>
void reduce_each_column(const Block& block, const ElementParameters&) {
  using V = decltype(load_lanes<T>(nullptr));
  using R = Reduction<Kind, V>;
  // Rows are taken in batches, which stay in cache from one strip of columns to the next, and lose less to rounding.
  constexpr int64_t kBatch = 64;
  auto* out = static_cast<LaneOf<V>*>(block.out.data);
  for (int64_t first = 0; first < block.rows; first += kBatch) {
    const int64_t rows = block.rows - first < kBatch ? block.rows - first : kBatch;
    for (int64_t column = 0; column < block.columns; column += kChains * kLanes) {
      const T* x = static_cast<const T*>(block.x.data) + first * block.x.stride + column;
      V partial[kChains] = {R::neutral(), R::neutral(), R::neutral(), R::neutral()};
      for (int64_t row = 0; row < rows; ++row, x += block.x.stride) {
        unroll<kChains>([&](int c)
                            EDGEWISE_INLINED { partial[c] = R::combine(partial[c], load_lanes(x + c * kLanes)); });
      }
      unroll<kChains>([&](int c) EDGEWISE_INLINED {
        const int64_t at = column + c * kLanes;
        if (at >= block.columns) return;
        const V earlier = first == 0 ? R::neutral() : load<V>(out + at);
        store_up_to(out + at, R::combine(earlier, partial[c]), block.columns - at);
      });
    }
  }
}

template <ReduceKind Kind, typename T>
ElementKernel reducer(bool per_column) {
  return per_column ? reduce_each_column<Kind, T> : reduce_each_row<Kind, T>;
}

ElementKernel find_reduce(ReduceKind kind, DataType element, bool per_column) {
  if (element == DataType::Float32) {
    return find_among<ReduceKind::Sum, ReduceKind::Min, ReduceKind::Max>(
        kind, [&]<ReduceKind Kind> { return reducer<Kind, float>(per_column); });
  }
  if (kind != ReduceKind::Sum) return nullptr;
  if (element == DataType::Int8) return reducer<ReduceKind::Sum, int8_t>(per_column);
  if (element == DataType::UInt8) return reducer<ReduceKind::Sum, uint8_t>(per_column);
  return element == DataType::Int32 ? reducer<ReduceKind::Sum, int32_t>(per_column) : nullptr;
}

void value_range(const Block& block, const ElementParameters&) {
  const auto* x = static_cast<const float*>(block.x.data);
  F32 least[kChains] = {};
  F32 greatest[kChains] = {};
  int64_t i = 0;
  for (; i + kChains * kLanes <= block.columns; i += kChains * kLanes) {
    unroll<kChains>([&](int c) EDGEWISE_INLINED {
      const F32 value = load<F32>(x + i + c * kLanes);
      least[c] = value < least[c] ? value : least[c];
      greatest[c] = value > greatest[c] ? value : greatest[c];
    });
  }
  const auto whole = [](const F32* parts) { return [parts](int64_t at) { return parts[at / kLanes]; }; };
  float low = Reduction<ReduceKind::Min, F32>::along(kChains * kLanes, whole(least));
  float high = Reduction<ReduceKind::Max, F32>::along(kChains * kLanes, whole(greatest));
  for (; i < block.columns; ++i) {
    low = x[i] < low ? x[i] : low;
    high = x[i] > high ? x[i] : high;
  }
  *static_cast<Clamp*>(block.out.data) = {low, high};
}

/// Calls `body(x, out, count)` on each row.
template <typename Body>
EDGEWISE_INLINE void for_each_row(const Block& block, Body body) {
  for (int64_t row = 0; row < block.rows; ++row) {
    body(static_cast<const float*>(block.x.data) + row * block.x.stride,
         static_cast<float*>(block.out.data) + row * block.out.stride, block.columns);
  }
}

void softmax(const Block& block, const ElementParameters& parameters) {
  for_each_row(block, [beta = parameters.alpha](const float* x, float* out, int64_t count) EDGEWISE_INLINED {
    const float largest =
        Reduction<ReduceKind::Max, F32>::along(count, [&](int64_t i) EDGEWISE_INLINED { return load<F32>(x + i); });
    const float inverse = 1 / Sum::along(count, [&](int64_t i) EDGEWISE_INLINED {
                            const F32 power = exp_of_negative((load<F32>(x + i) - largest) * beta);
                            store_up_to(out + i, power, count - i);
                            return power;
                          });
    for (int64_t i = 0; i < count; i += kLanes) store_up_to(out + i, load<F32>(out + i) * inverse, count - i);
  });
}

void normalize(const Block& block, const ElementParameters& parameters) {
  for_each_row(block, [&](const float* x, float* out, int64_t count) EDGEWISE_INLINED {
    const auto length = static_cast<float>(count);
    float mean = 0;
    if (parameters.beta != 0) {
      // Summed as distances from the first value, so that the mean of equal values is exact.
      const float first = x[0];
      mean = first + Sum::along(count, [&](int64_t i) EDGEWISE_INLINED { return load<F32>(x + i) - first; }) / length;
    }
    const float squares = Sum::along(count, [&](int64_t i) EDGEWISE_INLINED {
      const F32 deviation = load<F32>(x + i) - mean;
      return deviation * deviation;
    });
    const float inverse = 1 / __builtin_sqrtf(squares / length + parameters.alpha);
    for (int64_t i = 0; i < count; i += kLanes) store_up_to(out + i, (load<F32>(x + i) - mean) * inverse, count - i);
  });
}

}  // namespace

void add_reductions(KernelTable& table) {
  table.reduce = find_reduce;
  table.value_range = value_range;
  table.softmax = softmax;
  table.normalize = normalize;
}

}  // namespace edgewise::cpu_acc::EDGEWISE_ISA
