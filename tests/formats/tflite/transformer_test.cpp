// What models of text need from the reader: shapes that change, attention and weights of four bits.

#include <gmock/gmock.h>

#include "runtime/runner.h"
#include "tests/support/test_graph.h"
#include "tests/support/tflite_builder.h"

namespace edgewise::testing {
namespace {

using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;

class TfliteTransformer : public ::testing::Test {
 protected:
  std::shared_ptr<const LoadedModel> load() {
    SourceModel source = tflite::to_source(b.model);
    auto& lower = source.graphs.front().nodes.front().lower;
    lower = [this, lower](Lowering& lowering) {
      ++lowerings;
      lower(lowering);
    };
    return std::make_shared<LoadedModel>("m", Bytes(), std::move(source));
  }

  TensorId weights(const Shape& shape) { return b.constant(random_tensor({DataType::Float32, shape}, random)); }
  TensorId scalar(double value, DataType element = DataType::Int32) {
    return b.constant(make_tensor({element, {}}, {value}));
  }
  /// As TensorFlow's converter writes `tf.shape(x)[axis]`.
  TensorId length_of(TensorId x, double axis) {
    const TensorId shape = b.add("SHAPE", {x}, DataType::Int32);
    return b.add("STRIDED_SLICE", {shape, b.integers({axis}), b.integers({axis + 1}), b.integers({1})}, DataType::Int32,
                 {.shrink_axis_mask = 1});
  }
  TensorId packed(const std::vector<TensorId>& lengths) { return b.add("PACK", lengths, DataType::Int32); }

  /// Runs one session on all the shapes, and a new reference session on each. Returns how often the first lowered.
  int lowerings_over(const std::vector<Shape>& shapes) {
    const auto model = load();
    Runner lasting(model, {.backends = {"CpuAcc"}});
    int count = 0;
    for (const Shape& shape : shapes) {
      const Tensor x = random_tensor({DataType::Float32, shape}, random);
      Runner fresh(model, {.backends = {"CpuRef"}});
      for (Runner* runner : {&fresh, &lasting}) {
        lowerings = 0;
        runner->set_input(0, x);
        runner->run();
      }
      count += lowerings;
      EXPECT_LT(max_difference(lasting.output(0), fresh.output(0)), 1e-3) << to_string(Dims{shape});
    }
    steps = lasting.report().steps;
    return count;
  }

  TfliteBuilder b;
  std::mt19937 random;
  int lowerings = 0;
  std::vector<StepReport> steps;
};

TEST_F(TfliteTransformer, PicturesOfAnySizeShareAFewPlans) {
  const TensorId x = b.input("x", {DataType::Float32, {1, -1, -1, 3}});
  const tflite::Options halving{.stride_h = 2, .stride_w = 2, .filter_h = 3, .filter_w = 3};
  const TensorId small = b.add("CONV_2D", {x, weights({4, 3, 3, 3}), weights({4})}, DataType::Float32, halving);
  const TensorId shape = packed({scalar(1), length_of(x, 1), length_of(x, 2), scalar(2)});
  const TensorId large = b.add("TRANSPOSE_CONV", {shape, weights({2, 2, 2, 4}), small}, DataType::Float32, halving);
  const TensorId pooled = b.add("MAX_POOL_2D", {x}, DataType::Float32, halving);
  const TensorId resized = b.add("RESIZE_BILINEAR", {pooled, packed({length_of(x, 1), length_of(x, 2)})});
  const TensorId joined = b.add("CONCATENATION", {large, resized}, DataType::Float32, {.axis = 3});
  b.output(b.add("STRIDED_SLICE", {joined, b.integers({0, 1, -2}), b.integers({1, -1, 0}), b.integers({1, 2, -1})}));

  std::vector<Shape> shapes;
  for (int64_t i = 0; i < 60; ++i) shapes.push_back({1, 6 + i * 7 % 23, 30 + i * 5 % 17, 3});
  EXPECT_LE(lowerings_over(shapes), 5);  // The first, and one for each pair of remainders.
}

TEST_F(TfliteTransformer, SentencesOfAnyLengthShareAPlanWithOneAttention) {
  const TensorId x = b.input("x", {DataType::Float32, {1, -1, 8}});
  const TensorId length = length_of(x, 1);
  const TensorId positions = b.add("RANGE", {scalar(0), length, scalar(1)}, DataType::Int32);
  const TensorId embedded = b.add("ADD", {x, b.add("GATHER", {weights({64, 8}), positions})});
  const auto heads = [&] {
    const TensorId rows = b.add("FULLY_CONNECTED", {embedded, weights({8, 8})});
    const TensorId split = b.add("RESHAPE", {rows, packed({scalar(1), length, scalar(-1), scalar(4)})});
    return b.add("TRANSPOSE", {split, b.integers({0, 2, 1, 3})});
  };
  const std::vector<TensorId> operands{heads(), heads(), heads()};
  b.output(b.add("STABLEHLO_COMPOSITE", operands, DataType::Float32, {.subgraph = 1}));

  // The decomposition that odml.scaled_dot_product_attention carries.
  b.begin_graph();
  std::vector<TensorId> qkv;
  for (const char* name : {"q", "k", "v"}) qkv.push_back(b.input(name, {DataType::Float32, {1, 2, -1, 4}}));
  const TensorId queries = b.add("MUL", {qkv[0], scalar(0.5, DataType::Float32)});
  const TensorId scores = b.add("BATCH_MATMUL", {queries, qkv[1]}, DataType::Float32, {.adjoint_y = true});
  b.output(b.add("BATCH_MATMUL", {b.add("SOFTMAX", {scores}, DataType::Float32, {.beta = 1}), qkv[2]}));

  std::vector<Shape> shapes;
  for (int64_t words = 9; words < 60; ++words) shapes.push_back({1, words, 8});
  EXPECT_EQ(lowerings_over(shapes), 2);
  EXPECT_THAT(steps, Contains(Field(&StepReport::op, "Attention")));
}

TEST_F(TfliteTransformer, WeightsOfFourBitsStayPacked) {
  constexpr int64_t kSize = 256;
  for (const bool blockwise : {false, true}) {
    b = {};
    // Each row's codes are 1, -2, 1, -2, ..., and every scale is a half.
    const std::string codes(kSize * kSize / 2, '\xe1');
    const TensorId scales = b.constant(make_tensor({DataType::Float16, {kSize, 8}}, std::vector(kSize * 8, 0.5)));
    const TensorId matrix = b.tensor({DataType::Int8, {kSize, kSize}});
    tflite::TfliteTensor& declared = b.graph().tensors[matrix];
    declared.type = tflite::TfliteType::Int4;
    declared.data = Bytes::copy_of(codes.data(), codes.size());
    if (blockwise) {
      declared.block_quantization = {{scales, kNoTensor, 32}};
    } else {
      declared.quantization.scales.assign(kSize, 0.5);
      declared.quantization.zero_points.assign(kSize, 0);
    }
    b.output(b.add("FULLY_CONNECTED", {b.input("x", {DataType::Float32, {1, kSize}}), matrix}));

    Runner runner(load(), {.backends = {"CpuAcc"}});
    runner.set_input(0, floats({1, kSize}, std::vector(kSize, 3.0)));
    runner.run();
    EXPECT_LT(max_difference(runner.output(0), floats({1, kSize}, std::vector(kSize, -192.0))), 1e-3);
    EXPECT_THAT(runner.report().steps, Contains(Field(&StepReport::kernel, HasSubstr("i8x4bit"))));
  }
}

}  // namespace
}  // namespace edgewise::testing
