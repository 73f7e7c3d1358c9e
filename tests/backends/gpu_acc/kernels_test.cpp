// Each distinct kernel takes the driver a while to compile, so these tests vary sizes more than they vary structure.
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

namespace edgewise::testing {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::Not;

/// The CI stage's longer sweeps take in the variants that quick runs leave out.
bool is_sweep() { return std::getenv("EDGEWISE_TEST_SWEEP") != nullptr; }

Form gpu_form(Case& c) {
  if (!is_sweep()) return c.one_of({Form::Float, Form::Int8});
  return c.one_of({Form::Float, Form::Int8, Form::UInt8, Form::Mixed, Form::RawSums, Form::Dynamic});
}

DataType gpu_type(Case& c) { return is_sweep() ? c.usual_type() : c.one_of({DataType::Float32, DataType::Int8}); }

Shape small_shape(Case& c, int64_t rank) {
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) shape.push_back(c.between(2, axis + 1 == rank ? 13 : 5));
  return shape;
}

TensorId gpu_input(Case& c, const Shape& shape) { return c.input(c.covering(gpu_type(c)).with_shape(shape)); }

template <typename T>
TensorId gpu_layer(Case& c, Form form, T op, TensorId x, const Shape& weights) {
  const TensorId y = add_layer(c, form, op, x, weights);
  Op& added = c.built.nodes.back().op;
  op = *added.as<T>();
  if (!is_sweep() && op.rounding == Rounding::NearestEven) op.rounding = Rounding::FixedPoint;
  added = op;
  return y;
}

TensorId any_convolution(Case& c, Form form, const Window& window, int64_t depth, int64_t outputs, int64_t groups) {
  const Shape shape{c.between(1, 2), length_for(c, window[0], 7), length_for(c, window[1], 9), groups * depth};
  return gpu_layer(c, form, Conv{window, groups}, input_for(c, form, shape),
                   {groups * outputs, window[0].size, window[1].size, depth});
}

TEST(GpuAccKernels, Convolution) {
  const auto used = check_on_gpu(40, [](Case& c) {
    const Window window = c.chance(40) ? same(1) : Window{any_axis(c), any_axis(c)};
    return any_convolution(c, gpu_form(c), window, c.between(1, 9), c.between(5, 22), 1);
  });
  EXPECT_THAT(used,
              IsSupersetOf({"conv f32 4x8", "conv f32 2x4", "conv i32 4x8", "pointwise f32 2x4", "pointwise i32 4x8"}));
}

TEST(GpuAccKernels, GroupedAndTransposedConvolution) {
  const auto used = check_on_gpu(24, [](Case& c) {
    const Form form = is_sweep() ? gpu_form(c) : Form::UInt8;
    Window window{any_axis(c), any_axis(c)};
    const int64_t groups = c.between(is_sweep() ? 1 : 2, 4);
    const int64_t depth = c.between(1, 6);
    if (c.chance()) return any_convolution(c, form, window, depth, c.between(2, 7), groups);
    for (WindowAxis& axis : window) axis.pad_after = c.between(-2, 2);
    const TensorId x = input_for(c, form, {c.between(1, 2), c.between(6, 8), c.between(6, 8), groups * depth});
    return gpu_layer(c, form, TransposedConv{window, groups}, x,
                     {groups * c.between(1, 5), window[0].size, window[1].size, depth});
  });
  EXPECT_THAT(used, IsSupersetOf({"conv i32 4x4", "transposed i32 4x4"}));
}

TEST(GpuAccKernels, Depthwise) {
  const auto used = check_on_gpu(30, [](Case& c) {
    Window window{any_axis(c), any_axis(c)};
    if (!is_sweep()) window[1] = {3, c.one_of({2, 3}), 1, c.between(0, 3), c.between(0, 3)};
    return any_convolution(c, gpu_form(c), window, 1, 1, c.between(2, 14));
  });
  EXPECT_THAT(used, IsSupersetOf({"depthwise", "depthwise 3 wide, stride 2"}));
}

TEST(GpuAccKernels, Dense) {
  const auto used = check_on_gpu(16, [](Case& c) {
    const Form form = is_sweep() ? gpu_form(c) : c.one_of({Form::Dynamic, Form::RawSums});
    const int64_t depth = c.between(1, 300);
    const Shape shape = c.one_of<Shape>({{depth}, {1, depth}, {2, c.between(1, is_sweep() ? 20 : 2), depth}});
    return add_layer(c, form, Dense{}, input_for(c, form, shape), {c.between(1, 20), depth});
  });
  EXPECT_THAT(used, IsSupersetOf({"gemv f32 1x4", "gemv i32 1x4"}));
}

TEST(GpuAccKernels, AsymmetricDynamicRanges) {
  check_on_gpu(6, [](Case& c) {
    const auto mode = c.one_of({InputQuantization::AsymmetricRows, InputQuantization::AsymmetricTensor});
    Tensor x({DataType::Float32, {c.between(1, 5), 32}});
    for (int64_t i = 0; i < x.size(); ++i)  // Each row spans the same 255 steps.
      x.data<float>()[i] = (i % 32 < 2 ? static_cast<float>(i % 32) * 255 - 55 : c.between(-55, 199) + 0.3F) / 64;
    return c.add(Dense{.input_quantization = mode},
                 {c.input(x), c.constant({DataType::Int8, {8, 32}, {{0.01F}, {0}}})});
  });
}

TEST(GpuAccKernels, RequantisationIsExactAtTheExtremes) {
  check_on_gpu(12, [](Case& c) {
    Tensor x = random_tensor({DataType::Int8, {2, 600}, {{1}, {127}}}, c.random);
    Tensor weights = random_tensor({DataType::Int8, {12, 600}, {{1}, {0}}}, c.random);
    std::fill_n(x.data<int8_t>(), 600, -128);
    std::fill_n(weights.data<int8_t>(), 600, -128);
    return c.add(Dense{.rounding = c.rounding()}, {c.input(x), c.add_constant(weights)},
                 {DataType::Int8, {{c.one_of({1e-6F, 0.7F, 4096.0F, 2e5F, 1e9F})}, {5}}});
  });
}

TEST(GpuAccKernels, MatMul) {
  check_on_gpu(16, [](Case& c) {
    const DataType type = gpu_type(c);
    const MatMul op{is_sweep() ? c.chance() : type == DataType::Int8};
    const int64_t depth = c.between(1, 18);
    const int64_t columns = c.between(1, 14);
    const TensorId a = c.input(c.covering(type).with_shape({c.one_of({1, 3}), 2, c.between(1, 9), depth}));
    const TensorId b = c.input(c.covering(type).with_shape(
        {c.one_of({1, 2}), op.transpose_b ? columns : depth, op.transpose_b ? depth : columns}));
    return c.add(op, {a, b}, c.covering(type, 4));
  });
}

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
  check_on_gpu(4, [&](Case& c) {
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
  check_on_gpu(10, [](Case& c) {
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

/// A layer, a gate made from its output, and a residual sum: all one kernel.
TensorId gated_residual(Case& c, Form form) {
  const TensorId x = input_for(c, form, {1, 6, c.between(11, 14), 6});
  const auto like = [&](float range) { return c.covering(c.element(x), range); };
  const TensorId y = gpu_layer(c, form, Conv{same(3)}, x, {6, 3, 3, 6});
  const TensorId gate = c.add(Unary{UnaryKind::Sigmoid}, {y}, like(1));
  const TensorId gated = c.add(Binary{BinaryKind::Mul}, {y, gate}, like(1));
  return c.add(Unary{UnaryKind::Abs}, {c.add(Binary{BinaryKind::Add}, {x, gated}, like(2))}, like(2));
}

TEST(GpuAccKernels, ElementwiseNodesJoinTheirProducer) {
  int turn = 0;
  const auto used = check_on_gpu(
      2, [&](Case& c) { return gated_residual(c, turn++ % 2 == 0 ? Form::Float : Form::Int8); }, {.exact = true});
  EXPECT_THAT(used, ::testing::UnorderedElementsAre("upload", "conv f32 2x4", "conv i32 2x4", "download"));
}

TEST(GpuAccKernels, ATensorThatOthersReadIsNotFusedAway) {
  check_on_gpu(1, [](Case& c) {
    const TensorId y = c.add(Unary{UnaryKind::Abs}, {c.input({DataType::Float32, {4, 4}})});
    const TensorId sum = c.add(Binary{}, {y, y});
    return c.add(Binary{BinaryKind::Sub}, {sum, c.add(Transpose{{1, 0}}, {y})});
  });
}

TensorId float_block(Case& c) {
  TensorId x = input_for(c, Form::Float, {1, 7, c.between(7, 9), 3});
  x = add_conv(c, Form::Float, add_conv(c, Form::Float, x, same(3), 10), same(3), 10, 10);
  return c.add(Reshape{{c.size(x) / 10, 10}}, {add_conv(c, Form::Float, x, same(1), 10)});
}

TEST(GpuAccKernels, Float16Storage) { check_on_gpu(2, float_block, {.fp16 = true}); }

TEST(GpuAccKernels, TensorsReadAsImages) {
  const auto adreno = imitation([](gpu_acc::Api&, gpu_acc::Traits& traits) { traits.image_slices = 65536; });
  if (is_sweep()) check_on_gpu(1, float_block, {.device = adreno, .fp16 = true});
  check_on_gpu(
      6,
      [](Case& c) {
        return any_convolution(c, is_sweep() ? gpu_form(c) : c.one_of({Form::Float, Form::UInt8}), same(3, 2), 5, 4, 1);
      },
      {.device = adreno});
}

cl_program program_with_dot_product(cl_context context, cl_uint, const char** source, const size_t*, cl_int* status) {
  const char* texts[] = {
      "int own_dot(char4 a, char4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }\n"
      "#undef arm_dot\n#define arm_dot own_dot\n",
      *source};
  return real_driver().api.CreateProgramWithSource(context, 2, texts, nullptr, status);
}

TEST(GpuAccKernels, MalisDotProducts) {
  const auto mali = imitation([](gpu_acc::Api& api, gpu_acc::Traits& traits) {
    api.CreateProgramWithSource = program_with_dot_product;
    traits.dot_products = true;
    traits.busy_items = is_sweep() ? 32 : 1;
  });
  const auto used =
      check_on_gpu(10,
                   [](Case& c) {
                     const Window window = is_sweep() && c.chance() ? same(1) : Window{any_axis(c), any_axis(c)};
                     return any_convolution(c, c.one_of({Form::Int8, Form::Mixed}), window, c.between(1, 9),
                                            c.between(5, 12), is_sweep() ? c.between(1, 2) : 1);
                   },
                   {.device = mali});
  EXPECT_THAT(used, Contains("conv dot 4x8"));
  EXPECT_THAT(used, Not(Contains("conv i32 4x8")));
}

}  // namespace
}  // namespace edgewise::testing
