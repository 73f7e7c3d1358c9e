// Constants and inputs at which a rewrite that is right in real numbers would be wrong in floats.
#include <cmath>
#include <numbers>

#include "ops/normalize.h"
#include "tests/passes/optimized.h"

namespace edgewise::testing {
namespace {

using enum BinaryKind;
using enum UnaryKind;
using ::testing::Each;
using ::testing::ElementsAre;
using Values = std::vector<double>;

/// What a function of one input gives once it is optimised.
Values optimized_result(const Tensor& input, const std::function<TensorId(PassGraph&, TensorId)>& build) {
  PassGraph g;
  g.built.outputs = {build(g, g.input(input.shape()))};
  optimize(g.built, g.folder);
  return values_of(evaluate(g.built, {input}).front());
}

/// Sums its two inputs with weights of 4 and -2.
TensorId small_dense(PassGraph& g, TensorId x) { return g.add(Dense{}, {x, g.add_constant(floats({1, 2}, {4, -2}))}); }

TEST(SpecialValues, AScaledRampSubtractsFirst) {
  constexpr double kLow = 1'700'000'000;
  const Values ramp = optimized_result(floats({3}, {kLow, kLow + 128, kLow + 384}), [](PassGraph& g, TensorId x) {
    return g(Clip, g(Div, g(Sub, x, kLow), 384.0), 0, 1);
  });
  EXPECT_THAT(ramp, ElementsAre(0, 1.0F / 3, 1));
}

TEST(SpecialValues, OffsetsThatRoundAreNotMerged) {
  const auto rounded = [](PassGraph& g, TensorId x) { return g(Sub, g(Add, x, 0x1.8p23), 0x1.8p23); };
  EXPECT_THAT(optimized_result(
                  floats({1}, {1.4}),
                  [&](PassGraph& g, TensorId x) { return g(Mul, g(Clip, g(Add, rounded(g, x), 2.0), 0, 4), 0.25); }),
              ElementsAre(0.75));
  EXPECT_THAT(optimized_result(floats({1, 2}, {0.6, 0.4}),
                               [&](PassGraph& g, TensorId x) { return rounded(g, small_dense(g, x)); }),
              ElementsAre(2));
}

TEST(SpecialValues, GatedActivationsOfZeroTimesXAreZero) {
  const Tensor input = floats({3}, {-2, 0, 5});
  for (const double first_factor : {1.0, 0.5}) {
    const auto gated = [&](const std::function<TensorId(PassGraph&, TensorId)>& gate) {
      return optimized_result(input, [&](PassGraph& g, TensorId x) {
        const TensorId zero = g(Mul, x, 0.0);
        return g(Mul, g(Mul, zero, first_factor), gate(g, zero));
      });
    };
    EXPECT_THAT(gated([](PassGraph& g, TensorId x) { return g(Sigmoid, x); }), Each(0));
    EXPECT_THAT(gated([](PassGraph& g, TensorId x) { return g(Add, g(Erf, g(Div, x, std::numbers::sqrt2)), 1.0); }),
                Each(0));
    EXPECT_THAT(gated([](PassGraph& g, TensorId x) { return g(Clip, g(Add, x, 3.0), 0, 6); }), Each(0));
    EXPECT_THAT(gated([](PassGraph& g, TensorId x) { return g.relu(g(Add, x, 3.0)); }), Each(0));
  }
}

TEST(SpecialValues, ExtremeFactorsStayOutOfTheWeights) {
  const Tensor input = floats({3, 2}, {1, 1, -1, -1, 0x1p-20, 0x1p-20});
  const auto scaled = [&](BinaryKind kind, double constant) {
    return optimized_result(input, [&](PassGraph& g, TensorId x) { return g(kind, small_dense(g, x), constant); });
  };
  EXPECT_THAT(scaled(Mul, 0x1p127), ElementsAre(INFINITY, -INFINITY, 0x1p108));
  EXPECT_THAT(scaled(Mul, INFINITY), ElementsAre(INFINITY, -INFINITY, INFINITY));
  EXPECT_THAT(scaled(Div, 0), ElementsAre(INFINITY, -INFINITY, INFINITY));
  EXPECT_THAT(scaled(Div, 0x1.8p-128), ElementsAre(INFINITY, -INFINITY, 0x1p-19F / 0x1.8p-128F));
}

TEST(SpecialValues, ExtremeFactorsStayOutOfANormalisation) {
  const Values divided = optimized_result(floats({2}, {1, 3}), [](PassGraph& g, TensorId x) {
    return g(Div, g.add(Normalize{{0}, 0}, {x, g.add_scalar(1), g.add_scalar(2)}), 0.0);
  });
  EXPECT_THAT(divided, ElementsAre(INFINITY, INFINITY));
}

TEST(SpecialValues, AddingZeroMakesANegativeZeroPositive) {
  EXPECT_THAT(
      optimized_result(floats({1}, {-0.0}), [](PassGraph& g, TensorId x) { return g(Reciprocal, g(Add, x, 0.0)); }),
      ElementsAre(INFINITY));
}

TEST(SpecialValues, EqualValuesNormaliseToZeroOverAxesThatAreApart) {
  const Values normal = optimized_result(floats({7, 2, 3}, Values(42, 1234.567)), [](PassGraph& g, TensorId x) {
    return g.add(Normalize{{0, 2}, 1e-12F}, {x});
  });
  EXPECT_THAT(normal, Each(0));
}

}  // namespace
}  // namespace edgewise::testing
