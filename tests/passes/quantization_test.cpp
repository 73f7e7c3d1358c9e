#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/softmax.h"
#include "tests/passes/optimized.h"

namespace edgewise::testing {
namespace {

const ElementType kInput{DataType::UInt8, {{0.02F}, {120}}};
const ElementType kOutput{DataType::UInt8, {{0.07F}, {31}}};
const std::vector<float> kWeightScales{0.003F, 0.004F};

/// Builds as the ONNX reader does: float operators between Dequantize and Quantize.
struct Qdq : PassGraph {
  TensorId real(TensorId id) { return add(Dequantize{}, {id}); }
  TensorId real_input(Shape shape = {1, 5, 4, 3}, const ElementType& element = kInput) {
    return real(input(std::move(shape), element));
  }
  TensorId stored(TensorId id, const ElementType& element = kOutput) {
    return add(Quantize{Rounding::NearestEven}, {id}, element);
  }
  TensorId weights() {
    return move_axis(*this, real(constant({2, 3, 3, 3}, {DataType::Int8, {kWeightScales, {0, 0}}})), 1, -1);
  }
  TensorId max_pool(TensorId x) { return add(Pool{PoolKind::Max, Window(2, WindowAxis{2, 2})}, {x}); }
};

TEST(Quantization, FoldsAConvolutionWithEachKindOfBias) {
  for (const float bias_scale : {0.0F, 0.02F * kWeightScales[0], 0.001F}) {
    Qdq g;
    const TensorId bias =
        bias_scale == 0 ? g.constant({2}) : g.real(g.constant({2}, {DataType::Int32, {{bias_scale}, {0}}}));
    const TensorId y = g.stored(g.relu(g.add(g.same_conv(), {g.real_input(), g.weights(), bias})));
    EXPECT_EQ(g.optimized({y}, 1), Names{"Conv"});
    EXPECT_EQ(g.built.nodes[0].op.as<Conv>()->rounding, Rounding::NearestEven);
  }
}

TEST(Quantization, KeepsAFloatBiasThatTheSumsCannotHold) {
  Qdq g;
  const TensorId x = g.real_input({1, 5, 4, 3}, {DataType::Int8, {{1e-9F}, {0}}});
  const TensorId y = g.stored(g.add(g.same_conv(), {x, g.weights(), g.add_constant(floats({2}, {3, 5}))}));
  EXPECT_EQ(g.optimized({y}), (Names{"Conv", "Cast", "Mul", "Add", "Quantize"}));
}

TEST(Quantization, FoldsAMatMulWithItsBiasThroughReshapes) {
  Qdq g;
  const TensorId matrix = g.real(g.constant({60, 2}, {DataType::Int8, {kWeightScales, {0, 0}, 1}}));
  const TensorId product = g.add(MatMul{}, {reshape(g, g.real_input(), {1, 60}), matrix});
  const TensorId y = g.stored(reshape(g, g(BinaryKind::Add, product, g.constant({2})), {2}));
  EXPECT_EQ(g.optimized({y}, 1), (Names{"Reshape", "Dense", "Reshape"}));
}

TEST(Quantization, SumsInIntegersWhereTheOutputStaysFloat) {
  Qdq g;
  const TensorId y = g.relu(g.add(g.same_conv(), {g.real_input(), g.weights(), g.constant({2})}));
  EXPECT_EQ(g.optimized({y}, 1e-5), (Names{"Conv", "Cast", "Mul", "Add"}));
}

TEST(Quantization, FoldsOtherOperatorsToTheVeryBits) {
  using Build = TensorId (*)(Qdq&, TensorId);
  const std::pair<Names, Build> cases[] = {
      {{"Sigmoid"}, [](Qdq& g, TensorId x) { return g(UnaryKind::Sigmoid, x); }},
      {{"Silu"}, [](Qdq& g, TensorId x) { return g(UnaryKind::Silu, x); }},
      {{"Add"}, [](Qdq& g, TensorId x) { return g.relu(g(BinaryKind::Add, x, g.real_input({3}, kOutput))); }},
      {{"Mul"}, [](Qdq& g, TensorId x) { return g(BinaryKind::Mul, g.real(g.constant({3}, kOutput)), x); }},
      {{"Mul"}, [](Qdq& g, TensorId x) { return g(BinaryKind::Mul, x, -0.7); }},
      {{"Mean", "Reshape"},
       [](Qdq& g, TensorId x) {
         return reduce(g, ReduceKind::Mean, x, {1, 2}, false);
       }},
      {{"Dequantize", "Dequantize", "Div", "Quantize"},
       [](Qdq& g, TensorId x) { return g(BinaryKind::Div, x, g.real_input({3})); }},
      {{"Softmax"}, [](Qdq& g, TensorId x) { return g.add(Softmax{3}, {x}); }},
      {{"AveragePool"},
       [](Qdq& g, TensorId x) {
         return g.add(Pool{PoolKind::Average, Window(2, WindowAxis{2})}, {x});
       }},
      {{"MaxPool", "Quantize"}, [](Qdq& g, TensorId x) { return g.max_pool(x); }},
      {{"Quantize", "Concat"},
       [](Qdq& g, TensorId x) {
         return concat(g, {x, g.real_input({1, 5, 4, 2}, kOutput)}, 3);
       }},
      {{"Quantize", "Pad"},
       [](Qdq& g, TensorId x) {
         return g.add(Pad{{0, 1, 1, 0}, {0, 0, 0, 0}}, {x, g.add_scalar(1.5)});
       }},
  };
  for (const auto& [expected, build] : cases) {
    Qdq g;
    EXPECT_EQ(g.optimized({g.stored(build(g, g.real_input()))}), expected);
  }
}

TEST(Quantization, DropsARoundTripUnderEitherRule) {
  Qdq g;
  const TensorId moved = transpose(g, g.max_pool(g.real_input()), {0, 3, 1, 2});
  EXPECT_EQ(g.optimized({g.add(Quantize{}, {moved}, kInput)}), (Names{"MaxPool", "Transpose"}));
}

TEST(Quantization, LeavesFloatArithmeticOfTfliteAlone) {
  Qdq g;
  EXPECT_EQ(g.optimized({g.add(Quantize{}, {g(UnaryKind::Sin, g.real_input())}, kOutput)}),
            (Names{"Dequantize", "Sin", "Quantize"}));
}

TEST(Quantization, LeavesANegativeScaleAroundAMaximum) {
  const ElementType negative{DataType::Int8, {{-0.1F}, {0}}};
  Qdq g;
  EXPECT_EQ(g.optimized({g.stored(g.max_pool(g.real_input({1, 4, 4, 2}, negative)), negative)}),
            (Names{"Dequantize", "MaxPool", "Quantize"}));
}

TEST(ConstantChannels, AreDroppedWithoutChangingABit) {
  for (const bool with_depthwise : {false, true}) {
    PassGraph g;
    const auto steps = [](float scale, int32_t zero) { return ElementType(DataType::Int8, {{scale}, {zero}}); };
    const auto layer = [&](const Conv& op, TensorId x, const Shape& shape, const Quantization& quantization,
                           const std::vector<double>& bias) {
      const TensorId biases = g.add_constant(make_tensor({DataType::Int32, {shape.front()}}, bias));
      return g.add(op, {x, g.constant(shape, {DataType::Int8, quantization}), biases}, steps(0.02F, -100));
    };
    // Of every four filters one is alive, two are stuck at zero, and one is stuck above it, so that padding shows.
    Quantization scales{{}, std::vector<int32_t>(32)};
    std::vector<double> bias;
    for (int o = 0; o < 32; ++o) {
      scales.scales.push_back(o % 4 == 0 ? 0.005F : 1e-7F);
      bias.push_back(o % 4 == 0 ? 50 : (o % 4 == 3 ? 5e8 : -5e8));
    }
    const Quantization plain{{0.003F}, {0}};
    TensorId x = layer({Window(2), 1, {.min = 0}}, g.input({2, 5, 5, 4}, steps(0.02F, 3)), {32, 1, 1, 4}, scales, bias);
    if (with_depthwise) x = layer({g.same_conv().window, 32}, x, {32, 3, 3, 1}, plain, std::vector<double>(32, 900));
    g.optimized({layer({Window(2, {2})}, x, {6, 2, 2, 32}, plain, {1, 2, 3, 4, 5, 6})});
    EXPECT_EQ(g.dimension(g.built.nodes.back().input(0), -1), with_depthwise ? 16 : 8);
  }
}

}  // namespace
}  // namespace edgewise::testing
