// The expected values are those of TensorFlow 2.19's reference kernels.
#include "micro/fixed_point.h"
#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/linear.h"
#include "ops/pool.h"
#include "ops/softmax.h"
#include "tests/ops/op_cases.h"

namespace edgewise::testing {
namespace {

using enum BinaryKind;
using enum UnaryKind;

const std::vector<double> kA{-128, -77, -20, -6, -5, 3, 31, 90, 127};
const std::vector<double> kB{127, 40, -100, 9, -128, -3, 58, 22, 127};
const std::vector<double> kWide{-32768, -9001, -1234, -1, 0, 77, 4321, 15000, 32767};

TEST(TfliteRecipes, Unary) {
  const Tensor x = typed(int8(0.05F, -5), kA);
  const Tensor positive = typed(int8(0.05F, -128), kA);
  const Tensor wide = typed(int16(0.0002F), kWide);
  const ElementType y = int8(0.04F, -20);
  expect_results({
      {Unary{Clip, 0, 6}, {x}, typed(y, {-20, -20, -20, -20, -20, -10, 25, 99, 127})},
      {Unary{Abs}, {x}, typed(y, {127, 70, -1, -19, -20, -10, 25, 99, 127})},
      {Unary{HardSwish}, {x}, typed(y, {-20, -20, -27, -21, -20, -14, 16, 99, 127})},
      {Unary{Elu, 1}, {x}, typed(y, {-45, -44, -33, -21, -20, -10, 25, 99, 127})},
      {Unary{Exp}, {x}, typed(y, {-20, -19, -8, 4, 5, 17, 127, 127, 127})},
      {Unary{Gelu}, {x}, typed(y, {-20, -20, -24, -21, -20, -13, 23, 99, 127})},
      {Unary{LeakyRelu, 0.2F}, {x}, typed(y, {-51, -38, -24, -21, -20, -10, 25, 99, 127})},
      {Quantize{}, {x}, typed(y, {-128, -110, -39, -21, -20, -10, 25, 99, 127})},
      {Unary{Rsqrt}, {positive}, typed(int8(0.02F, -20), {127, 11, 2, 0, 0, 0, -2, -5, -6})},
      {Unary{Log}, {positive}, typed(int8(0.02F, -20), {-128, 27, 64, 70, 71, 74, 84, 99, 107})},
      {Unary{Tanh}, {x}, typed(int8(0x1p-7F, 0), {-128, -128, -81, -6, 0, 49, 121, 127, 127})},
      {Unary{Sigmoid}, {x}, typed(int8(0x1p-8F, -128), {-127, -121, -46, -3, 0, 25, 92, 126, 127})},
      {Unary{Tanh}, {wide}, typed(int16(0x1p-15F), {-32767, -31025, -7928, -5, 0, 504, 22885, 32606, 32767})},
      {Unary{Sigmoid}, {wide}, typed(int16(0x1p-15F), {47, 4648, 14372, 16383, 16384, 16510, 23053, 31214, 32721})},
      {Unary{Exp}, {wide}, typed(int16(0.00035F), {4, 472, 2232, 2856, 2857, 2902, 6780, 32767, 32767})},
  });
}

TEST(TfliteRecipes, Binary) {
  const std::vector<Tensor> narrow{typed(int8(0.05F, -5), kA), typed(int8(0.03F, 11), kB)};
  const std::vector<Tensor> wide{typed(int16(0.0002F), kWide), typed(int16(0.0003F), {kWide.rbegin(), kWide.rend()})};
  const std::vector<Tensor> legacy{typed(uint8(0.05F, 100), {0, 51, 108, 122, 123, 131, 159, 218, 255}),
                                   typed(uint8(0.03F, 139), {255, 168, 28, 137, 0, 125, 186, 150, 255})};
  const ElementType y = int8(0.11F, -20);
  expect_results({
      {Binary{Add}, narrow, typed(y, {-44, -45, -57, -21, -58, -20, 9, 26, 72})},
      {Binary{Sub}, narrow, typed(y, {-108, -61, 3, -20, 18, -13, -16, 20, 8})},
      {Binary{Mul}, narrow, typed(y, {-128, -48, 3, -20, -20, -22, 3, -6, 127})},
      {Binary{SquaredDifference}, narrow, typed(y, {127, 127, 41, -20, 127, -14, -19, 127, 68})},
      {Binary{PRelu}, narrow, typed(y, {-128, -48, 3, -20, -20, -16, -3, 23, 40})},
      {Binary{Less}, narrow, typed(DataType::Bool, {1, 1, 0, 0, 0, 0, 0, 0, 0})},
      {Binary{Sub}, wide, typed(int16(0.00035F), {-32768, -18001, -4409, -67, 0, 45, 3527, 16287, 32767})},
      {Binary{Mul}, wide, typed(int16(0.00035F), {-32768, -23145, -914, 0, 0, 0, -914, -23145, -32768})},
      {Binary{Div}, legacy, typed(uint8(0.04F, 108), {72, 38, 105, 0, 101, 16, 160, 255, 164})},
  });
}

TEST(TfliteRecipes, Reductions) {
  const ElementType x = int8(0.05F, -5);
  expect_results({
      {Reduce{ReduceKind::Mean, {1}}, {typed(x, {3, 3}, kA)}, typed(int8(0.2F, 3), {3, 1}, {-15, 4, 25})},
      {Reduce{ReduceKind::Product, {1}}, {typed(x, {3, 3}, kA)}, typed(int8(0.2F, 3), {3, 1}, {-80, 3, 127})},
      {Softmax{},
       {typed(int8(0.02F, 0), kA)},
       typed(int8(0x1p-8F, -128), {-127, -126, -121, -119, -119, -117, -108, -65, 5})},
      {Softmax{0, 1, true}, {typed(x, kA)}, typed(int8(0x1p-4F, 127), {-80, -39, 7, 18, 19, 25, 48, 95, 124})},
      {Softmax{0, 0.7F},
       {typed(int16(0.00015765858F), {19716, -5386, -21659, -21042, 30984})},
       typed(int16(0x1p-15F), {7198, 451, 75, 80, 24965})},
      {Pool{PoolKind::Average, Window(2, WindowAxis{2, 1, 1, 0, 1})},
       {typed(x, {1, 3, 3, 1}, kA)},
       typed(x, {1, 3, 3, 1}, {-54, -25, -9, 28, 54, 65, 61, 109, 127})},
  });
}

TEST(TfliteRecipes, Products) {
  const Shape square{3, 3};
  const Tensor x = typed(int8(0.05F, -5), square, kA);
  const Tensor weights =
      typed({DataType::Int8, {{0.01F, 0.02F, 0.005F}, {0, 0, 0}}}, square, {127, 40, -100, 9, -127, -3, 58, 22, 127});
  const std::vector<Tensor> hybrid{floats(square, {-1.3, 0.21, 0.7, 2, 1.1, 0.33, 0, 0, 0}), weights, row({0, 1, 2})};
  expect_results(
      {
          {Dense{},
           {x, weights, int32s({100, -2000, 7})},
           typed(int8(0.11F, -20), square, {-97, 35, -44, -24, -38, -18, -41, -128, 28})},
          {Dense{},
           {typed(int16(0.0002F), square, kWide), weights, typed(DataType::Int64, {100, -2000, 7})},
           typed(int16(0.00035F), square, {-25131, 9713, -6444, -44, -26, 28, -12159, -22473, 13548})},
          {MatMul{false, Rounding::FixedPointFloatProduct},
           {x, typed(int8(0.03F, 11), square, kB)},
           typed(int8(0.3F, -20), square, {-94, 11, 45, -19, -20, -15, 31, -74, 30})},
          {Dense{.input_quantization = InputQuantization::SymmetricRows}, hybrid,
           floats(square, {-2.261079, 0.1782362, 2.088646, 2.650236, -1.459842, 2.91126, 0, 1, 2})},
          {Dense{.input_quantization = InputQuantization::AsymmetricRows}, hybrid,
           floats(square, {-2.266824, 0.1858823, 2.08898, 2.649804, -1.448784, 2.909961, 0, 1, 2})},
      },
      1e-6);
}

TEST(FixedPoint, RoundsTwice) {
  EXPECT_EQ(Rescale::of(0.25).apply(5, Rounding::FixedPoint), 2);
  EXPECT_EQ(Rescale::of(0.25).apply(5, Rounding::NearestEven), 1);
  EXPECT_EQ(Rescale::of(0.25).apply_wide(5, Rounding::FixedPoint), 1);
  EXPECT_EQ(Rescale::of(kInf).apply(-9, Rounding::FixedPoint), INT32_MIN + 1);
  EXPECT_EQ(Rescale::of(kNan).apply(9, Rounding::FixedPoint), 0);
  EXPECT_EQ(ew_multiply(INT32_MIN, INT32_MIN, 32), INT32_MAX);
}

TEST(FixedPoint, ApproximatesItsFunctionsInBothWidths) {
  for (const int bits : {16, 32}) {
    const double tolerance = bits == 16 ? 4e-4 : 1e-6;
    for (double x = -8; x < 8; x += 0.1875) {
      const auto q3 = static_cast<int32_t>(std::ldexp(x, bits - 4));
      EXPECT_NEAR(std::ldexp(ew_tanh(q3, 3, bits), 1 - bits), std::tanh(x), tolerance);
      EXPECT_NEAR(std::ldexp(ew_logistic(q3, 3, bits), 1 - bits), 1 / (1 + std::exp(-x)), tolerance);
    }
  }
}

}  // namespace
}  // namespace edgewise::testing
