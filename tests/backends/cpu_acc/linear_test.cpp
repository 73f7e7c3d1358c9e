#include "ops/linear.h"

#include <gmock/gmock.h>

#include "backends/cpu_acc/kernel_table.h"
#include "ops/binary.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/softmax.h"
#include "ops/unary.h"
#include "tests/backends/cpu_acc/harness.h"
#include "tests/support/random_layers.h"

namespace edgewise::testing {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::IsSupersetOf;

bool has_byte_kernel(const cpu_acc::KernelTable& kernels, std::string_view name) {
  const cpu_acc::GemmKernel* gemm = kernels.gemm.find(DataType::Int8, DataType::Int8);
  return gemm != nullptr && gemm->name == name;
}

/// Otherwise 8-bit layers may rightly choose the dot product, over Winograd too.
bool has_only_wide_products() { return !has_byte_kernel(cpu_acc::supported_kernels().front(), "i8"); }

bool any_set_has(std::string_view byte_kernel) {
  return std::ranges::any_of(cpu_acc::supported_kernels(), [&](const cpu_acc::KernelTable& kernels) {
    return is_under_test(kernels) && has_byte_kernel(kernels, byte_kernel);
  });
}

Form any_form(Case& c) {
  c.mixes_signs = true;
  return c.one_of({Form::Float, Form::Float, Form::Int8, Form::Int8, Form::UInt8, Form::Mixed, Form::Int16,
                   Form::RawSums, Form::Dynamic});
}

TEST(CpuAccLinear, Convolution) {
  const auto used = check_random_graphs(250, [](Case& c) {
    const Form form = any_form(c);
    const Window window = c.chance(25) ? same(1, c.between(1, 2)) : Window{any_axis(c), any_axis(c)};
    const int64_t groups = c.chance(75) ? 1 : c.between(2, 3);
    const Shape shape{c.between(1, 2), length_for(c, window[0], 9), length_for(c, window[1], 14),
                      groups * c.between(1, 9)};
    return add_conv(c, form, input_for(c, form, shape), window, groups * c.between(2, groups == 1 ? 50 : 12), groups);
  });
  EXPECT_THAT(used, IsSupersetOf({"conv f32", "conv i16", "gemm f32", "gemm i16"}));
}

TEST(CpuAccLinear, Dense) {
  const auto used = check_random_graphs(120, [](Case& c) {
    const Form form = any_form(c);
    const int64_t depth = c.between(1, 200);
    const Shape shape = c.one_of<Shape>({{depth}, {1, depth}, {c.between(2, 15), depth}, {2, c.between(1, 30), depth}});
    return add_layer(c, form, Dense{}, input_for(c, form, shape), {c.between(1, 300), depth});
  });
  EXPECT_THAT(used, IsSupersetOf({"gemm f32", "gemm i16", "gemm i16xi8"}));
}

TensorId rectified_row(Case& c, int64_t length) {
  const TensorId x = input_for(c, Form::Float, {1, 9});
  return c.add(Dense{.clamp = {.min = 0}}, {x, c.constant({DataType::Float32, {length, 9}})});
}

TEST(CpuAccLinear, ARowAfterAReluSkipsItsZeros) {
  const auto used = check_random_graphs(30, [](Case& c) {
    const int64_t depth = c.between(60, 300);
    return add_layer(c, Form::Float, Dense{}, rectified_row(c, depth), {c.between(30, 500), depth});
  });
  EXPECT_THAT(used, Contains("sparse row"));
}

TEST(CpuAccLinear, AZeroStillMeetsAnInfiniteWeight) {
  const auto used = check_random_graphs(4, [](Case& c) {
    Tensor weights = random_tensor({DataType::Float32, {100, 101}}, c.random);
    weights.data<float>()[weights.size() - c.between(1, 101)] = INFINITY;
    return c.add(Dense{}, {rectified_row(c, 101), c.add_constant(weights)});
  });
  EXPECT_FALSE(used.contains("sparse row"));
}

TEST(CpuAccLinear, WholeTilesOfWholePanels) {
  check_random_graphs(36, [](Case& c) {
    const Form form = c.one_of({Form::Float, Form::Int8, Form::Int16});
    const TensorId x = input_for(c, form, {1, c.between(2, 4), c.between(6, 14), c.between(4, 70)});
    return add_conv(c, form, x, same(c.between(1, 2)), c.between(13, 32));
  });
}

TEST(CpuAccLinear, FewOutputsAreDotProducts) {
  const auto used = check_random_graphs(30, [](Case& c) {
    const TensorId x =
        input_for(c, Form::Float, {c.between(1, 2), c.between(4, 20), c.between(4, 20), c.between(40, 130)});
    return add_conv(c, Form::Float, x, same(1), c.between(1, 4));
  });
  EXPECT_THAT(used, Contains("dot products"));
}

TEST(CpuAccLinear, LargeWeightsAreTakenInChunks) {
  check_random_graphs(4, [](Case& c) {
    const Form form = c.one_of({Form::Float, Form::Int8});
    return add_layer(c, form, Dense{}, input_for(c, form, {c.between(100, 150), 250}), {c.between(400, 470), 250});
  });
}

TEST(CpuAccLinear, Depthwise) {
  const auto used = check_random_graphs(250, [](Case& c) {
    const Form form = any_form(c);
    const Window window = c.chance(70) ? same(c.one_of({3, 5}), c.between(1, 2)) : Window{any_axis(c), any_axis(c)};
    const int64_t channels = c.chance(10) ? 128 : c.one_of({c.between(2, 40), 8 * c.between(1, 4)});
    const Shape shape{c.between(1, 2), length_for(c, window[0], 12), length_for(c, window[1], 20), channels};
    return add_conv(c, form, input_for(c, form, shape), window, channels, channels);
  });
  EXPECT_THAT(used, IsSupersetOf({"depthwise", "depthwise twice"}));
  EXPECT_EQ(used.contains("depthwise i8"), any_set_has("i8"));
}

TEST(CpuAccLinear, TheLargestDepthwiseSumsAreExact) {
  check_random_graphs(12, [](Case& c) {
    const int64_t side = c.one_of({3, 5, 7});
    Tensor x({DataType::Int16, {1, 9, 9, 10}, {{1}, {0}}});
    Tensor weights({DataType::Int8, {10, side, side, 1}, {{1}, {0}}});
    for (int16_t& value : x.values<int16_t>()) value = static_cast<int16_t>(c.between(32700, 32767));
    for (int8_t& value : weights.values<int8_t>()) value = static_cast<int8_t>(c.between(119, 127));
    return c.add(Conv{same(side), 10}, {c.input(x), c.add_constant(weights)}, DataType::Int32);
  });
}

TEST(CpuAccLinear, TransposedConvolution) {
  const auto used = check_random_graphs(150, [](Case& c) {
    const Form form = any_form(c);
    Window window{any_axis(c), any_axis(c)};
    for (WindowAxis& axis : window) axis.pad_after = c.between(-2, 2);
    const int64_t groups = c.chance(75) ? 1 : c.between(2, 3);
    const int64_t depth = c.between(1, 9);
    const TensorId x = input_for(c, form, {c.between(1, 2), c.between(6, 9), c.between(6, 12), groups * depth});
    return add_layer(c, form, TransposedConv{window, groups}, x,
                     {groups * c.between(1, 20), window[0].size, window[1].size, depth});
  });
  EXPECT_THAT(used, IsSupersetOf({"transposed f32", "transposed i16"}));
}

TEST(CpuAccLinear, Winograd) {
  const auto used = check_random_graphs(40, [](Case& c) {
    const Form form = c.one_of({Form::Float, Form::Float, Form::Int8, Form::UInt8, Form::Dynamic});
    Window window = same(3);
    for (WindowAxis& axis : window) axis = {3, 1, 1, c.between(0, 2), c.between(0, 2)};
    const TensorId x = input_for(c, form, {c.between(1, 2), c.between(5, 18), c.between(5, 26), c.between(24, 50)});
    return add_conv(c, form, x, window, c.between(17, 50));
  });
  EXPECT_THAT(used, IsSupersetOf({"winograd4 f32"}));
  if (has_only_wide_products()) {
    EXPECT_THAT(used, IsSupersetOf({"winograd4 i16", "winograd2 i16"}));
  }
}

TEST(CpuAccLinear, Sequences) {
  const auto used = check_random_graphs(80, [](Case& c) {
    const Form form = any_form(c);
    const Window window{{}, {c.between(1, 9), c.between(1, 4), c.one_of({1, 1, 3}), c.between(0, 6), c.between(0, 6)}};
    const int64_t groups = c.one_of({1, 1, 1, 2});
    const int64_t depth = c.between(2, 20);
    const int64_t length = 12 + length_for(c, window[1], c.one_of({5, 40, 700}));
    const TensorId x = input_for(c, form, {c.between(1, 2), 1, length, groups * depth});
    const Shape weights{groups * c.between(1, c.one_of({2, 20})), 1, window[1].size, depth};
    const bool transposed = form != Form::Dynamic && c.chance(30);
    return transposed ? add_layer(c, form, TransposedConv{window, groups}, x, weights)
                      : add_layer(c, form, Conv{window, groups}, x, weights);
  });
  EXPECT_THAT(used, IsSupersetOf({"conv f32", "conv i16", "transposed f32", "transposed i16"}));
}

TEST(CpuAccLinear, ASequenceWithOneOutputIsDotProducts) {
  const auto used = check_random_graphs(12, [](Case& c) {
    const Window window{{}, {c.between(3, 7), c.between(1, 2), 1, c.between(0, 6), c.between(0, 6)}};
    const Shape shape{c.between(1, 2), 1, c.between(50, 700), c.between(10, 32)};
    return add_conv(c, Form::Float, input_for(c, Form::Float, shape), window, 1);
  });
  EXPECT_THAT(used, ::testing::ElementsAre("dot products"));
}

TEST(CpuAccLinear, WinogradAlongASequence) {
  const auto used = check_random_graphs(24, [](Case& c) {
    const Window window{{},
                        {c.one_of({3, 4, 5, 7, 8, 11}), 1, c.one_of({1, 1, 2, 5}), c.between(0, 9), c.between(0, 9)}};
    const TensorId x = input_for(c, Form::Float, {c.between(1, 2), 1, c.between(260, 330), c.between(30, 40)});
    if (c.chance(30)) c.spoil_last_input();
    return add_conv(c, Form::Float, x, window, c.between(33, c.one_of({40, 100})));
  });
  EXPECT_THAT(used, Contains("winograd 1-D f32"));
}

TEST(CpuAccLinear, WinogradTransformsLargeWeightsAsItRuns) {
  int turn = 0;
  const auto used = check_random_graphs(2, [&](Case& c) {
    const Form form = turn++ == 0 ? Form::Float : Form::Int8;
    return add_conv(c, form, input_for(c, form, {1, 11, 12, c.between(225, 235)}), same(3), c.between(200, 210));
  });
  EXPECT_THAT(used, Contains("winograd4 f32"));
  if (has_only_wide_products()) {
    EXPECT_THAT(used, Contains("winograd4 i16"));
  }
}

TEST(CpuAccLinear, AnInputThatIsNotFiniteTouchesOnlyItsOwnWindows) {
  int turn = 0;
  const auto used = check_random_graphs(62, [&](Case& c) {
    const auto spoilt = [&](const Shape& shape) {
      const TensorId x = input_for(c, Form::Float, shape);
      c.spoil_last_input();
      return x;
    };
    if (++turn <= 2) return add_conv(c, Form::Float, spoilt({1, 11, 12, 230}), same(3), 203);  // In several chunks.
    if (turn % 3 == 0) {
      return add_conv(c, Form::Float, spoilt({c.between(1, 2), c.between(9, 18), c.between(9, 26), c.between(24, 40)}),
                      same(3), c.between(17, 70));
    }
    const Window window{any_axis(c), any_axis(c)};
    const int64_t groups = c.between(1, 4);
    const int64_t depth = c.between(1, 5);
    const TensorId x = spoilt({1, c.between(9, 12), c.between(9, 12), groups * depth});
    const Shape weights{groups * c.between(1, 5), window[0].size, window[1].size, depth};
    return turn % 3 == 1 ? add_layer(c, Form::Float, Conv{window, groups}, x, weights)
                         : add_layer(c, Form::Float, TransposedConv{window, groups}, x, weights);
  });
  EXPECT_THAT(used, IsSupersetOf({"winograd4 f32", "conv f32", "transposed f32"}));
}

TEST(CpuAccLinear, AHugeInputLeavesItsNeighboursTheirDigits) {
  const auto used = check_random_graphs(4, [](Case& c) {
    const TensorId x = input_for(c, Form::Float, {1, 16, 16, 32});
    c.inputs.back().data<float>()[0] = c.one_of({-1e9F, 1e30F});
    const TensorId y = add_conv(c, Form::Float, x, same(3), 32);
    return c.add(Slice{{{0, 1}, {2, 14}, {0, 16}, {0, 32}}}, {y});  // The rows whose windows do not hold it.
  });
  EXPECT_THAT(used, Contains("winograd4 f32"));
}

TEST(CpuAccLinear, AFilterOfOneSignKeepsItsSign) {
  check_random_graphs(6, [](Case& c) {
    Tensor x({DataType::Float32, {1, 16, 16, 32}});
    for (float& value : x.values<float>().first(c.between(5, 9) * 16 * 32)) value = c.real(0, 100);
    Tensor weights = random_tensor({DataType::Float32, {32, 3, 3, 32}}, c.random);
    const int64_t channel = c.between(0, 31);
    const float sign = c.one_of({-1.0F, 1.0F});
    for (float& weight : weights.values<float>().subspan(channel * 9 * 32, 9 * 32)) weight = sign * std::abs(weight);
    const TensorId sums = c.add(Conv{same(3)}, {c.input(x), c.add_constant(weights)});
    const TensorId own = c.add(Slice{{{0, 1}, {0, 16}, {0, 16}, {channel, 1}}}, {sums});
    return c.add(Unary{UnaryKind::Sqrt}, {c.add(Binary{BinaryKind::Mul}, {own, c.add_scalar(sign)})});
  });
}

TEST(CpuAccLinear, ExactModeUsesNoFloatWinograd) {
  Case c(0);
  c.built.outputs = {add_conv(c, Form::Float, input_for(c, Form::Float, {1, 16, 16, 32}), same(3), 32)};
  const auto kernel = [&](bool exact) {
    return run_stage(c, Settings({.backends = {"CpuAcc"}, .exact = exact})).steps.front().kernel;
  };
  EXPECT_THAT(kernel(false), ContainsRegex("winograd"));
  EXPECT_THAT(kernel(true), ContainsRegex("conv f32"));
}

TEST(CpuAccLinear, TheLargestSumsAreExact) {
  check_random_graphs(12, [](Case& c) {
    const int64_t depth = c.one_of({64, 112, 120, 300});
    Tensor x({DataType::UInt8, {1, 8, 8, depth}, {{1}, {0}}});
    Tensor weights({DataType::Int8, {32, 3, 3, depth}, {{1}, {0}}});
    std::ranges::fill(x.values<uint8_t>(), 255);
    std::ranges::fill(weights.values<int8_t>(), c.one_of<int8_t>({-128, 127}));
    return c.add(Conv{same(3)}, {c.input(x), c.add_constant(weights)}, DataType::Int32);
  });
}

TEST(CpuAccLinear, FactorsAboveOneSaturate) {
  check_random_graphs(20, [](Case& c) {
    const TensorId x = c.input({DataType::Int8, {3, 40}, {{1}, {0}}});
    const TensorId weights = c.constant({DataType::Int8, {20, 40}, {{1}, {0}}});
    return c.add(Dense{.rounding = c.rounding()}, {x, weights},
                 {DataType::Int8, {{c.one_of({0.7F, 1e-3F, 1e-6F})}, {5}}});
  });
}

TEST(CpuAccLinear, SumsBesideEveryTieRoundExactly) {
  check_random_graphs(8, [](Case& c) {
    constexpr int64_t kChannels = 16;
    const float scale = c.chance(80) ? c.real(0.6F, 1) : 1;  // Factors that floats cannot hold, or true ties.
    // With these weights, the sums are consecutive integers.
    Tensor x({DataType::Int8, {int64_t{127} * 256, 2}, {{scale}, {0}}});
    for (int64_t i = 0; i < x.size() / 2; ++i) {
      x.data<int8_t>()[2 * i] = static_cast<int8_t>(i % 127);
      x.data<int8_t>()[2 * i + 1] = static_cast<int8_t>(i / 127 - 128);
    }
    TensorType type{DataType::Int8, {kChannels, 2}, {{0x1p-7F, 0.5F, 0.75F}, std::vector<int32_t>(kChannels)}};
    while (std::ssize(type.quantization.scales) < kChannels) type.quantization.scales.push_back(c.real(0.005F, 0.02F));
    Tensor weights(type);
    for (int64_t i = 0; i < weights.size(); ++i) weights.data<int8_t>()[i] = i % 2 == 0 ? 1 : 127;
    return c.add(Dense{}, {c.input(x), c.add_constant(weights)},
                 {DataType::Int8, {{1}, {c.one_of({-128, -128, 3, 127})}}});
  });
}

TEST(CpuAccLinear, AsymmetricDynamicRanges) {
  check_random_graphs(20, [](Case& c) {
    const auto mode = c.one_of({InputQuantization::AsymmetricRows, InputQuantization::AsymmetricTensor});
    Tensor x({DataType::Float32, {c.one_of({1, 7, 900}), 70}});
    for (int64_t i = 0; i < x.size(); ++i) {  // Each row spans the same 255 steps.
      x.data<float>()[i] = static_cast<float>(i % 70 < 2 ? i % 70 * 255 - 55 : c.between(-55, 200)) / 64;
    }
    return c.add(Dense{.input_quantization = mode},
                 {c.input(x), c.constant({DataType::Int8, {9, 70}, {{0.01F}, {0}}})});
  });
}

TEST(CpuAccLinear, EachImageIsPaddedWithItsOwnZeroPoint) {
  check_random_graphs(30, [](Case& c) {
    const auto mode = c.one_of({InputQuantization::AsymmetricRows, InputQuantization::AsymmetricTensor});
    const int64_t depth = c.between(2, 20);
    Tensor x({DataType::Float32, {3, c.between(1, 6), c.between(1, 6), depth}});
    int64_t low = -c.between(0, 255);
    for (int64_t i = 0; i < x.size(); ++i) {  // Each range is 255 steps, from its own lowest value.
      const int64_t place = i % (x.size() / 3);
      if (place == 0 && mode == InputQuantization::AsymmetricRows) low = -c.between(0, 255);
      x.data<float>()[i] = static_cast<float>(low + (place < 2 ? place * 255 : c.between(0, 255))) / 64;
    }
    const ElementType weights = c.chance() ? c.covering(DataType::UInt8) : ElementType{DataType::Int8, {{0.01F}, {0}}};
    return c.add(Conv{.window = same(3, c.between(1, 2)), .input_quantization = mode},
                 {c.input(x), c.constant(weights.with_shape({c.between(2, 70), 3, 3, depth}))});
  });
}

TEST(CpuAccLinear, WeightsWithAZeroPointMultiplyAsBytes) {
  const auto used = check_random_graphs(30, [](Case& c) {
    const Window window = c.chance() ? same(1, c.between(1, 2)) : Window{any_axis(c), any_axis(c)};
    const Shape shape{c.between(1, 2), length_for(c, window[0], 9), length_for(c, window[1], 9), c.between(17, 30)};
    return add_conv(c, Form::UInt8, input_for(c, Form::UInt8, shape), window, c.between(40, 150));
  });
  if (any_set_has("i8")) {
    EXPECT_THAT(used, IsSupersetOf({"gemm i8 with offset", "conv i8 with offset"}));
  }
}

TEST(CpuAccLinear, OnlyWeightsThatCannotSaturateCountAsSmall) {
  for (const int largest : {64, -64, 65, -65}) {
    const auto used = check_random_graphs(6, [&](Case& c) {
      const int64_t depth = 2 * c.between(1, 100);
      Tensor x({DataType::UInt8, {c.between(1, 20), depth}, {{1}, {0}}});
      Tensor weights({DataType::Int8, {c.between(1, 40), depth}, {{1}, {0}}});
      std::ranges::fill(x.values<uint8_t>(), 255);
      std::ranges::fill(weights.values<int8_t>(), static_cast<int8_t>(largest < 0 ? -64 : 64));
      weights.data<int8_t>()[c.between(0, weights.size() - 1)] = static_cast<int8_t>(largest);
      return c.add(Dense{}, {c.input(x), c.add_constant(weights)}, DataType::Int32);
    });
    if (std::abs(largest) > 64) {
      EXPECT_FALSE(used.contains("gemm i8xi7"));
    } else if (any_set_has("i8xi7")) {
      EXPECT_THAT(used, Contains("gemm i8xi7"));
    }
  }
}

TEST(CpuAccLinear, MatMul) {
  check_random_graphs(100, [](Case& c) {
    const DataType type = c.usual_type();
    const MatMul op{c.chance(), c.rounding()};
    const int64_t depth = c.between(1, 40);
    const int64_t columns = c.between(1, 50);
    const TensorId a = c.input(c.covering(type).with_shape({c.one_of({1, 3}), 2, c.between(1, 70), depth}));
    const TensorId b = c.input(
        c.covering(c.either_sign(type))
            .with_shape({c.one_of({1, 2}), op.transpose_b ? columns : depth, op.transpose_b ? depth : columns}));
    return c.add(op, {a, b}, c.covering(c.either_sign(type), 4));
  });
}

TEST(CpuAccFusion, InvertedResidualsRunDepthFirst) {
  const auto used = check_random_graphs(8, [](Case& c) {
    const Form form = c.one_of({Form::Float, Form::Int8});
    const int64_t stride = c.between(1, 2);
    const int64_t wide = c.one_of({100, 128});
    c.steps = 2;  // One of the sum's own, and one from the inputs that rounded the other way on the way there.
    const TensorId x = input_for(c, form, {1, c.between(76, 80), c.between(38, 42), 6});
    TensorId y = c.add(Unary{UnaryKind::HardSwish}, {add_conv(c, form, x, same(1), wide)});
    y = add_conv(c, form, add_conv(c, form, y, same(c.one_of({3, 5}), stride), wide, wide), same(1), 6);
    return stride == 1 ? c.add(Binary{BinaryKind::Add}, {x, y}, c.covering(c.element(x), 2)) : y;
  });
  EXPECT_THAT(used, Contains("gemm f32 > depthwise > gemm f32"));
  EXPECT_THAT(used, Contains(ContainsRegex("gemm i.* > depthwise")));
}

TEST(CpuAccFusion, FusedLayersHandOverWideValues) {
  const auto used = check_random_graphs(8, [](Case& c) {
    const Form form = c.one_of({Form::Int8, Form::UInt8});
    const int64_t wide = c.one_of({100, 128});
    c.steps = 2;  // One of its own, and at most one from the few inputs that rounded the other way.
    const bool expands = c.chance();
    TensorId x = input_for(c, form, {1, c.between(76, 80), c.between(38, 42), expands ? 6 : wide});
    if (expands) x = add_conv(c, form, x, same(1), wide);
    x = add_conv(c, form, x, same(3), wide, wide);
    return expands ? x : add_conv(c, form, x, same(1), 6);
  });
  EXPECT_THAT(used, IsSupersetOf({ContainsRegex("gemm i.* > depthwise"), ContainsRegex("depthwise.* > gemm i")}));
}

TEST(CpuAccFusion, AttentionNeverHoldsAllItsScores) {
  const auto used = check_random_graphs(12, [](Case& c) {
    const int64_t heads = c.between(5, 7), queries = c.between(100, 130), depth = c.between(2, 9);
    const int64_t keys = c.chance(70) ? c.between(150, 170) : c.between(1, 40);
    const auto input = [&](const Shape& shape) { return c.input({DataType::Float32, shape}); };
    const int64_t shared = c.one_of({heads, int64_t{1}});
    const TensorId query = input({heads, queries, depth});
    const TensorId scores = c.add(MatMul{true}, {query, input({shared, keys, depth})});
    const TensorId masked = c.add(Binary{BinaryKind::Add}, {scores, input({c.one_of({queries, int64_t{1}}), keys})});
    const TensorId shares = c.add(Softmax{.axis = c.chance(80) ? 2 : 1, .beta = 0.7F}, {masked});
    return c.add(MatMul{}, {shares, input({shared, keys, c.between(1, 20)})});
  });
  EXPECT_THAT(used, Contains("matmul f32 > matmul f32"));
}

TEST(CpuAccFusion, LayersWriteIntoAConcatenation) {
  const auto used = check_random_graphs(40, [](Case& c) {
    const Form form = c.one_of({Form::Float, Form::Int8});
    const TensorId x = input_for(c, form, {c.between(1, 2), c.between(1, 12), c.between(1, 12), 24});
    std::vector<TensorId> parts{add_conv(c, form, x, same(1), c.between(10, 40)),
                                add_conv(c, form, x, same(3), c.between(10, 40)),
                                add_conv(c, form, x, same(3), 24, 24)};
    c.steps = 2;  // One, which the change of scale can stretch.
    for (TensorId& part : parts) part = c.add(Unary{UnaryKind::Abs}, {part}, c.type(x));
    parts.push_back(x);
    std::shuffle(parts.begin(), parts.end(), c.random);
    return c.add(Concat{3}, parts);
  });
  EXPECT_THAT(used, Contains("join"));
}

TEST(CpuAccLinear, Float16ArithmeticIsCloseWhereItIsAllowed) {
  const auto used = check_random_graphs(40, [](Case& c) {
    c.fp16 = true;
    c.share = 0.01;
    const Window window{any_axis(c), any_axis(c)};
    const Shape shape{1, length_for(c, window[0], 9), length_for(c, window[1], 14), c.between(1, 12)};
    return add_conv(c, Form::Float, input_for(c, Form::Float, shape), window, c.between(2, 50));
  });
  EXPECT_EQ(used.contains("conv f16"),
            cpu_acc::supported_kernels().front().gemm.find(DataType::Float16, DataType::Float16) != nullptr);
}

TEST(CpuAccLinear, TensorsBetweenLayersMayBeFloat16) {
  const auto used = check_random_graphs(30, [](Case& c) {
    c.fp16 = true;
    c.share = 0.01;
    const int64_t side = c.chance(10) ? 46 : c.between(5, 12);  // The large ones run depth first.
    const int64_t wide = side > 12 ? 36 : c.between(2, 40);
    const TensorId x = input_for(c, Form::Float, {1, side, side, c.between(2, 8)});
    const TensorId expanded = add_conv(c, Form::Float, x, same(1), wide);
    TensorId filtered = add_conv(c, Form::Float, expanded, same(c.one_of({3, 5})), wide, wide);
    if (c.chance(25)) filtered = c.add(Binary{BinaryKind::Add}, {filtered, expanded});
    if (c.chance(25)) return filtered;
    return add_conv(c, Form::Float, filtered, same(c.one_of({1, 1, 3})), c.between(1, 20));
  });
  EXPECT_EQ(used.contains("depthwise f16"), cpu_acc::supported_kernels().front().half_depthwise != nullptr);
}

TEST(CpuAccFusion, PoolsPullFromConvolutions) {
  const auto used = check_random_graphs(6, [](Case& c) {
    const Form form = c.one_of({Form::Float, Form::Int8});
    c.steps = 2;
    const int64_t side = form == Form::Float ? 43 : 86;
    const TensorId x = input_for(c, form, {1, side + c.between(0, 3), side + c.between(0, 3), c.one_of({3, 20})});
    const TensorId y = c.add(Unary{UnaryKind::LeakyRelu, 0.1F}, {add_conv(c, form, x, same(3), 40)});
    return c.add(Pool{PoolKind::Max, same(c.between(2, 3), 2)}, {y});
  });
  EXPECT_THAT(used, Contains(ContainsRegex("winograd.* > pool")));
  EXPECT_THAT(used, Contains(ContainsRegex("conv.* > pool")));
}

}  // namespace
}  // namespace edgewise::testing
