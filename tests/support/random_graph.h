// Seeded random graphs, on which the fast backends are compared with the reference kernels.
#pragma once

#include <initializer_list>

#include "ops/requantization.h"
#include "runtime/report.h"
#include "runtime/settings.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {

/// One random graph in the making.
class Case : public TestGraph {
 public:
  explicit Case(int seed) : random(seed) {}

  /// Inclusive.
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random() % (high - low + 1)); }
  float real(float low, float high) { return low + (high - low) * static_cast<float>(between(0, 9999)) / 9999; }
  bool chance(int percent = 50) { return between(1, 100) <= percent; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// For an integer type, a random quantisation that covers roughly `-range` to `range`.
  ElementType covering(DataType element, float range = 1);
  DataType usual_type() { return one_of({DataType::Float32, DataType::Int8, DataType::UInt8}); }
  /// The same type, except that either 8-bit type may become the other.
  DataType either_sign(DataType type) { return is_8_bit(type) ? one_of({DataType::Int8, DataType::UInt8}) : type; }
  Rounding rounding() {
    return one_of({Rounding::FixedPoint, Rounding::FixedPointFloatProduct, Rounding::NearestEven});
  }
  Clamp clamp() { return one_of<Clamp>({{}, {}, {.min = 0}, {-0.5F, 0.75F}}); }

  /// With random values.
  TensorId input(const TensorType& type) { return input(random_tensor(type, random)); }
  TensorId input(const Tensor& values);
  TensorId constant(const TensorType& type) { return add_constant(random_tensor(type, random)); }

  /// Turns one or two of the last input's values into NaN or an infinity.
  void spoil_last_input();

  std::mt19937 random;
  std::vector<Tensor> inputs;
  /// How many steps an integer output may be off outside exact mode: one for each node that rounds.
  int steps = 1;
  /// How far a float output may be off, as a share of its largest value.
  double share = 2e-5;
  bool may_fall_back = false;
  bool may_fall_back_when_exact = false;
  bool fp16 = false;
  bool mixes_signs = false;  ///< A layer's output may have the other 8-bit type than its input.
};

struct StageRun {
  std::vector<Tensor> outputs;
  std::vector<StepReport> steps;
};

/// Compiles the graph with these settings, and runs it once.
StageRun run_stage(const Case& test, Settings settings);

/// Of the finite values of a float32 tensor, and at least 0.001.
double largest_magnitude(const Tensor& tensor);

}  // namespace edgewise::testing
