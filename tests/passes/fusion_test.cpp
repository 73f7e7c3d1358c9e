#include <numbers>

#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "tests/passes/optimized.h"

namespace edgewise::testing {
namespace {

using enum BinaryKind;
using enum UnaryKind;

struct Case {
  const char* name;
  Names expected;
  TensorId (*build)(PassGraph& g, TensorId x);
};

/// Each case starts from images whose values go well past the knees of the activations.
void check(std::initializer_list<Case> cases, double tolerance) {
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    PassGraph g;
    const TensorId wide = g(Tan, g(Tan, g.input({2, 5, 4, 3})));
    const TensorId y = each.build(g, g(Asinh, wide));
    const Names ops = g.optimized({y}, tolerance);
    EXPECT_EQ(Names(ops.begin() + 3, ops.end()), each.expected);
  }
}

TensorId padded(PassGraph& g, TensorId x, std::vector<int64_t> before = {0, 1, 0, 0}, TensorId value = kNoTensor) {
  return g.add(Pad{std::move(before), {0, 2, 1, 0}}, {x, value});
}
TensorId pooled(PassGraph& g, TensorId x, PoolKind kind) {
  return g.add(Pool{kind, Window(2, WindowAxis{3, 2, 1, 1, 0})}, {x});
}
TensorId mean(PassGraph& g, TensorId x, const std::vector<int64_t>& axes = {-1}) {
  return reduce(g, ReduceKind::Mean, x, axes, true);
}

TEST(Simplification, RemovesWhatChangesNothing) {
  check(
      {
          {"reshape there and back",
           {},
           [](PassGraph& g, TensorId x) { return reshape(g, reshape(g, x, {120}), g.shape(x)); }},
          {"reshape chain",
           {"Reshape"},
           [](PassGraph& g, TensorId x) {
             return reshape(g, reshape(g, x, {120}), {2, 60});
           }},
          {"no padding",
           {},
           [](PassGraph& g, TensorId x) {
             return g.add(Pad{{0, 0, 0, 0}, {0, 0, 0, 0}}, {x});
           }},
          {"a reversal stays", {"Slice"}, [](PassGraph& g, TensorId x) { return slice(g, x, 1, 4, 5, -1); }},
          {"slices merge",
           {"Slice"},
           [](PassGraph& g, TensorId x) { return slice(g, slice(g, x, 1, 4, 4, -1), 1, 1, 2, 2); }},
          {"empty part",
           {},
           [](PassGraph& g, TensorId x) {
             return concat(g, {g.constant({2, 0, 4, 3}), x}, 1);
           }},
          {"widen and narrow",
           {},
           [](PassGraph& g, TensorId x) { return cast(g, cast(g, x, DataType::Float64), DataType::Float32); }},
          {"narrow and widen",
           {"Cast", "Cast"},
           [](PassGraph& g, TensorId x) { return cast(g, cast(g, x, DataType::Float16), DataType::Float32); }},
          {"neutral operands", {}, [](PassGraph& g, TensorId x) { return g(Sub, g(Add, g(Mul, x, 1.0), -0.0), 0.0); }},
          {"zero less x", {"Sub"}, [](PassGraph& g, TensorId x) { return g(Sub, g.add_scalar(0), x); }},
          {"square", {"Square"}, [](PassGraph& g, TensorId x) { return g(Pow, x, 2.0); }},
          {"exact reciprocal", {"Mul"}, [](PassGraph& g, TensorId x) { return g(Div, x, 8.0); }},
          {"inexact reciprocal", {"Div"}, [](PassGraph& g, TensorId x) { return g(Div, x, 49.0); }},
          {"bounds", {"Clip"}, [](PassGraph& g, TensorId x) { return g(Min, g(Max, x, -1.0), 0.5); }},
          {"disjoint bounds", {"Clip", "Clip"}, [](PassGraph& g, TensorId x) { return g(Min, g(Max, x, 1.0), 0.5); }},
          {"common nodes", {"Exp", "Sub"}, [](PassGraph& g, TensorId x) { return g(Sub, g(Exp, x), g(Exp, x)); }},
          {"broadcast operand",
           {"Slice", "Sub"},
           [](PassGraph& g, TensorId x) { return g(Sub, x, broadcast(g, slice(g, x, 1, 0, 1), g.shape(x))); }},
      },
      0);
}

TensorId tanh_gate(PassGraph& g, TensorId x, double cubic) {
  return g(Add, g(Tanh, g(Mul, g(Add, x, g(Mul, g(Pow, x, 3.0), cubic)), 0.7978846)), 1.0);
}

TEST(Fusion, RecognisesActivations) {
  check(
      {
          {"silu", {"Silu"}, [](PassGraph& g, TensorId x) { return g(Mul, g(Sigmoid, x), x); }},
          {"another's gate",
           {"Abs", "Sigmoid", "Mul"},
           [](PassGraph& g, TensorId x) { return g(Mul, g(Sigmoid, g(Abs, x)), x); }},
          {"hard sigmoid",
           {"HardSigmoid"},
           [](PassGraph& g, TensorId x) { return g(Div, g(Clip, g(Add, x, 3.0), 0, 6), 6.0); }},
          {"hard swish, divided last",
           {"HardSwish"},
           [](PassGraph& g, TensorId x) { return g(Div, g(Mul, x, g(Clip, g(Add, x, 3.0), 0, 6)), 6.0); }},
          {"hard swish from a clamped sum",
           {"HardSwish"},
           [](PassGraph& g, TensorId x) {
             return g(Mul, x, g(Mul, g.add(Binary{Add, {0, 6}}, {x, g.add_scalar(3)}), 1 / 6.0));
           }},
          {"a gentler ramp",
           {"HardSigmoid", "Mul"},
           [](PassGraph& g, TensorId x) { return g(Mul, x, g(HardSigmoid, x, 0.2F, 0.5F)); }},
          {"gelu, halved last",
           {"Gelu"},
           [](PassGraph& g, TensorId x) {
             return g(Mul, g(Mul, x, g(Add, g(Erf, g(Div, x, std::numbers::sqrt2)), 1.0)), 0.5);
           }},
          {"gelu from erfc",
           {"Gelu"},
           [](PassGraph& g, TensorId x) {
             return g(Mul, g(Mul, x, 0.5), g(Sub, g.add_scalar(1), g(Erf, g(Mul, g(Negate, x), 0.70710678))));
           }},
          {"gelu by tanh",
           {"GeluTanh"},
           [](PassGraph& g, TensorId x) { return g(Mul, x, g(Mul, tanh_gate(g, x, 0.044715), 0.5)); }},
          {"another cubic",
           {"Square", "Mul", "Mul", "Add", "Mul", "Tanh", "Add", "Mul"},
           [](PassGraph& g, TensorId x) { return g(Mul, x, tanh_gate(g, x, 0.05)); }},
          {"leak", {"LeakyRelu"}, [](PassGraph& g, TensorId x) { return g(Max, g(Mul, x, 0.1), x); }},
          {"a slope above one", {"Mul", "Max"}, [](PassGraph& g, TensorId x) { return g(Max, g(Mul, x, 1.5), x); }},
      },
      1e-5);
}

TEST(Fusion, RecognisesNormalisation) {
  check(
      {
          {"as PyTorch",
           {"Normalize"},
           [](PassGraph& g, TensorId x) {
             const TensorId centred = g(Sub, x, mean(g, x));
             const TensorId normal = g(Div, centred, g(Sqrt, g(Add, mean(g, g(Pow, centred, 2.0)), 1e-2)));
             return g(Add, g(Mul, normal, g.constant({3})), g.constant({3}));
           }},
          {"root mean square",
           {"Normalize"},
           [](PassGraph& g, TensorId x) {
             return g(Mul, g.constant({3}),
                      g(Mul, x, g(Div, g.add_scalar(1), g(Sqrt, g(Add, mean(g, g(Mul, x, x)), 1e-2)))));
           }},
          {"as TensorFlow, per instance",
           {"Normalize"},
           [](PassGraph& g, TensorId x) {
             const TensorId centre = mean(g, x, {1, 2});
             const TensorId gain =
                 g(Mul, g(Rsqrt, g(Add, mean(g, g(SquaredDifference, x, centre), {1, 2}), 1e-3)), g.constant({3}));
             return g(Add, g(Mul, x, gain), g(Sub, g.constant({3}), g(Mul, centre, gain)));
           }},
          {"from the mean of squares",
           {"Normalize"},
           [](PassGraph& g, TensorId x) {
             const auto average = [&](TensorId v) { return g(Mul, reduce(g, ReduceKind::Sum, v, {1}, false), 0.2); };
             const TensorId centre = average(x);
             const TensorId variance = g(Max, g(Sub, average(g(Mul, x, x)), g(Mul, centre, centre)), 0.0);
             const TensorId gain = g(Reciprocal, g(Sqrt, g(Add, unsqueeze(g, variance, 1), 1e-2)));
             return g(Mul, g(Sub, x, unsqueeze(g, centre, 1)), g(Mul, gain, g.constant({3})));
           }},
          {"softmax",
           {"Softmax"},
           [](PassGraph& g, TensorId x) {
             const TensorId powers = g(Exp, g(Sub, x, reduce(g, ReduceKind::Max, x, {2}, true)));
             return g(Div, powers, reduce(g, ReduceKind::Sum, powers, {2}, true));
           }},
          {"a mean over other axes only centres",
           {"Mean", "Sub", "Normalize"},
           [](PassGraph& g, TensorId x) {
             const TensorId centred = g(Sub, x, mean(g, x, {1}));
             return g(Div, centred, g(Sqrt, g(Add, mean(g, g(Square, centred)), 1e-2)));
           }},
      },
      1e-5);
}

TEST(Simplification, ReducesOneRunOfAxesAtATime) {
  check(
      {
          {"neighbours",
           {"Mean"},
           [](PassGraph& g, TensorId x) {
             return mean(g, x, {1, 2});
           }},
          {"apart",
           {"Mean", "Mean"},
           [](PassGraph& g, TensorId x) {
             return mean(g, x, {0, 1, 3});
           }},
          {"root mean square",
           {"Square", "Mean", "Mean", "Add", "Rsqrt", "Mul", "Broadcast", "Mul", "Add"},
           [](PassGraph& g, TensorId x) {
             return g.add(Normalize{{1, 3}, 0.1F, false}, {x, g.constant({4, 1}), g.constant({3})});
           }},
      },
      1e-5);
}

TEST(Fusion, FoldsIntoLayers) {
  check(
      {
          {"batch norm and ReLU",
           {"Conv"},
           [](PassGraph& g, TensorId x) {
             const TensorId centred = g(Sub, g.conv(x, 4), g.constant({4}));
             return g.relu(
                 g(Add, g(Mul, g.constant({1, 1, 4}), g(Div, centred, g(Exp, g.constant({4})))), g.constant({4})));
           }},
          {"a factor past a clamp",
           {"Conv"},
           [](PassGraph& g, TensorId x) { return g(Mul, g(Clip, g.conv(x, 4), -1, 6), 0.3); }},
          {"no offset past a clamp",
           {"Conv", "Add"},
           [](PassGraph& g, TensorId x) { return g(Add, g.relu(g.conv(x, 4)), g.constant({4})); }},
          {"not along the width",
           {"Conv", "Mul"},
           [](PassGraph& g, TensorId x) {
             return g(Mul, g.conv(x, 4), g.constant({4, 1}));
           }},
          {"not with another reader",
           {"Conv", "Clip", "Sub"},
           [](PassGraph& g, TensorId x) {
             const TensorId y = g.conv(x, 4);
             return g(Sub, g.relu(y), y);
           }},
          {"transposed",
           {"TransposedConv"},
           [](PassGraph& g, TensorId x) {
             return g(
                 Mul,
                 g.add(TransposedConv{Window(2, WindowAxis{2, 2})}, {x, g.constant({4, 2, 2, 3}), g.constant({4})}),
                 g.constant({4}));
           }},
          {"matrix and bias, through a reshape",
           {"Dense", "Reshape"},
           [](PassGraph& g, TensorId x) {
             return g.relu(g(Add, reshape(g, g.add(MatMul{}, {x, g.constant({3, 6})}), {40, 6}), g.constant({6})));
           }},
          {"dynamic range",
           {"Dense"},
           [](PassGraph& g, TensorId x) {
             const TensorId weights = g.constant({4, 3}, {DataType::Int8, {{0.01F}, {0}}});
             return g(Add,
                      g(Mul, g.add(Dense{.input_quantization = InputQuantization::AsymmetricTensor}, {x, weights}),
                        g.constant({4})),
                      2.0);
           }},
          {"padding", {"Conv"}, [](PassGraph& g, TensorId x) { return g.conv(padded(g, x), 2); }},
          {"padded channels",
           {"Pad", "Conv"},
           [](PassGraph& g, TensorId x) {
             return g.conv(padded(g, x, {0, 1, 0, 1}), 2);
           }},
          {"padded with ones",
           {"Pad", "Conv"},
           [](PassGraph& g, TensorId x) {
             return g.conv(padded(g, x, {0, 1, 0, 0}, g.add_scalar(1)), 2);
           }},
          {"padded average",
           {"AveragePool"},
           [](PassGraph& g, TensorId x) { return g.relu(pooled(g, padded(g, x), PoolKind::Average)); }},
          {"padded maximum",
           {"Pad", "MaxPool"},
           [](PassGraph& g, TensorId x) { return pooled(g, padded(g, x), PoolKind::Max); }},
      },
      2e-5);
}

TEST(Fusion, KeepsTheBitsOfIntegerNodes) {
  const ElementType steps{DataType::Int8, {{0.05F}, {-9}}};
  for (const float scale : {0.05F, 0.04F}) {
    PassGraph g;
    const TensorId weights = g.constant({4, 3, 3, 3}, {DataType::Int8, {{0.002F}, {0}}});
    const TensorId sums = g.add(g.same_conv(), {padded(g, g.input({1, 5, 4, 3}, steps)), weights});
    const TensorId y = g.add(Unary{Clip, 0, 3}, {sums}, {DataType::Int8, {{scale}, {-9}}});
    EXPECT_EQ(g.optimized({y}), scale == 0.05F ? Names{"Conv"} : (Names{"Conv", "Clip"}));
  }
}

TEST(PoolBeforeActivation, OnlyWhereTheMaximumPicksTheSameValue) {
  const auto optimized = [](const ElementType& input, const ElementType& output, float slope, WindowAxis axis) {
    PassGraph g;
    g.passes = optimize_for_kernels;
    const TensorId leaky = g.add(Unary{UnaryKind::LeakyRelu, slope}, {g.input({1, 9, 8, 5}, input)}, output);
    return g.optimized({g.add(Pool{PoolKind::Max, Window(2, axis)}, {leaky})});
  };
  const Names moved{"MaxPool", "LeakyRelu"};
  const Names kept{"LeakyRelu", "MaxPool"};
  const ElementType wide(DataType::Int8, {{0.1F}, {3}});
  const ElementType narrow(DataType::Int8, {{0.06F}, {-90}});
  EXPECT_EQ(optimized(DataType::Float32, DataType::Float32, 0.1F, {2, 2}), moved);
  EXPECT_EQ(optimized(wide, narrow, 0.1F, {3, 2, 1, 1, 1}), moved);
  EXPECT_EQ(optimized(wide, narrow, -0.1F, {2, 2}), kept);
  EXPECT_EQ(optimized(wide, narrow, 0.1F, {2, 2, 1, 2, 0}), kept);  // The first window holds only padding.
}

}  // namespace
}  // namespace edgewise::testing
