// Attention, packed weights, and the masks and indices around them.

#include <gmock/gmock.h>

#include "ops/attention.h"
#include "ops/binary.h"
#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/reduce.h"
#include "ops/unary.h"
#include "tests/backends/gpu_acc/harness.h"
#include "tests/support/random_transformers.h"

namespace edgewise::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;

// A sweep multiplies the counts, and cases of attention and of blocks are large for Oclgrind.
TEST(GpuAccKernels, Attention) {
  EXPECT_THAT(check_on_gpu(is_sweep() ? 2 : 8, random_attention), Contains("attention"));
  check_on_gpu(1, [](Case& c) {
    const Shape wide{1, 2, 3, 150};  // More than a work item's registers hold.
    return c.add(Attention{.scale = 0.1F}, {float_input(c, wide), float_input(c, wide), float_input(c, wide)});
  });
}

TEST(GpuAccKernels, CacheAppends) { EXPECT_THAT(check_on_gpu(6, random_cache_append), Contains("append")); }

TEST(GpuAccKernels, BlocksStayPacked) {
  EXPECT_THAT(check_on_gpu(is_sweep() ? 4 : 12, random_block_dense), Contains(HasSubstr("blocks 4-bit")));
}

DataType plain_type(Case& c) { return c.one_of({DataType::Int64, DataType::Int32, DataType::UInt8, DataType::Int8}); }

/// With every bit at random, or with so few values that some are equal.
TensorId plain_input(Case& c, DataType element, const Shape& shape) {
  Tensor values({element, shape});
  for (uint8_t& byte : values.values<uint8_t>()) byte = static_cast<uint8_t>(c.random());
  const bool is_small = element == DataType::Bool || c.chance();
  for (int64_t i = 0; is_small && i < values.size(); ++i)
    store_number(values, i, static_cast<double>(c.between(0, element == DataType::Bool ? 1 : 9)));
  return c.input(values);
}

TEST(GpuAccKernels, Gathers) {
  const auto used = check_on_gpu(12, [](Case& c) {
    const Shape shape{c.between(1, 4), c.between(2, 5), c.between(1, 11)};
    const int axis = static_cast<int>(c.between(0, 2));
    Tensor indices({c.one_of({DataType::Int32, DataType::Int64}), c.one_of<Shape>({{}, {5}, {2, 3}})});
    for (int64_t i = 0; i < indices.size(); ++i)
      store_number(indices, i, static_cast<double>(c.between(-shape[axis], shape[axis] - 1)));
    const TensorId x = c.chance() ? float_input(c, shape) : plain_input(c, DataType::Int64, shape);
    return c.add(Gather{axis}, {x, c.input(indices)});
  });
  EXPECT_THAT(used, IsSupersetOf({"gather slices", "gather elements"}));
}

TEST(GpuAccKernels, AnIndexOutOfRangeFailsTheRun) {
  Case c(0);
  const TensorId doubled = binary_scalar(c, BinaryKind::Mul, integer_input(c, 3, 3, 3), 2);
  c.built.outputs = {c.add(Gather{}, {float_input(c, {5, 4}), doubled})};
  EXPECT_THAT(error_of([&] { run_stage(c, settings_for({})); }), HasSubstr("the index 6 is out of range"));
}

TEST(GpuAccKernels, IntegersAndMasks) {
  using enum BinaryKind;
  check_on_gpu(20, [](Case& c) {
    const bool shifts = c.chance(15);
    const DataType element = shifts ? DataType::UInt8 : plain_type(c);
    const Shape shape{c.between(1, 3), c.between(1, 9)};
    const TensorId a = plain_input(c, element, shape);
    const TensorId b = plain_input(c, element, c.one_of<Shape>({shape, {shape[1]}, {shape[0], 1}}));
    const TensorId result =
        binary(c, shifts ? c.one_of({ShiftLeft, ShiftRight}) : c.one_of({Add, Sub, Mul, Min, Max, And, Or, Xor}), a, b);
    const TensorId mask = binary(c, c.one_of({Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual}), result, b);
    const TensorId both = binary(c, Or, unary(c, UnaryKind::Not, mask), plain_input(c, DataType::Bool, shape));
    return c.add(Select{}, {both, result, unary(c, UnaryKind::Not, a)});
  });
}

TEST(GpuAccKernels, Casts) {
  check_on_gpu(16, [](Case& c) {
    if (c.chance(40)) {
      const TensorId x = float_input(c, {3, 7});
      c.spoil_last_input();
      return cast(c, binary_scalar(c, BinaryKind::Mul, x, 512), c.one_of({plain_type(c), DataType::Bool}));
    }
    const TensorId x = plain_input(c, c.one_of({plain_type(c), DataType::Bool}), {3, 7});
    return cast(c, x, c.one_of({plain_type(c), DataType::Bool, DataType::Float32}));
  });
}

TEST(GpuAccKernels, IndicesAreCountedSummedAndMoved) {
  check_on_gpu(3, [](Case& c) {
    const int64_t length = c.between(2, 70);
    const TensorId x =
        binary(c, BinaryKind::Add, plain_input(c, DataType::Int64, {3, length}), c.add(Iota{length}, {}));
    return c.add(Reduce{ReduceKind::Sum, {1}}, {concat(c, {transpose(c, x, {1, 0}), reshape(c, x, {length, 3})}, 1)});
  });
}

}  // namespace
}  // namespace edgewise::testing
