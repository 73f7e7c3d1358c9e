#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/linear.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/recurrent.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "tests/ops/op_cases.h"

namespace edgewise::testing {
namespace {

using enum DataType;
using enum BinaryKind;
using enum UnaryKind;

TEST(Unary, GivesTheRightValues) {
  const Tensor x = row({-2, 0.5});
  expect_results(
      {
          {Unary{Round}, {row({0.5, 1.5, -2.5})}, row({0, 2, -2})},
          {Unary{Sign}, {row({-3, 0, kNan})}, row({-1, 0, kNan})},
          {Unary{Clip, -1, 1}, {row({-3, 3, kNan})}, row({-1, 1, kNan})},
          {Unary{Elu, 2}, {x}, row({-1.7293294, 0.5})},
          {Unary{HardSigmoid, 0.25F, 0.25F}, {x}, row({0, 0.375})},
          {Unary{HardSwish}, {x}, row({-0.3333333, 0.2916667})},
          {Unary{Silu}, {x}, row({-0.2384058, 0.3112297})},
          {Unary{Gelu}, {x}, row({-0.0455003, 0.3457312})},
          {Unary{GeluTanh}, {x}, row({-0.0454023, 0.3457140})},
          {Unary{ScaledTanh, 2, 0.5F}, {x}, row({-1.5231883, 0.4898373})},
          {Unary{Softplus}, {row({-200, 0, 200})}, row({0, 0.6931472, 200})},
          {Unary{Sigmoid}, {typed(Float64, {-1000, 1000})}, typed(Float64, {0, 1})},
          {Unary{IsNan}, {row({kNan, kInf})}, typed(Bool, {1, 0})},
          {Unary{Abs}, {typed(Int64, {-0x1p63, -4})}, typed(Int64, {-0x1p63, 4})},
          {Unary{Not}, {typed(UInt8, {0, 15})}, typed(UInt8, {255, 240})},
          {Unary{Not}, {typed(Bool, {0, 1})}, typed(Bool, {1, 0})},
          {Unary{Clip, 0, Clamp{}.max}, {int32s({-5, 2147483647})}, int32s({0, 2147483647})},
      },
      1e-6);
}

TEST(Binary, GivesTheRightValues) {
  const Tensor a = int32s({7, -7, 7, -7});
  const Tensor b = int32s({2, 2, -2, -2});
  expect_results({
      {Binary{Sub}, {floats({2, 1}, {10, 20}), row({1, 2})}, floats({2, 2}, {9, 8, 19, 18})},
      {Binary{Div, {0, 3}}, {row({-2, 4, 8}), floats({}, {2})}, row({0, 2, 3})},
      {Binary{Max}, {row({kNan, 1, 2}), row({0, kNan, 3})}, row({kNan, kNan, 3})},
      {Binary{Min}, {row({kNan, 1, 2}), row({0, kNan, 3})}, row({kNan, kNan, 2})},
      {Binary{FloorMod}, {row({-5.5, 5.5}), row({2, -2})}, row({0.5, -0.5})},
      {Binary{PRelu}, {row({-4, 4}), row({0.5})}, row({-2, 4})},
      {Binary{Div}, {a, b}, int32s({3, -3, -3, 3})},
      {Binary{FloorDiv}, {a, b}, int32s({3, -4, -4, 3})},
      {Binary{FloorMod}, {a, b}, int32s({1, 1, -1, -1})},
      {Binary{TruncMod}, {a, b}, int32s({1, -1, 1, -1})},
      {Binary{Div}, {typed(Int64, {-0x1p63}), typed(Int64, {-1})}, typed(Int64, {-0x1p63})},
      {Binary{Mul}, {typed(Int8, {100}), typed(Int8, {3})}, typed(Int8, {44})},
      {Binary{Pow}, {int32s({-3, 2, -1, 5}), int32s({3, -1, -3, 0})}, int32s({-27, 0, -1, 1})},
      {Binary{ShiftLeft}, {typed(UInt8, {129, 1}), typed(UInt8, {1, 200})}, typed(UInt8, {2, 0})},
      {Binary{ShiftRight}, {int32s({-8, -8}), int32s({1, 99})}, int32s({-4, -1})},
      {Binary{Xor}, {typed(Bool, {0, 1}), typed(Bool, {1})}, typed(Bool, {1, 0})},
      {Binary{Less}, {typed(UInt64, {1, 0x1p63}), typed(UInt64, {5})}, typed(Bool, {1, 0})},
      {Select{}, {typed(Bool, {2, 1}, {1, 0}), row({1, 2}), row({9})}, floats({2, 2}, {1, 2, 9, 9})},
  });
}

TEST(Convert, GivesTheRightValues) {
  const ElementType columns{Int8, {{1, 2}, {0, 10}, 1}};
  const Tensor ties = row({0.5, 1.5, -2.5, 1e9, kNan});
  expect_results({
      {Cast{}, {row({-1.9, 300, -kInf, kNan})}, typed(Int8, {-1, 127, -128, 0})},
      {Cast{}, {int32s({257, -1})}, typed(UInt8, {1, 255})},
      {Cast{}, {row({0.1, 0, kNan})}, typed(Bool, {1, 0, 1})},
      {Cast{}, {typed(Float16, {0x1p-24, -65504, kInf})}, row({0x1p-24, -65504, kInf})},
      {Quantize{}, {row({0x1.fffffep-2, -0x1.7ffffep0, -kInf})}, typed(uint8(1, 9), {9, 8, 0})},
      {Quantize{}, {ties}, typed(int8(1, 1), {2, 3, -2, 127, 1})},
      {Quantize{Rounding::NearestEven}, {ties}, typed(int8(1, 1), {1, 3, -1, 127, 1})},
      {Quantize{}, {floats({2, 2}, {1, 2, 3, 4})}, typed(columns, {2, 2}, {1, 11, 3, 12})},
      {Dequantize{}, {typed(columns, {2, 2}, {1, 11, 3, 12})}, floats({2, 2}, {1, 2, 3, 4})},
  });
}

TEST(Reductions, GiveTheRightValues) {
  const Tensor x = floats({2, 3}, {1, 5, 5, 4, 2, -6});
  expect_results(
      {
          {Reduce{ReduceKind::Sum, {0}}, {x}, floats({1, 3}, {5, 7, -1})},
          {Reduce{ReduceKind::Mean, {0, 2}}, {counting({2, 2, 2})}, floats({1, 2, 1}, {3.5, 5.5})},
          {Reduce{ReduceKind::Product, {1}}, {x}, floats({2, 1}, {25, -48})},
          {Reduce{ReduceKind::Max, {0}}, {row({1, kNan, 2})}, row({kNan})},
          {Reduce{ReduceKind::Max, {0}}, {floats({0}, {})}, row({-kInf})},
          {Reduce{ReduceKind::Min, {0}}, {typed(UInt8, {0}, {})}, typed(UInt8, {255})},
          {Reduce{ReduceKind::Min, {0}}, {typed(Bool, {1, 0})}, typed(Bool, {0})},
          {Reduce{ReduceKind::Sum, {0}}, {typed(int8(1, 2), {5, 7})}, typed(int8(2, -1), {3})},
          {ArgExtreme{1}, {x}, typed(Int64, {2, 1}, {1, 0})},
          {ArgExtreme{1, true, true}, {x}, typed(Int32, {2, 1}, {2, 0})},
          {ArgExtreme{0, false}, {x}, typed(Int64, {1, 3}, {0, 1, 1})},
          {Softmax{0, 2}, {floats({2, 2}, {1000, 0, 1000.5, -kInf})}, floats({2, 2}, {0.2689414, 1, 0.7310586, 0})},
          {Softmax{0, 1, true}, {row({0, 1})}, row({-1.3132617, -0.3132617})},
          {Normalize{{1}, 3}, {floats({2, 2}, {1, 3, 5, 5}), row({2, 4}), row({10})}, floats({2, 2}, {9, 12, 10, 10})},
          {Normalize{{0}, 0, false}, {row({1, 7})}, row({0.2, 1.4})},
      },
      1e-6);
}

TEST(Spatial, GivesTheRightValues) {
  const Tensor image = counting({1, 3, 3, 1});
  const Tensor line = counting({1, 1, 2, 1});
  const Window padded(2, WindowAxis{2, 2, 1, 1, 0});
  const ResizeAxis between{2, 2, {0, 0, 0, 1}, {1, 0, 0.5, 0.5}};
  expect_results({
      {Conv{padded}, {image, counting({1, 2, 2, 1}), row({100})}, floats({1, 2, 2, 1}, {104, 118, 136, 177})},
      {Conv{Window(2, WindowAxis{2, 1, 2})}, {image, counting({1, 2, 2, 1})}, floats({1, 1, 1, 1}, {64})},
      {Conv{Window(2), 2, {0, 7}},
       {counting({1, 1, 1, 2}), counting({4, 1, 1, 1})},
       floats({1, 1, 1, 4}, {1, 2, 6, 7})},
      {Conv{Window(3, WindowAxis{2})},
       {counting({1, 2, 2, 2, 1}), counting({1, 2, 2, 2, 1})},
       floats({1, 1, 1, 1, 1}, {204})},
      {TransposedConv{{{}, {3, 2, 1, 1, -1}}}, {line, counting({1, 1, 3, 1})}, floats({1, 1, 5, 1}, {2, 5, 4, 6, 0})},
      {Pool{PoolKind::Max, padded}, {floats({1, 1, 1, 1}, {-3})}, floats({1, 1, 1, 1}, {-3})},
      {Pool{PoolKind::Average, padded}, {image}, floats({1, 2, 2, 1}, {1, 2.5, 5.5, 7})},
      {Pool{PoolKind::Average, padded, {{1, 0}, {0, 0}}}, {image}, floats({1, 2, 2, 1}, {0.5, 1.25, 5.5, 7})},
      {Resize{Interpolation::Nearest, {{1, 1, {2, 0}, {1, 1}}}}, {image}, floats({1, 2, 3, 1}, {7, 8, 9, 1, 2, 3})},
      {Resize{Interpolation::Linear, {between}}, {line}, floats({1, 1, 2, 1}, {1, 1.5})},
      {Resize{Interpolation::Linear, {between}},
       {typed(int8(1, 0), {1, 1, 2, 1}, {-1, -4})},
       typed(int8(1, 0), {1, 1, 2, 1}, {-1, -3})},
  });
}

TEST(Products, GiveTheRightValues) {
  const Tensor extreme = typed(uint8(1, 0), {1, 2}, {255, 255});
  const Tensor weights = typed({Int8, {{1, 0.5}, {0, -1}}}, {2, 2}, {-128, -128, 0, 1});
  expect_results({
      {Dense{}, {counting({1, 9}), counting({1, 9}), row({-5})}, floats({1, 1}, {280})},
      {Dense{}, {floats({1, 0}, {}), floats({1, 0}, {}), row({3})}, floats({1, 1}, {3})},
      {Dense{}, {extreme, weights}, typed(Int32, {1, 2}, {-65280, 765})},
      {Dense{.rounding = Rounding::NearestEven}, {extreme, weights}, typed(uint8(153, 11), {1, 2}, {0, 13})},
      {Dense{.input_quantization = InputQuantization::AsymmetricTensor},
       {floats({1, 2}, {255, 2.5}), weights},
       floats({1, 2}, {-32896, 129.5})},
      {MatMul{}, {counting({2, 1, 2}), counting({2, 2})}, floats({2, 1, 2}, {7, 10, 15, 22})},
      {MatMul{true}, {counting({1, 2}, Int64), counting({2, 1, 2}, Int64)}, typed(Int64, {2, 1, 1}, {5, 11})},
      {MatMul{true}, {extreme, weights}, typed(Int32, {1, 2}, {-65280, 765})},
  });
}

/// With identity activations, so that the results can be worked by hand.
TEST(Recurrent, StepsEachCell) {
  const Unary same{Clip, -1000, 1000};
  const auto cell = [&](Cell kind, bool reverse = false, bool reset_after = false) {
    return Recurrent{kind, reverse, same, same, same, 0, 0, reset_after};
  };
  const Tensor one = floats({1, 1}, {1});
  expect_results({
      {cell(Cell::Plain), {counting({3, 1, 1}), floats({1, 1}, {2}), one}, floats({3, 1, 1}, {3, 8, 19})},
      // Gates 2, 4, 6, 8 with peepholes: i = 3, f = 6, c = 6 * 1 + 3 * 6 = 24, o = 8 + 3 * 24.
      {cell(Cell::Lstm),
       {counting({1, 1, 4}), counting({4, 1}), one, one, row({0}), counting({3, 1})},
       floats({1, 1, 1}, {1920})},
      // z = 2, r = 4. The candidate is 3 + 3 * 4 + 5, or else 3 + 4 * (3 + 5).
      {cell(Cell::Gru), {counting({1, 1, 3}), counting({3, 1}), one, one, row({5})}, floats({1, 1, 1}, {-18})},
      {cell(Cell::Gru, false, true),
       {counting({1, 1, 3}), counting({3, 1}), one, one, row({5})},
       floats({1, 1, 1}, {-33})},
      {cell(Cell::Plain, true),
       {counting({3, 1, 1}), floats({1, 1}, {2}), one, one, row({0}), counting({3, 1}), int32s({2})},
       floats({3, 1, 1}, {9, 4, 0})},
  });
}

TEST(Arithmetic, RefusesWhatItCannotCompute) {
  const Tensor image = counting({1, 2, 2, 3});
  expect_refusals({
      {Binary{Div}, {int32s({1}), int32s({0})}, "an integer is divided by zero"},
      {Binary{Add}, {row({1}), int32s({1})}, "Add cannot combine float32 [1] with int32 [1]"},
      {Binary{Add}, {row({1, 2}), row({1, 2, 3})}, "do not broadcast"},
      {Unary{Exp}, {typed(Float16, {1})}, "Exp does not support float16 values"},
      {Conv{Window(2)},
       {image, counting({1, 1, 1, 2})},
       "has 3 channels, but the weights float32 [1, 1, 1, 2] expect 2"},
      {Conv{Window(2, WindowAxis{1, 0})}, {image, counting({1, 1, 1, 3})}, "stride 0"},
      {Pool{PoolKind::Max, Window(2, WindowAxis{3})}, {image}, "does not fit in a padded length of 2"},
      {Dense{}, {row({1}), typed(Int8, {1, 1}, {1})}, "does not support float32 input with int8 weights"},
      {MatMul{}, {counting({2, 3}), counting({2, 3})}, "cannot be multiplied"},
      {Resize{Interpolation::Nearest, {{1, 1, {2}, {1}}}}, {image}, "reads outside axis 1"},
      {Reduce{ReduceKind::Sum, {1, 1}}, {image}, "repeated"},
      {ArgExtreme{}, {floats({0}, {})}, "no values to choose from"},
  });
}

}  // namespace
}  // namespace edgewise::testing
