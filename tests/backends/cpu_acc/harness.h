// Running random graphs on CpuAcc, with every instruction set that this CPU has, against the reference kernels.
#pragma once

#include <functional>
#include <initializer_list>
#include <set>
#include <string>

#include "ops/requantization.h"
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
  Rounding rounding() {
    return one_of({Rounding::FixedPoint, Rounding::FixedPointFloatProduct, Rounding::NearestEven});
  }
  Clamp clamp() { return one_of<Clamp>({{}, {}, {.min = 0}, {-0.5F, 0.75F}}); }

  /// With random values.
  TensorId input(const TensorType& type) { return input(random_tensor(type, random)); }
  TensorId input(const Tensor& values);
  TensorId constant(const TensorType& type) { return add_constant(random_tensor(type, random)); }

  std::mt19937 random;
  std::vector<Tensor> inputs;
  /// How many steps an integer output may be off outside exact mode: one for each node that rounds.
  int steps = 1;
  /// How far a float output may be off, as a share of its largest value.
  double share = 2e-5;
  bool may_fall_back_when_exact = false;
  bool fp16 = false;
};

/// Builds this many graphs, each of which returns its output, and checks them in both modes, on 1 and on 3 threads.
/// Returns the names of the kernels that ran, without the instruction set, so that a test can tell what it covered.
std::set<std::string> check_random_graphs(int count, const std::function<TensorId(Case&)>& build);

}  // namespace edgewise::testing
