#include <algorithm>
#include <utility>

#include <gmock/gmock.h>

#include "ops/binary.h"
#include "ops/movement.h"
#include "ops/unary.h"
#include "tests/backends/gpu_acc/harness.h"
#include "tests/support/random_layers.h"

namespace edgewise::testing {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::Not;

Form gpu_form(Case& c) {
  if (!is_sweep()) return c.one_of({Form::Float, Form::Int8});
  return c.one_of({Form::Float, Form::Int8, Form::UInt8, Form::Mixed, Form::RawSums, Form::Dynamic});
}

/// Quick runs keep to one kind of requantisation.
template <typename T>
TensorId gpu_layer(Case& c, Form form, T op, TensorId x, const Shape& weights) {
  const TensorId y = add_layer(c, form, op, x, weights);
  op = *c.built.nodes.back().op.as<T>();
  if (!is_sweep() && op.rounding == Rounding::NearestEven) op.rounding = Rounding::FixedPoint;
  c.built.nodes.back().op = op;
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
    // Drawn in turn, since compilers evaluate arguments in different orders.
    const int64_t outputs = c.between(5, 22);
    const int64_t depth = c.between(1, 9);
    return any_convolution(c, gpu_form(c), window, depth, outputs, 1);
  });
  EXPECT_THAT(used,
              IsSupersetOf({"conv f32 4x8", "conv f32 2x4", "conv i32 4x8", "pointwise f32 2x4", "pointwise i32 4x8"}));
}

TEST(GpuAccKernels, AnInputThatIsNotFiniteStaysInItsGroupAndItsWindows) {
  check_on_gpu(24, [](Case& c) {
    const Window window = c.chance(30) ? same(1) : Window{any_axis(c), any_axis(c)};
    const int64_t groups = c.between(2, 4);
    const int64_t depth = c.between(1, 6);
    const TensorId x = input_for(c, Form::Float, {1, c.between(9, 11), c.between(9, 11), groups * depth});
    c.spoil_last_input();
    const Shape weights{groups * c.between(1, 6), window[0].size, window[1].size, depth};
    return c.chance(70) ? gpu_layer(c, Form::Float, Conv{window, groups}, x, weights)
                        : gpu_layer(c, Form::Float, TransposedConv{window, groups}, x, weights);
  });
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

TensorId float_block(Case& c) {
  TensorId x = input_for(c, Form::Float, {1, 8, c.between(8, 10), 3});
  x = add_conv(c, Form::Float, add_conv(c, Form::Float, x, same(3), 10), same(3), 10, 10);
  return c.add(Reshape{{c.size(x) / 10, 10}}, {add_conv(c, Form::Float, x, same(1), 10)});
}

TEST(GpuAccKernels, DeepFloatSumsGoInRuns) {
  check_on_gpu(4, [](Case& c) {
    const TensorId x = input_for(c, Form::Float, {1, 6, 6, c.between(129, 300)});
    return add_conv(c, Form::Float, x, same(c.one_of({1, 3})), 7);
  });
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

/// Stands in for two extensions that PoCL and Oclgrind lack. Float16 arithmetic becomes float32 arithmetic.
cl_program program_for_mali(cl_context context, cl_uint, const char** source, const size_t*, cl_int* status) {
  std::string text = R"(
    int own_dot(char4 a, char4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
    #undef arm_dot
    #undef convert_half4
    #define arm_dot own_dot
    #define convert_half4 rounded_to_half
    #define half4 float4
  )" + std::string(*source);
  for (const char* name : {"source", "weights"}) {
    const std::string load = fmt::format("((__global const half4*){})[at]", name);
    for (size_t at = 0; (at = text.find(load)) != std::string::npos;)
      text.replace(at, load.size(), fmt::format("vload_half4(at, {})", name));
  }
  const char* whole = text.c_str();
  return real_driver().api.CreateProgramWithSource(context, 1, &whole, nullptr, status);
}

TEST(GpuAccKernels, MalisDotProducts) {
  const auto mali = imitation([](gpu_acc::Api& api, gpu_acc::Traits& traits) {
    api.CreateProgramWithSource = program_for_mali;
    traits.dot_products = true;
    traits.busy_items = is_sweep() ? 32 : 1;
  });
  bool first = true;
  const auto used =
      check_on_gpu(10,
                   [&](Case& c) {
                     if (std::exchange(first, false))  // Large enough for the large tile, whatever the seed.
                       return add_conv(c, Form::Int8, input_for(c, Form::Int8, {1, 12, 12, 5}), same(3), 8);
                     const Window window = is_sweep() && c.chance() ? same(1) : Window{any_axis(c), any_axis(c)};
                     return any_convolution(c, c.one_of({Form::Int8, Form::Mixed}), window, c.between(1, 9),
                                            c.between(5, 12), is_sweep() ? c.between(1, 2) : 1);
                   },
                   {.device = mali});
  EXPECT_THAT(used, Contains("conv dot 4x8"));
  EXPECT_THAT(used, Not(Contains("conv i32 4x8")));
}

TEST(GpuAccKernels, Float16Arithmetic) {
  const auto mali = imitation([](gpu_acc::Api& api, gpu_acc::Traits& traits) {
    if (!std::exchange(traits.half_arithmetic, true)) api.CreateProgramWithSource = program_for_mali;
    traits.busy_items = 32;
  });
  EXPECT_THAT(check_on_gpu(2, float_block, {.device = mali, .fp16 = true}), Contains("conv f16 4x8"));
}

}  // namespace
}  // namespace edgewise::testing
