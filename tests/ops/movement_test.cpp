#include "ops/movement.h"

#include <cstring>

#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/strided.h"
#include "tests/ops/op_cases.h"

namespace edgewise::testing {
namespace {

using enum DataType;

TEST(Movement, GivesTheRightValues) {
  const Tensor x = counting({2, 3});
  const Tensor abc = row({1, 2, 3});
  expect_results({
      {Reshape{{4}}, {typed(UInt16, {0x0201, 0x0403})}, typed(UInt8, {1, 2, 3, 4})},
      {Slice{{{1, 2, -1}, {0, 2, 2}}}, {x}, floats({2, 2}, {4, 6, 1, 3})},
      {Slice{{{1, 1, INT64_MAX}, {1, 2, 1}}}, {x}, floats({1, 2}, {5, 6})},
      {Concat{1}, {x, floats({2, 0}, {}), floats({2, 1}, {7, 8})}, floats({2, 4}, {1, 2, 3, 7, 4, 5, 6, 8})},
      {Broadcast{{2, 2, 2}}, {floats({2, 1}, {1, 2})}, floats({2, 2, 2}, {1, 1, 2, 2, 1, 1, 2, 2})},
      {Pad{{1, 0}, {0, 1}}, {x, row({9})}, floats({3, 4}, {9, 9, 9, 9, 1, 2, 3, 9, 4, 5, 6, 9})},
      {Pad{{1}, {1}}, {typed(int8(1, -7), {5})}, typed(int8(1, -7), {-7, 5, -7})},
      {Pad{{2}, {0}}, {floats({0}, {})}, row({0, 0})},
      {Pad{{5}, {2}, PadMode::Reflect}, {abc}, row({2, 1, 2, 3, 2, 1, 2, 3, 2, 1})},
      {Pad{{2}, {2}, PadMode::Symmetric}, {abc}, row({2, 1, 1, 2, 3, 3, 2})},
      {Pad{{2}, {2}, PadMode::Wrap}, {abc}, row({2, 3, 1, 2, 3, 1, 2})},
      {Pad{{1, 1}, {0, 0}, PadMode::Edge}, {x}, floats({3, 4}, {1, 1, 2, 3, 1, 1, 2, 3, 4, 4, 5, 6})},
      {Gather{1}, {x, int32s({-1, 0})}, floats({2, 2}, {3, 1, 6, 4})},
      {Gather{1, 1}, {x, typed(Int64, {2, 0})}, row({3, 4})},
      {GatherElements{0}, {x, typed(Int32, {1, 2}, {1, 0})}, floats({1, 2}, {4, 2})},
      {GatherNd{}, {x, typed(Int32, {2, 2}, {1, 0, 0, -1})}, row({4, 3})},
      {GatherNd{1}, {x, typed(Int32, {2, 1}, {1, 2})}, row({2, 6})},
  });
}

TEST(Movement, RefusesWhatDoesNotFit) {
  const Tensor x = counting({2, 3});
  expect_refusals({
      {Reshape{{5}}, {x}, "float32 [2, 3] cannot be reshaped to float32 [5]"},
      {Transpose{{1, 1}}, {x}, "repeats axis 1"},
      {Slice{{{0, 2, 1}, {1, 2, 2}}}, {x}, "lie outside axis 1"},
      {Concat{0}, {x, counting({2, 2})}, "cannot be joined along axis 0"},
      {Broadcast{{2, 1}}, {x}, "cannot be broadcast"},
      {Pad{{0, -1}, {0, 0}}, {x}, "is negative"},
      {Pad{{1}, {0}, PadMode::Edge}, {floats({0}, {})}, "no values to pad with"},
      {Gather{}, {x, int32s({2})}, "the index 2 is out of range for an axis of length 2"},
      {GatherElements{0}, {x, typed(Int32, {1, 4}, {0, 0, 0, 0})}, "do not fit"},
      {GatherNd{}, {x, int32s({0, 0, 0})}, "do not fit"},
  });
}

TEST(Movement, TransposesEveryOrderAndElementSize) {
  std::mt19937 random(1);
  for (const DataType element : {UInt8, Float16, Float32, Int64}) {
    for (const Shape& shape : {Shape{37, 2, 1, 42}, Shape{3, 5, 9, 4}}) {
      const Tensor x = random_tensor({element, shape}, random);
      const Index strides = strides_of(shape);
      std::vector<int> order{0, 1, 2, 3};
      do {
        const Tensor y = run_op(Transpose{order}, {x})[0];
        const size_t size = size_of(element);
        int64_t wrong = 0;
        for (int64_t i = 0; i < y.size(); ++i) {
          const Index at = coordinates_of(i, y.shape());
          int64_t source = 0;
          for (int axis = 0; axis < 4; ++axis) source += at[axis] * strides[order[axis]];
          wrong += std::memcmp(y.data() + i * size, x.data() + source * size, size) != 0;
        }
        EXPECT_EQ(wrong, 0) << to_string(x.type()) << " to " << to_string(y.type());
      } while (std::ranges::next_permutation(order).found);
    }
  }
}

TEST(Movement, CarriesScalesAlongWithTheirAxis) {
  const Tensor x = counting({2, 3, 4}, {Int8, {{1, 2, 3}, {4, 5, 6}, 1}});
  const auto scales_after = [&](const Op& op) { return run_op(op, {x})[0].quantization(); };
  EXPECT_EQ(scales_after(Transpose{{1, 2, 0}}), (Quantization{{1, 2, 3}, {4, 5, 6}, 0}));
  EXPECT_EQ(scales_after(Reshape{{1, 6, 4}}), (Quantization{{1, 2, 3, 1, 2, 3}, {4, 5, 6, 4, 5, 6}, 1}));
  EXPECT_EQ(scales_after(Slice{{{0, 2}, {2, 1}, {0, 4}}}), (Quantization{{3}, {6}, 0}));
  EXPECT_THAT(error_of([&] { scales_after(Reshape{{4, 6}}); }), ::testing::HasSubstr("splits its quantised axis"));
}

TEST(Compose, BuildsFromTheBasicOperators) {
  TestGraph g;
  const TensorId x = g.add_input({Float32, {2, 2}});
  EXPECT_EQ(transpose(g, reshape(g, cast(g, x, Float32), {2, 2}), {0, -1}), x);
  EXPECT_EQ(g.shape(move_axis(g, unsqueeze(g, x, -1), -1, 0)), (Shape{1, 2, 2}));
  g.built.outputs = {tile(g, x, {2, 2}), split(g, x, -1, {1, 1})[1], reduce(g, ReduceKind::Sum, x, {0, -2}, false),
                     iota(g, 3, Int32)};
  const std::vector<Tensor> results = evaluate(g.built, {counting({2, 2})});
  EXPECT_EQ(max_difference(results[0], floats({4, 4}, {1, 2, 1, 2, 3, 4, 3, 4, 1, 2, 1, 2, 3, 4, 3, 4})), 0);
  EXPECT_EQ(max_difference(results[1], floats({2, 1}, {2, 4})), 0);
  EXPECT_EQ(max_difference(results[2], row({4, 6})), 0);
  EXPECT_EQ(max_difference(results[3], int32s({0, 1, 2})), 0);
}

}  // namespace
}  // namespace edgewise::testing
