#include "backends/cpu_acc/weight_facts.h"

#include <algorithm>
#include <utility>

#include "backends/cpu_acc/packing.h"
#include "backends/weight_cache.h"
#include "ops/requantization.h"

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kChunk = 64;  ///< A fixed count, which compilers vectorise.

struct ColumnFacts {
  int64_t magnitudes = 0;  ///< The largest sum of a column's magnitudes.
  int64_t imbalance = 0;   ///< The largest magnitude of a column's sum.
  int32_t weight = 0;
};

template <typename T>
ColumnFacts scan_columns(const T* values, const TensorType& type) {
  const int64_t depth = type.size() / type.shape.front();
  ColumnFacts facts;
  for (int64_t column = 0; column < type.shape.front(); ++column, values += depth) {
    const auto zero = static_cast<int16_t>(type.quantization.zero_point(column));
    int64_t magnitudes = 0;
    int64_t total = 0;
    const auto add = [&](const T* chunk, auto count) {
      int16_t chunk_magnitudes = 0, chunk_total = 0, largest = 0;
      for (int i = 0; i < count; ++i) {
        const auto value = static_cast<int16_t>(chunk[i] - zero);
        const int16_t magnitude = std::max(value, static_cast<int16_t>(-value));
        chunk_magnitudes = static_cast<int16_t>(chunk_magnitudes + magnitude);
        chunk_total = static_cast<int16_t>(chunk_total + value);
        largest = std::max(largest, magnitude);
      }
      magnitudes += chunk_magnitudes;
      total += chunk_total;
      facts.weight = std::max<int32_t>(facts.weight, largest);
    };
    for (int64_t i = 0; i + kChunk <= depth; i += kChunk) add(values + i, std::integral_constant<int, kChunk>());
    add(values + depth / kChunk * kChunk, depth % kChunk);
    facts.magnitudes = std::max(facts.magnitudes, magnitudes);
    facts.imbalance = std::max(facts.imbalance, std::abs(total));
  }
  return facts;
}

/// Whether every byte is at most `span` above `lowest`, wrapping around.
bool all_in_range(const uint8_t* values, int64_t size, uint8_t lowest, int span) {
  const auto fits = [&](const uint8_t* chunk, auto count) {
    uint8_t largest = 0;
    for (int i = 0; i < count; ++i) largest = std::max(largest, static_cast<uint8_t>(chunk[i] - lowest));
    return largest <= span;
  };
  for (; size >= kChunk; values += kChunk, size -= kChunk) {
    if (!fits(values, std::integral_constant<int, kChunk>())) return false;
  }
  return fits(values, size);
}

int32_t middle_of(const TensorType& weights) { return weights.element == DataType::UInt8 ? 128 : 0; }

}  // namespace

bool has_zero_points(const TensorType& weights) {
  return std::ranges::any_of(weights.quantization.zero_points, [](int32_t zero) { return zero != 0; });
}

std::optional<int8_t> byte_zero_point(const TensorType& weights) {
  const int32_t first = weights.quantization.zero_point();
  const bool shared =
      std::ranges::all_of(weights.quantization.zero_points, [&](int32_t zero) { return zero == first; });
  const int64_t moved = int64_t{first} - middle_of(weights);
  if (!is_8_bit(weights.element) || !shared || !std::in_range<int8_t>(moved)) return std::nullopt;
  return static_cast<int8_t>(moved);
}

bool has_weights_within(const Context& context, TensorId weights, int magnitude) {
  const TensorType& type = context.graph.type(weights);
  const auto check = [&](const Bytes& values) {
    return all_in_range(values.data<uint8_t>(), type.size(), static_cast<uint8_t>(middle_of(type) - magnitude),
                        2 * magnitude);
  };
  return context.weights.fact<bool>(context.graph.tensors[weights].constant,
                                    fmt::format("{} within {}", type, magnitude), check);
}

bool has_finite_weights(const Context& context, TensorId weights) {
  const int64_t size = context.graph.type(weights).size();
  return context.weights.fact<bool>(context.graph.tensors[weights].constant, "finite", [&](const Bytes& values) {
    constexpr uint32_t kExponent = 0x7f80'0000;
    uint32_t largest = 0;
    const auto add = [&](const uint32_t* chunk, auto count) {
      for (int i = 0; i < count; ++i) largest = std::max(largest, chunk[i] & kExponent);
    };
    const auto* bits = values.data<uint32_t>();
    for (int64_t i = 0; i + kChunk <= size; i += kChunk) add(bits + i, std::integral_constant<int, kChunk>());
    add(bits + size / kChunk * kChunk, size % kChunk);
    return largest != kExponent;
  });
}

bool has_filter_of_one_sign(const Context& context, TensorId weights) {
  const TensorType& type = context.graph.type(weights);
  const int64_t depth = type.size() / type.shape.front();
  return context.weights.fact<bool>(
      context.graph.tensors[weights].constant, fmt::format("one sign {}", type), [&](const Bytes& values) {
        for (int64_t first = 0; first < type.size(); first += depth) {
          const std::span filter(values.data<float>() + first, depth);
          const bool has_positive = std::ranges::any_of(filter, [](float weight) { return weight > 0; });
          const bool has_negative = std::ranges::any_of(filter, [](float weight) { return weight < 0; });
          if (has_positive != has_negative) return true;
        }
        return false;
      });
}

WeightBounds weight_bounds(const Context& context, TensorId weights, int32_t low, int32_t high, WeightBounds enough) {
  const TensorType& type = context.graph.type(weights);
  const IntegerRange stored = stored_range({type.element}, {}, Rounding::FixedPoint);
  int32_t worst = 0;
  for (size_t i = 0; i < std::max<size_t>(type.quantization.scales.size(), 1); ++i) {
    worst =
        std::max({worst, stored.max - type.quantization.zero_point(i), type.quantization.zero_point(i) - stored.min});
  }
  const int64_t depth = type.size() / type.shape.front();
  const WeightBounds worst_case{static_cast<double>(depth) * worst * std::max(-low, high), worst};
  if (worst_case.sum <= enough.sum && worst_case.weight <= enough.weight) return worst_case;

  const auto facts = context.weights.fact<ColumnFacts>(
      context.graph.tensors[weights].constant, layout_name("bounds", context.kernels, type, {}),
      [&](const Bytes& values) {
        return type.element == DataType::Int8 ? scan_columns(values.data<int8_t>(), type)
                                              : scan_columns(values.data<uint8_t>(), type);
      });
  // Inputs are their range's middle, give or take half its width.
  const double middle = std::abs(high + low) / 2.0;
  const double spread = (high - low) / 2.0;
  return {static_cast<double>(facts.imbalance) * middle + static_cast<double>(facts.magnitudes) * spread, facts.weight};
}

}  // namespace edgewise::cpu_acc
