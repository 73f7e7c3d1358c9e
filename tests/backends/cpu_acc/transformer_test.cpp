// Attention, its caches, and the forms in which language models hold their weights.

#include <gmock/gmock.h>

#include "ops/block_dense.h"
#include "ops/compose.h"
#include "ops/gather.h"
#include "tests/backends/cpu_acc/harness.h"
#include "tests/support/random_layers.h"
#include "tests/support/random_transformers.h"

namespace edgewise::testing {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;

TEST(CpuAccAttention, AgreesInEveryForm) {
  const auto used = check_random_graphs(120, random_attention);
  EXPECT_THAT(used, IsSupersetOf({"attention", "attention in place"}));
}

TEST(CpuAccAttention, RowsAreAppendedWhereEachSequenceEnds) {
  const auto used = check_random_graphs(30, random_cache_append);
  EXPECT_THAT(used, Contains("append"));
}

TEST(CpuAccWeights, BlocksStayPacked) {
  const auto used = check_random_graphs(100, random_block_dense);
  EXPECT_THAT(used, IsSupersetOf({"blocks i8x4bit", "blocks f32x2bit", "blocks f32x4bit", "blocks f32x8bit"}));
}

/// [rows, columns] in float32, from a file that holds it in either width and either order.
TensorId stored_weights(Case& c, int64_t rows, int64_t columns) {
  const bool transposed = c.chance();
  const TensorType type{c.one_of({DataType::Float16, DataType::Float32}),
                        transposed ? Shape{columns, rows} : Shape{rows, columns}};
  const TensorId weights = cast(c, c.constant(type), DataType::Float32);
  return transposed ? transpose(c, weights, {1, 0}) : weights;
}

TEST(CpuAccWeights, LargeOnesArePackedFromTheirStoredForm) {
  const auto used = check_random_graphs(12, [](Case& c) {
    const int64_t depth = c.between(200, 260);
    const TensorId x = float_input(c, {c.one_of({int64_t{1}, c.between(2, 20)}), depth});
    return c.add(Dense{}, {x, stored_weights(c, c.between(330, 400), depth)});
  });
  const bool widens = std::ranges::any_of(cpu_acc::supported_kernels(), [](const cpu_acc::KernelTable& kernels) {
    return is_under_test(kernels) && kernels.gemm.find(DataType::Float32, DataType::Float16) != nullptr;
  });
  EXPECT_EQ(used.contains("gemm f32xf16"), widens);
}

TEST(CpuAccWeights, TiedEmbeddingsAreReadFromThePackedLayer) {
  const auto used = check_random_graphs(3, [](Case& c) {
    const int64_t words = c.between(8200, 8230);
    const TensorId table = stored_weights(c, words, 65);
    const TensorId tokens = concat(c, {integer_input(c, 1, 0, words - 1), integer_input(c, 1, -9, -1)}, 0);
    return c.add(Dense{}, {c.add(Gather{.wraps = true}, {table, tokens}), table});
  });
  EXPECT_THAT(used, Contains("table"));
}

TEST(CpuAccWeights, TiedEmbeddingsInBlocksAreReadFromThePackedLayer) {
  const auto used = check_random_graphs(1, [](Case& c) {
    c.may_fall_back = true;
    const int64_t words = 8201;
    const int64_t blocks = 64;
    const TensorId codes = c.constant({DataType::UInt8, {words, blocks * 4}});
    const TensorId scales = c.constant({DataType::Float32, {words, blocks}});
    const TensorId tokens = concat(c, {integer_input(c, 9, 0, words - 1), integer_input(c, 1, -1, -1)}, 0);
    const TensorId rows = dequantize_blocks(c, unpack_codes(c, c.add(Gather{}, {codes, tokens}), 2),
                                            c.add(Gather{}, {scales, tokens}), c.add_scalar(2), 16);
    const TensorId logits = c.add(BlockDense{2, 16}, {slice(c, rows, 0, 0, 1), codes, scales});
    return concat(c, {reshape(c, rows, {1, c.size(rows)}), logits}, 1);
  });
  EXPECT_THAT(used, Contains("table"));
}

}  // namespace
}  // namespace edgewise::testing
