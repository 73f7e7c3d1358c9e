// The operators that only the CPU's backends run whole: how they are recognised, and how they are spelt out again.

#include "ops/attention.h"
#include "ops/block_dense.h"
#include "ops/block_weights.h"
#include "ops/cache_append.h"
#include "ops/movement.h"
#include "ops/softmax.h"
#include "tests/passes/optimized.h"

namespace edgewise::testing {
namespace {

using ::testing::Contains;

struct CpuGraph : PassGraph {
  CpuGraph() { passes = optimize_for_kernels; }

  /// [2, 2, 7, 4] to six heads, as PyTorch's `repeat_kv` does it.
  TensorId grouped() {
    return reshape(*this, broadcast(*this, unsqueeze(*this, input({2, 2, 7, 4}), 2), {2, 2, 3, 7, 4}), {2, 6, 7, 4});
  }
  TensorId scores(TensorId keys) { return add(MatMul{}, {input({2, 6, 5, 4}), transpose(*this, keys, {0, 1, 3, 2})}); }
  TensorId softmax(TensorId x, int axis = 3) { return add(Softmax{axis}, {x}); }
};

TEST(FuseAttention, ScalesMasksAndRepeatedHeadsJoinTheOperator) {
  CpuGraph g;
  const TensorId scores = g(BinaryKind::Div, g.scores(g(BinaryKind::Mul, g.grouped(), 0.7)), 2.0);
  const TensorId weights = g.softmax(g(BinaryKind::Add, g.input({2, 1, 5, 7}), scores));
  EXPECT_EQ(g.optimized({g.add(MatMul{}, {weights, g.grouped()})}, 1e-6), Names{"Attention"});
}

TEST(FuseAttention, PyTorchsZerosForAMaskedQueryAreKept) {
  CpuGraph g;
  const TensorId mask = g.add_numbers({DataType::Float32, {5, 1}}, std::vector<double>{0, -INFINITY, 0, 0, 0});
  const TensorId weights = g.softmax(g(BinaryKind::Add, g.scores(g.input({2, 6, 7, 4})), mask));
  const TensorId safe = g.add(Select{}, {g(UnaryKind::IsNan, weights), g.add_scalar(0), weights});
  EXPECT_EQ(g.optimized({g.add(MatMul{}, {safe, g.input({2, 6, 7, 3})})}, 1e-6), Names{"Attention"});
}

TEST(FuseAttention, NearMissesStayAsTheyAre) {
  for (const bool gives_out_weights : {false, true}) {
    CpuGraph g;
    const TensorId weights = g.softmax(g.scores(g.input({2, 6, 7, 4})), gives_out_weights ? 3 : 2);
    std::vector<TensorId> outputs{g.add(MatMul{}, {weights, g.input({2, 6, 7, 4})})};
    if (gives_out_weights) outputs.push_back(weights);
    EXPECT_THAT(g.optimized(outputs, 1e-6), ::testing::Not(Contains("Attention")));
  }
}

TEST(KeepBlocks, DequantisedWeightsBecomeABlockLayer) {
  CpuGraph g;
  const TensorId weights =
      g.add(DequantizeBlocks{8, 32}, {g.constant({256, 256}, DataType::Int8), g.constant({256, 8})});
  const TensorId y = g.add(Dense{{.min = 0}}, {g.input({3, 256}), weights, g.constant({256})});
  EXPECT_THAT(g.optimized({y}, 2e-3), Contains("BlockDense"));
}

TEST(SpellOut, OtherBackendsMeetOnlyBasicOperators) {
  PassGraph g;
  const TensorId starts = g.add_numbers({DataType::Int32, {2}}, std::vector<double>{4, 2});
  const auto cache = [&] { return g.add(CacheAppend{8}, {g.input({2, 2, 4, 16}), g.input({2, 2, 3, 16}), starts}); };
  const Attention op{.scale = 0.4F, .softcap = 2, .window_before = 3, .window_after = 0, .ends_with_queries = true};
  const TensorId x = g.add(op, {g.input({2, 4, 3, 16}), cache(), cache(), g.input({1, 4, 3, 8}), starts, g.input({4})});
  const TensorId y = g.add(BlockDense{4, 16}, {x, g.constant({5, 8}, DataType::UInt8), g.constant({5, 1})});
  const Names ops = g.optimized({y}, 1e-5);
  for (const char* name : {"Attention", "CacheAppend", "BlockDense"}) EXPECT_THAT(ops, ::testing::Not(Contains(name)));
}

}  // namespace
}  // namespace edgewise::testing
