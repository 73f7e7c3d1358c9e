#include <algorithm>
#include <numeric>

#include <gmock/gmock.h>

#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/unary.h"
#include "tests/backends/gpu_acc/harness.h"
#include "tests/support/random_layers.h"
#include "tests/support/random_operators.h"

namespace edgewise::testing {
namespace {

using ::testing::IsSupersetOf;

Shape small_shape(Case& c, int64_t rank) {
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(c.between(2, axis + 1 == rank ? 13 : 5));
  return shape;
}

TensorId gpu_input(Case& c, const Shape& shape) { return c.input(c.covering(gpu_type(c)).with_shape(shape)); }

TEST(GpuAccKernels, Pools) {
  const auto used = check_on_gpu(40, [](Case& c) {
    Pool op{c.one_of({PoolKind::Max, PoolKind::Average}), {any_axis(c), any_axis(c)}};
    const Shape shape{c.between(1, 2), length_for(c, op.window[0], 6), length_for(c, op.window[1], 6), c.between(1, 9)};
    if (c.chance(25)) op = {PoolKind::Average, {{shape[1]}, {shape[2]}}};
    if (c.chance()) op.counted_padding = {{op.window[0].pad_before, 0}, {0, op.window[1].pad_after}};
    op.clamp = is_sweep() ? c.clamp() : Clamp{-0.5F, 0.75F};
    if (is_sweep()) op.rounding = c.rounding();
    c.steps = op.kind == PoolKind::Average && op.rounding == Rounding::NearestEven;
    return c.add(op, {gpu_input(c, shape)});
  });
  EXPECT_THAT(used, IsSupersetOf({"pool", "reduce"}));
}

TEST(GpuAccKernels, Reductions) {
  check_on_gpu(24, [](Case& c) {
    Shape shape = small_shape(c, c.between(1, 4));
    if (c.chance(30)) shape[c.between(0, std::ssize(shape) - 1)] = 70;
    const TensorId x = gpu_input(c, shape);
    Reduce op{ReduceKind::Mean};
    for (int axis = 0; axis < c.rank(x); ++axis) {
      if (c.chance() || (op.axes.empty() && axis + 1 == c.rank(x))) op.axes.push_back(axis);
    }
    if (is_sweep())
      op = {c.one_of({ReduceKind::Sum, ReduceKind::Mean, ReduceKind::Min, ReduceKind::Max}), op.axes, c.rounding()};
    if (is_sweep() && c.element(x) == DataType::Float32 && c.chance(20)) op.kind = ReduceKind::Product;
    c.steps = op.rounding == Rounding::NearestEven;
    c.share = 1e-4;  // The sums cancel.
    return c.add(op, {x}, op.kind <= ReduceKind::Mean ? c.covering(c.element(x), 2) : c.type(x));
  });
}

TEST(GpuAccKernels, SoftmaxAndNormalisation) {
  check_on_gpu(20, [](Case& c) {
    Shape shape = small_shape(c, 3);
    if (c.chance(30)) shape = {2, 2, 150};
    const int last = static_cast<int>(c.between(1, 2));
    if (c.chance()) {
      const Normalize op{c.chance() ? std::vector{last} : std::vector{last - 1, last}, 1e-2F,
                         !is_sweep() || c.chance()};
      const TensorType channels{DataType::Float32, {shape.back()}};
      return c.add(op, {c.input({DataType::Float32, shape}), c.constant(channels), c.constant(channels)});
    }
    const Softmax op{last, c.one_of({1.0F, 0.3F, -2.0F}), is_sweep() && c.chance()};
    c.steps = 1;
    if (is_sweep() ? c.chance() : last == 1) return c.add(op, {c.input({DataType::Float32, shape})});
    const Quantization usual = op.logarithm ? Quantization{{1.0F / 16}, {127}} : Quantization{{1.0F / 256}, {-128}};
    return c.add(op, {c.input(c.covering(DataType::Int8, 4).with_shape(shape))}, {DataType::Int8, usual});
  });
}

TEST(GpuAccKernels, Resize) {
  check_on_gpu(12, [](Case& c) {
    const TensorId x = gpu_input(c, small_shape(c, 4));
    Resize op{c.one_of({Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic})};
    if (is_sweep()) op.rounding = c.rounding();
    const int first = static_cast<int>(c.between(1, 2));
    for (int axis = first; axis <= first + c.chance(80); ++axis) {
      ResizeAxis& along = op.axes.emplace_back(ResizeAxis{axis, 1 << static_cast<int>(op.interpolation)});
      for (int64_t i = c.between(2, 7) * along.taps; i > 0; --i) {
        along.sources.push_back(static_cast<int32_t>(c.between(0, c.dimension(x, axis) - 1)));
        along.weights.push_back(along.taps == 1 ? 1 : c.real(0, 1) / static_cast<float>(along.taps));
      }
    }
    c.steps = op.interpolation != Interpolation::Nearest;
    return c.add(op, {x});
  });
}

TensorId any_movement(Case& c, TensorId x) {
  Shape shape = c.shape(x);
  Transpose transpose{std::vector<int>(shape.size())};
  std::iota(transpose.permutation.begin(), transpose.permutation.end(), 0);
  std::shuffle(transpose.permutation.begin(), transpose.permutation.end(), c.random);
  Slice slice;
  Pad pad{.mode = c.one_of({PadMode::Constant, PadMode::Constant, PadMode::Reflect, PadMode::Symmetric, PadMode::Edge,
                            PadMode::Wrap})};
  for (const int64_t length : shape) {
    const int64_t start = c.between(0, length - 2);
    slice.axes.push_back(c.one_of<SliceAxis>({{start, length - start}, {0, (length + 1) / 2, 2}, {length - 1, 2, -1}}));
    pad.before.push_back(c.one_of({0, 0, 1, 4}));
    pad.after.push_back(c.between(0, 3));
  }
  switch (c.between(0, 4)) {
    case 0:
      return c.add(transpose, {x});
    case 1:
      return c.add(slice, {x});
    case 2:
      return c.add(pad, {x, c.chance() ? c.constant(ElementType(c.type(x)).with_shape({})) : kNoTensor});
    case 3:
      std::shuffle(shape.begin(), shape.end(), c.random);
      return c.add(Reshape{shape}, {x});
    default:
      Shape single = shape;
      single[c.between(0, std::ssize(shape) - 1)] = 1;
      return c.add(Broadcast{shape}, {c.input(ElementType(c.type(x)).with_shape(single))});
  }
}

TEST(GpuAccKernels, Movement) {
  const auto used = check_on_gpu(50, [](Case& c) {
    const Shape shape = small_shape(c, is_sweep() ? c.between(1, 5) : 3);
    return any_movement(c, is_sweep() ? gpu_input(c, shape) : c.input(c.covering(DataType::Int8).with_shape(shape)));
  });
  EXPECT_THAT(used, IsSupersetOf({"remap slices", "remap elements", "reshape", "view"}));
}

TEST(GpuAccKernels, Concatenation) {
  const auto used = check_on_gpu(16, [](Case& c) {
    Shape shape = small_shape(c, 3);
    const ElementType element = c.covering(is_sweep() ? gpu_type(c) : DataType::Float32);
    const int axis = static_cast<int>(c.between(0, 2));
    std::vector<TensorId> parts;
    for (int i = c.one_of({2, 2, 10}); i > 0; --i) {
      shape[axis] = c.one_of({1, 3, 4, 8});
      parts.push_back(i == 2 ? c.constant(element.with_shape(shape)) : c.input(element.with_shape(shape)));
    }
    shape[axis] = 0;
    parts.insert(parts.begin() + 1, c.input(element.with_shape(shape)));
    return c.add(Concat{axis}, parts);
  });
  EXPECT_THAT(used, IsSupersetOf({"concat slices", "concat elements"}));
}

TEST(GpuAccKernels, FunctionsOfOneValue) {
  using enum UnaryKind;
  int turn = 0;
  check_on_gpu(is_sweep() ? 9 : 4, [&](Case& c) {
    constexpr UnaryKind kCommon[] = {Clip, LeakyRelu, HardSwish, Sigmoid};
    const auto kind = is_sweep() ? static_cast<UnaryKind>(turn++ % (static_cast<int>(GeluTanh) + 1)) : kCommon[turn++];
    Tensor values = random_tensor({DataType::Float32, {64}}, c.random);
    for (float& value : values.values<float>().first(32)) value *= 5;
    values.data<float>()[0] = std::nanf("");
    return c.add(Unary{kind, 0.2F, 0.6F}, {c.input(values)});
  });
}

TEST(GpuAccKernels, BroadcastingArithmetic) {
  using enum BinaryKind;
  check_on_gpu(is_sweep() ? 40 : 10, [](Case& c) {
    Shape shapes[2] = {small_shape(c, c.between(0, 4))};
    shapes[1] = shapes[0];
    for (size_t axis = 0; axis < shapes[0].size(); ++axis) {
      if (c.chance()) shapes[c.chance(30) ? 0 : 1][axis] = 1;
    }
    if (!shapes[1].empty() && shapes[1][0] == 1) shapes[1].erase(shapes[1].begin());
    const DataType type = gpu_type(c);
    const Binary op{c.one_of({Add, Sub, Mul, Div, Min, Max, SquaredDifference, PRelu, Pow, Atan2}), c.clamp(),
                    c.rounding()};
    c.steps = op.rounding == Rounding::NearestEven || op.kind == Div || op.kind == Pow || op.kind == Atan2;
    const TensorType second = c.covering(type).with_shape(shapes[1]);
    return c.add(op,
                 {c.input(c.covering(type).with_shape(shapes[0])), c.chance() ? c.input(second) : c.constant(second)},
                 c.covering(type, 2));
  });
}

TEST(GpuAccKernels, Conversions) {
  check_on_gpu(2, [](Case& c) {
    const TensorId halves = c.add(Cast{}, {c.input({DataType::Float32, small_shape(c, 2)})}, DataType::Float16);
    return c.add(Cast{}, {halves}, DataType::Float32);
  });
  check_on_gpu(4, [](Case& c) {
    const TensorId x = c.add(Dequantize{}, {c.input(c.covering(DataType::UInt8).with_shape(small_shape(c, 2)))});
    c.steps = 1;
    return c.add(Quantize{c.rounding()}, {x}, c.covering(DataType::Int8));
  });
}

TEST(GpuAccKernels, ATensorThatOthersReadIsNotFusedAway) {
  check_on_gpu(1, [](Case& c) {
    const TensorId y = c.add(Unary{UnaryKind::Abs}, {c.input({DataType::Float32, {4, 4}})});
    const TensorId sum = c.add(Binary{}, {y, y});
    return c.add(Binary{BinaryKind::Sub}, {sum, c.add(Transpose{{1, 0}}, {y})});
  });
}

TEST(GpuAccKernels, AnInputThatIsNotFiniteTouchesOnlyItsOwnResults) {
  check_on_gpu(24, [](Case& c) {
    const TensorId x = c.input({DataType::Float32, {1, c.between(4, 7), c.between(4, 7), c.between(1, 9)}});
    c.spoil_last_input();
    return with_any_reach(c, x);
  });
}

TEST(GpuAccKernels, EqualValuesNormaliseToZero) {
  check_on_gpu(12, [](Case& c) {
    c.share = 0;
    Tensor x({DataType::Float32, {2, c.between(3, 50), c.between(3, 50)}});
    std::ranges::fill(x.values<float>(), c.real(0.1F, 1) * c.one_of({1.0F, -1e3F, 1e7F}));
    return c.add(Normalize{{c.one_of({1, 2})}, 1e-12F}, {c.input(x)});
  });
}

TEST(GpuAccKernels, EveryMixOf8BitTypes) {
  const auto build = [](Case& c) {
    c.steps = 1;
    return between_8_bit_types(c);
  };
  check_on_gpu(16, build, {.strict = false});
}

}  // namespace
}  // namespace edgewise::testing
