#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include <gmock/gmock.h>

#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/fourier.h"
#include "ops/integer_lstm.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/recurrent.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "tests/backends/cpu_acc/harness.h"
#include "tests/support/random_operators.h"

namespace edgewise::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

Shape any_shape(Case& c) {
  Shape shape(c.between(1, 4));
  for (int64_t& length : shape) length = c.between(1, 7);
  shape.back() = c.between(1, 70);
  if (c.chance(8)) shape.front() = 60'000 / product(shape) * shape.front();  // Enough for threads.
  return shape;
}

Shape with_some_ones(Case& c, Shape shape) {
  for (int64_t& length : shape) length = c.chance() ? 1 : length;
  return shape;
}

std::vector<int> neighbouring_axes(Case& c, const Shape& shape) {
  const auto first = static_cast<int>(c.between(0, std::ssize(shape) - 1));
  std::vector<int> axes(c.between(1, std::ssize(shape) - first));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Unary any_function(Case& c) {
  using K = UnaryKind;
  const K kind =
      c.one_of({K::Abs,       K::Negate,  K::Reciprocal, K::Square, K::Sqrt,      K::Rsqrt,      K::Exp,
                K::Log,       K::Erf,     K::Tanh,       K::Clip,   K::LeakyRelu, K::Elu,        K::HardSigmoid,
                K::HardSwish, K::Sigmoid, K::Silu,       K::Gelu,   K::GeluTanh,  K::ScaledTanh, K::Sin,
                K::Cos,       K::Atan,    K::Floor,      K::Ceil,   K::Round,     K::Softplus});
  return {kind, c.real(0.1F, 0.3F), c.real(0.4F, 0.6F), c.rounding()};
}

TEST(CpuAccElementwise, FloatFunctionsOverEveryMagnitude) {
  check_random_graphs(600, [](Case& c) {
    c.share = 2e-6;
    Tensor x = random_tensor({DataType::Float32, {c.between(1, 70)}}, c.random);
    const float magnitude = c.one_of({1e-30F, 1e-4F, 0.5F, 1.0F, 4.0F, 12.0F, 80.0F, 1e6F});
    for (float& value : x.values<float>()) value *= magnitude;
    x.data<float>()[0] = magnitude;
    if (x.size() > 2 && c.chance()) x.data<float>()[1] = c.one_of({0.0F, std::numeric_limits<float>::quiet_NaN()});
    return c.add(any_function(c), {c.input(x)});
  });
}

TEST(CpuAccElementwise, SinesKeepTheirDigitsNearTheirZeros) {
  check_random_graphs(40, [](Case& c) {
    c.share = 1e-6;
    const UnaryKind kind = c.one_of({UnaryKind::Sin, UnaryKind::Cos});
    Tensor x({DataType::Float32, {40}});
    const int64_t most = c.one_of({10, 5000, 20'000, 1'000'000});
    for (float& value : x.values<float>()) {
      const double half_turns = static_cast<double>(c.between(-most, most)) + (kind == UnaryKind::Cos ? 0.5 : 0);
      value = static_cast<float>(half_turns * std::numbers::pi + 1e-3);
    }
    return c.add(Unary{kind}, {c.input(x)});
  });
}

TEST(CpuAccElementwise, ChainsOf8BitFunctionsAreOneExactTable) {
  const auto used = check_random_graphs(60, [](Case& c) {
    c.steps = 0;
    const DataType type = c.one_of({DataType::Int8, DataType::UInt8});
    TensorId x = c.add(any_function(c), {c.input(c.covering(type, 4).with_shape(any_shape(c)))}, c.covering(type, 2));
    const TensorId gate = c.add(Unary{UnaryKind::Sigmoid}, {x}, c.covering(type));
    x = c.add(Binary{BinaryKind::Mul}, {x, gate}, c.covering(type));
    x = c.add(Binary{BinaryKind::Sub}, {c.constant(c.covering(type).with_shape({})), x}, c.covering(type, 2));
    return c.add(Quantize{c.rounding()}, {x}, c.covering(DataType::Int8, 2));
  });
  EXPECT_THAT(used, ElementsAre("lookup"));
}

TEST(CpuAccElementwise, FloatBinaryWithAnyBroadcasting) {
  const auto used = check_random_graphs(400, [](Case& c) {
    using K = BinaryKind;
    const Shape shape = any_shape(c);
    const TensorId a = c.input({DataType::Float32, c.chance(70) ? shape : with_some_ones(c, shape)});
    const TensorType other{DataType::Float32, c.one_of({shape, {}, {shape.back()}, with_some_ones(c, shape)})};
    const TensorId b = c.chance() ? c.input(other) : c.constant(other);
    const Binary op{c.one_of({K::Add, K::Sub, K::Mul, K::Div, K::Min, K::Max, K::SquaredDifference, K::PRelu}),
                    c.clamp()};
    const TensorId result = c.add(op, c.chance() ? std::vector{a, b} : std::vector{b, a});
    return c.chance() ? result : unary(c, UnaryKind::Abs, result);
  });
  EXPECT_THAT(used, IsSupersetOf({"elementwise", "broadcast"}));
}

TEST(CpuAccElementwise, IndicesAndComparisons) {
  check_random_graphs(200, [](Case& c) {
    using K = BinaryKind;
    const K kind = c.one_of({K::Add, K::Sub, K::Mul, K::Min, K::Max, K::Equal, K::NotEqual, K::Less, K::LessEqual,
                             K::Greater, K::GreaterEqual});
    const DataType type = is_comparison(kind) && c.chance() ? DataType::Float32 : DataType::Int32;
    const Shape shape = any_shape(c);
    const auto operand = [&] {
      Tensor values({type, c.chance() ? shape : with_some_ones(c, shape)});
      for (int64_t i = 0; i < values.size(); ++i) store_number(values, i, c.one_of({-1.0, 0.0, 3.0, 2e9}));
      return c.input(values);
    };
    const TensorId result = c.add(Binary{kind}, {operand(), operand()});
    return c.chance() ? result : cast(c, result, DataType::Float32);
  });
}

TEST(CpuAccElementwise, QuantizedBinary) {
  check_random_graphs(300, [](Case& c) {
    using K = BinaryKind;
    const DataType type = c.one_of({DataType::Int8, DataType::UInt8});
    const Binary op{c.one_of({K::Add, K::Add, K::Sub, K::Mul, K::Mul, K::Min, K::Max, K::SquaredDifference, K::PRelu}),
                    c.clamp(), c.rounding()};
    c.may_fall_back_when_exact = op.kind > K::Mul;
    const Shape shape = any_shape(c);
    const Shape other = c.chance() ? shape : with_some_ones(c, shape);
    const TensorId a = c.input(c.covering(type, c.real(0.2F, 2)).with_shape(shape));
    const TensorType second = c.covering(type, c.real(0.2F, 2)).with_shape(other);
    const TensorId b = c.chance() ? c.input(second) : c.constant(second);
    if (product(shape) == 1) return c.add(op, {a, a}, c.covering(type, 2));
    return c.add(op, c.chance() ? std::vector{b, a} : std::vector{a, b}, c.covering(type, 2));
  });
}

TEST(CpuAccElementwise, EveryPairOfBytesRoundsExactly) {
  check_random_graphs(18, [](Case& c) {
    const DataType type = c.one_of({DataType::Int8, DataType::UInt8});
    const bool full_of_ties = c.chance(25);
    const auto any_type = [&](float range) {
      ElementType result = c.covering(type, range);
      if (full_of_ties) result.quantization.scales = {std::exp2(std::round(std::log2(result.quantization.scale())))};
      return result;
    };
    const auto all_values = [&](const Shape& shape) {
      Tensor values(any_type(c.real(0.2F, 2)).with_shape(shape));
      std::iota(values.data<uint8_t>(), values.data<uint8_t>() + 256, uint8_t{});
      return c.input(values);
    };
    const Binary op{c.one_of({BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul})};
    return c.add(op, {all_values({256, 1}), all_values({256})}, any_type(c.one_of({0.05F, 1.0F, 3.0F})));
  });
}

TEST(CpuAccElementwise, AnOperandOfTheLastAxesStartsAgain) {
  const auto used = check_random_graphs(30, [](Case& c) {
    const DataType type = c.usual_type();
    const Shape last{c.between(16, 40), c.between(16, 70)};
    const TensorId x = c.input(c.covering(type).with_shape({c.between(1, 3), c.between(2, 9), last[0], last[1]}));
    const TensorType y = c.covering(type).with_shape(c.chance() ? last : Shape{1, 1, last[0], last[1]});
    return c.add(Binary{BinaryKind::Sub}, {x, c.chance() ? c.input(y) : c.constant(y)}, c.covering(type, 2));
  });
  EXPECT_THAT(used, ElementsAre("elementwise"));
}

TEST(CpuAccElementwise, AComputedOperandIsRepeatedOverNarrowPixels) {
  check_random_graphs(30, [](Case& c) {
    const DataType type = c.usual_type();
    const int64_t channels = c.between(2, 40);
    const TensorId x = c.input(c.covering(type).with_shape({c.between(100, 300), channels}));
    return c.add(Binary{BinaryKind::Mul}, {x, c.input(c.covering(type).with_shape({channels}))}, c.covering(type));
  });
}

TEST(CpuAccElementwise, ConversionsAreExact) {
  check_random_graphs(100, [](Case& c) {
    c.steps = 0;
    c.share = 0;
    c.may_fall_back = c.chance(10);  // Not every instruction set reads float16.
    if (c.may_fall_back) return c.add(Cast{}, {c.input({DataType::Float16, any_shape(c)})}, DataType::Float32);
    const ElementType stored = c.covering(c.one_of({DataType::Int8, DataType::UInt8, DataType::Int16}), 0.7F);
    if (c.chance()) {
      const TensorId x = c.input(stored.with_shape(any_shape(c)));
      return c.chance() ? c.add(Dequantize{}, {x}) : c.add(Cast{}, {x}, DataType::Float32);
    }
    Tensor x = random_tensor({DataType::Float32, any_shape(c)}, c.random);
    for (float& value : x.values<float>()) {
      if (c.chance(20)) value = (static_cast<float>(c.between(-9, 9)) + 0.5F) * stored.quantization.scale();
      if (c.chance(2)) value = c.one_of({1e30F, -1e30F, std::numeric_limits<float>::quiet_NaN()});
    }
    return c.add(Quantize{c.rounding()}, {c.input(x)}, stored);
  });
}

TEST(CpuAccOperators, Pool) {
  const auto used = check_random_graphs(300, [](Case& c) {
    Pool op{c.one_of({PoolKind::Max, PoolKind::Average}), {}, {}, c.clamp(), c.rounding()};
    Shape shape{c.between(1, 2), c.between(1, 16), c.between(1, 16), c.between(1, 70)};
    const bool global = c.chance(20);
    const bool counts_padding = c.chance(30);
    for (int64_t* length : {&shape[1], &shape[2]}) {
      WindowAxis axis{c.between(1, 4), c.between(1, 3), c.chance(80) ? 1 : 2};
      axis.pad_before = c.between(0, axis.size - 1);
      axis.pad_after = c.between(0, axis.size - 1);
      if (!global) *length += axis.extent();
      op.window.push_back(global ? WindowAxis{*length} : axis);
      if (counts_padding) op.counted_padding.push_back({op.window.back().pad_before, op.window.back().pad_after});
    }
    const DataType type = op.kind == PoolKind::Average && c.chance(10) ? DataType::Int16 : c.usual_type();
    c.may_fall_back_when_exact = op.kind == PoolKind::Average && op.rounding == Rounding::NearestEven;
    return c.add(op, {c.input(c.covering(type).with_shape(shape))});
  });
  EXPECT_THAT(used, IsSupersetOf({"pool", "reduce"}));
}

TEST(CpuAccOperators, WideAveragesOfLargeValuesAreExact) {
  check_random_graphs(20, [](Case& c) {
    const Shape shape{1, c.between(15, 16), c.between(15, 16), 256};
    Tensor x({DataType::Int16, shape, {{1}, {0}}});
    const int64_t sign = c.one_of({-1, 1});
    for (int16_t& value : x.values<int16_t>()) value = static_cast<int16_t>(sign * c.between(32000, 32767));
    return c.add(Pool{PoolKind::Average, {{shape[1]}, {shape[2]}}}, {c.input(x)});
  });
}

TEST(CpuAccOperators, Reduce) {
  check_random_graphs(300, [](Case& c) {
    const DataType type = c.usual_type();
    const Shape shape = c.chance(15) ? Shape{c.between(1, 2), c.between(500, 3000), c.between(2, 40)} : any_shape(c);
    const ReduceKind kind = type == DataType::Float32 && c.chance() ? c.one_of({ReduceKind::Min, ReduceKind::Max})
                                                                    : c.one_of({ReduceKind::Sum, ReduceKind::Mean});
    const Reduce op{kind, neighbouring_axes(c, shape), c.rounding()};
    Tensor x = random_tensor(c.covering(type).with_shape(shape), c.random);
    if (type == DataType::Float32) {  // So that sums do not cancel to nothing but rounding.
      for (float& value : x.values<float>()) value += 0.5F;
    }
    // With the input's own scale, many results are ties.
    return c.add(op, {c.input(x)},
                 c.chance(30) ? x.type() : c.covering(c.either_sign(type), kind == ReduceKind::Sum ? 30 : 1));
  });
}

TEST(CpuAccOperators, Softmax) {
  check_random_graphs(150, [](Case& c) {
    const DataType type = c.usual_type();
    const Shape shape = any_shape(c);
    const Softmax op{neighbouring_axes(c, shape).back(), c.one_of({1.0F, 0.5F, 6.0F}),
                     type == DataType::Float32 && c.chance(30), c.rounding()};
    c.may_fall_back_when_exact = type != DataType::Float32;
    const DataType output = c.either_sign(type);
    const Quantization probabilities{{1.0F / 256}, {output == DataType::Int8 ? -128 : 0}};
    return c.add(op, {c.input(c.covering(type, 5).with_shape(shape))},
                 {output, type == DataType::Float32 ? Quantization() : probabilities});
  });
}

TEST(CpuAccOperators, Normalize) {
  check_random_graphs(150, [](Case& c) {
    const Shape shape = any_shape(c);
    const auto optional = [&] {
      return c.chance() ? c.constant({DataType::Float32, with_some_ones(c, shape)}) : kNoTensor;
    };
    return c.add(Normalize{neighbouring_axes(c, shape), 1e-2F, c.chance(70)},
                 {c.input({DataType::Float32, shape}), optional(), optional()});
  });
}

TEST(CpuAccOperators, EqualValuesNormaliseToZero) {
  check_random_graphs(60, [](Case& c) {
    c.share = 0;
    Tensor x({DataType::Float32, any_shape(c)});
    std::ranges::fill(x.values<float>(), c.real(0.1F, 1) * c.one_of({1.0F, -1e3F, 1e7F}));
    return c.add(Normalize{neighbouring_axes(c, x.shape()), 1e-12F}, {c.input(x)});
  });
}

TEST(CpuAccOperators, AnInputThatIsNotFiniteTouchesOnlyItsOwnResults) {
  check_random_graphs(150, [](Case& c) {
    const Shape shape{c.between(1, 2), c.between(4, 9), c.between(4, 9), c.between(1, 40)};
    const TensorId x = c.input({DataType::Float32, shape});
    c.spoil_last_input();
    return with_any_reach(c, x);
  });
}

TEST(CpuAccOperators, EveryMixOf8BitTypes) {
  check_random_graphs(600, [](Case& c) {
    c.may_fall_back = true;
    return between_8_bit_types(c);
  });
}

TEST(CpuAccOperators, Resize) {
  const auto used = check_random_graphs(200, [](Case& c) {
    const DataType type = c.usual_type();
    const Shape shape = any_shape(c);
    Resize op{c.one_of({Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic}), {}, c.rounding()};
    for (const int index : neighbouring_axes(c, shape)) {
      ResizeAxis axis{index, int64_t{1} << static_cast<int>(op.interpolation)};
      for (int64_t i = c.between(1, 12) * axis.taps; i > 0; --i) {
        axis.sources.push_back(static_cast<int32_t>(c.between(0, std::min<int64_t>(shape[index] - 1, 4))));
        const float first =
            axis.taps == 1 ? 1 : static_cast<float>(c.between(0, 64)) / 32 / static_cast<float>(axis.taps);
        axis.weights.push_back(
            i % 2 == 0 || axis.taps == 1 ? first : 2.0F / static_cast<float>(axis.taps) - axis.weights.back());
      }
      if (op.axes.size() < 2) op.axes.push_back(axis);
    }
    c.may_fall_back_when_exact = op.interpolation == Interpolation::Cubic || op.rounding == Rounding::NearestEven;
    const TensorId y = c.add(op, {c.input(c.covering(type).with_shape(shape))});
    if (type != DataType::Float32 || c.chance()) return y;
    return binary(c, BinaryKind::Add, y, c.input({type, c.chance() ? c.shape(y) : Shape{c.dimension(y, -1)}}));
  });
  EXPECT_THAT(used, IsSupersetOf({"nearest", "resample"}));
}

TEST(CpuAccOperators, Recurrent) {
  check_random_graphs(60, [](Case& c) {
    const Recurrent op{.cell = c.one_of({Cell::Plain, Cell::Gru, Cell::Lstm}),
                       .reverse = c.chance(),
                       .cell_clip = c.one_of({0.0F, 0.6F}),
                       .reset_after_weights = c.chance()};
    const int64_t batch = c.between(1, 8);
    const int64_t units = c.between(1, 30);
    const int64_t width = units * (op.cell == Cell::Plain ? 1 : op.cell == Cell::Gru ? 3 : 4);
    const auto given = [&](bool wanted, Shape shape) {
      return wanted ? c.input({DataType::Float32, std::move(shape)}) : kNoTensor;
    };
    const std::vector<TensorId> outputs =
        c.add_many(op, {given(true, {c.between(1, 4), batch, width}), c.constant({DataType::Float32, {width, units}}),
                        given(true, {batch, units}), given(op.cell == Cell::Lstm, {batch, units}),
                        given(op.cell == Cell::Gru && c.chance(), {units})});
    return outputs[c.between(0, std::ssize(outputs) - 1)];
  });
}

TEST(CpuAccOperators, IntegerLstmIsExact) {
  const auto used = check_random_graphs(80, [](Case& c) {
    c.steps = 0;
    const int64_t batch = c.between(1, 3);
    const int64_t units = c.between(1, 70);
    IntegerLstm op{.coupled = c.chance(20),
                   .hidden_factor = std::ldexp(c.real(0.5F, 2), -23),
                   .hidden_zero_point = static_cast<int32_t>(c.between(-20, 20)),
                   .cell_clip = c.one_of({0.0F, 0.0F, 0.7F})};
    // The inputs' sums span 12 bits, so some factors saturate the gates, and most do not.
    for (IntegerLstm::Gate& gate : op.gates) {
      gate = {.input_factor = std::ldexp(c.real(0.5F, 1), static_cast<int>(c.one_of({-1, 1, 3, 4, 5, 25}))),
              .recurrent_factor = std::ldexp(c.real(0.5F, 1), static_cast<int>(c.between(-6, 0)))};
    }
    Tensor sums = random_tensor({DataType::Int32, {c.between(1, 5), batch, 4 * units}}, c.random);
    for (int32_t& sum : sums.values<int32_t>()) sum = static_cast<int32_t>(c.between(-2048, 2048));
    const ElementType hidden(DataType::Int8, {{0.01F}, {op.hidden_zero_point}});
    const ElementType cell(DataType::Int16, {{std::ldexp(1.0F, static_cast<int>(c.between(-15, -3)))}, {0}});
    const std::vector<TensorId> outputs =
        c.add_many(op, {c.input(sums), c.constant({DataType::Int8, {4 * units, units}}),
                        c.input(hidden.with_shape({batch, units})), c.input(cell.with_shape({batch, units}))});
    return outputs[c.between(0, 2)];
  });
  EXPECT_THAT(used, ElementsAre("integer lstm"));
}

TEST(CpuAccOperators, ArgExtremeWithTiesAndNan) {
  const auto used = check_random_graphs(200, [](Case& c) {
    c.steps = 0;
    const Shape shape{c.between(1, 3), c.between(1, c.one_of({5, 300})), c.one_of<int64_t>({1, c.between(2, 40)})};
    Tensor values = random_tensor({c.usual_type(), shape}, c.random);
    if (values.element() == DataType::Float32) {
      const float rare = c.one_of({1.0F, INFINITY, -INFINITY, NAN});
      for (float& value : values.values<float>()) value = c.chance(10) ? rare : std::round(value * 8);
    }
    const ArgExtreme op{.axis = c.one_of({1, 1, 2}), .largest = c.chance(), .last_of_equals = c.chance()};
    return c.add(op, {c.input(values)}, c.one_of({DataType::Int32, DataType::Int64}));
  });
  EXPECT_THAT(used, ElementsAre("arg extreme"));
}

TEST(CpuAccOperators, Fourier) {
  const auto used = check_random_graphs(60, [](Case& c) {
    const int64_t length = c.chance() ? int64_t{1} << c.between(0, 9) : c.between(3, c.one_of({24, 420}));
    const Shape shape{c.between(1, 24), length, c.one_of({1, 1, 3}), c.between(1, 2)};
    return c.add(Fourier{1, c.chance(), c.chance()}, {c.input({DataType::Float32, shape})});
  });
  EXPECT_THAT(used, ElementsAre("fourier"));
}

TEST(CpuAccOperators, AFewPlanesBecomePixels) {
  check_random_graphs(60, [](Case& c) {
    c.share = 0;
    c.steps = 0;
    return c.add(Transpose{{0, 2, 1}},
                 {c.input({c.usual_type(), {c.between(1, 2), c.between(2, 4), c.between(2, 90)}})});
  });
}

TEST(CpuAccOperators, TransposesAndSlices) {
  const auto used = check_random_graphs(250, [](Case& c) {
    c.steps = 0;
    c.share = 0;
    const Shape shape = any_shape(c);
    std::vector<int> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), c.random);
    Slice part;
    for (const int axis : order) {
      const int64_t start = c.chance(60) ? 0 : c.between(0, shape[axis] - 1);
      part.axes.push_back({start, c.chance(70) ? shape[axis] - start : 1});
    }
    return c.add(part, {c.add(Transpose{order}, {c.input(c.covering(c.usual_type()).with_shape(shape))})});
  });
  EXPECT_THAT(used, IsSupersetOf({"transpose", "copy"}));
}

}  // namespace
}  // namespace edgewise::testing
