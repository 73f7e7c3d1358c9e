#include <gmock/gmock.h>

#include "backends/cpu_ref/cpu_ref.h"
#include "backends/weight_cache.h"
#include "base/thread_pool.h"
#include "ops/compose.h"
#include "plan/arena.h"
#include "plan/memory_plan.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Arena, BuffersThatAreAliveTogetherNeverOverlap) {
  std::mt19937 random(1);
  std::vector<ArenaBuffer> buffers;
  for (size_t step = 0; step < 300; ++step)
    buffers.push_back({random() % 5000, step, step + random() % (step % 9 == 0 ? 200 : 4)});
  const size_t total = pack_arena(buffers);
  for (const ArenaBuffer& a : buffers) {
    ASSERT_EQ(a.offset % kAlignment, 0U);
    ASSERT_LE(a.offset + a.size, total);
    for (const ArenaBuffer& b : buffers) {
      const bool together = &a != &b && a.first_step <= b.last_step && b.first_step <= a.last_step;
      ASSERT_FALSE(together && a.offset < b.offset + b.size && b.offset < a.offset + a.size);
    }
  }
}

/// Refuses one operator when asked, and another only when compiling.
class Choosy final : public Backend {
 public:
  std::string_view name() const override { return "Choosy"; }
  std::vector<Capability> capabilities() const override { return {}; }
  std::optional<std::string> refusal(const CompileContext&, const Node& node) const override {
    return node.op.name() == "Exp" ? std::optional("no Exp") : std::nullopt;
  }
  std::vector<Step> compile(const CompileContext& context, std::span<const NodeId> nodes) const override {
    for (const NodeId id : nodes) require_supported(context.graph.nodes[id].op.name() != "Log", "Log did not build");
    return CpuRef().compile(context, nodes);
  }
};

class Planning : public ::testing::Test {
 protected:
  void build_chain(std::initializer_list<UnaryKind> kinds) {
    TensorId x = graph.add_input({DataType::Float32, {256}});
    for (const UnaryKind kind : kinds) x = unary(graph, kind, x);
    graph.built.outputs = {x};
  }
  std::vector<PlacedStep> place(bool with_fallback = true) {
    backends.push_back(std::make_unique<Choosy>());
    if (with_fallback) backends.push_back(std::make_unique<CpuRef>());
    const CompileContext context{graph.built, weights, threads, false};
    return compile(context, placement.emplace(context, backends));
  }

  TestGraph graph;
  Backends backends;
  std::optional<Placement> placement;
  WeightCache weights;
  ThreadPool threads{1};
};

TEST_F(Planning, RefusalsEarlyAndLateFallBackWithTheirReasons) {
  build_chain({UnaryKind::Abs, UnaryKind::Exp, UnaryKind::Log, UnaryKind::Exp, UnaryKind::Abs});
  std::vector<std::string> placed;
  for (const PlacedStep& step : place()) {
    const std::vector<std::string> refusals = placement->refusals(step.nodes.front());
    placed.emplace_back(refusals.empty() ? step.backend->name() : refusals.front());
  }
  EXPECT_THAT(placed, ElementsAre("Choosy", "Choosy: no Exp", "Choosy: Log did not build", "Choosy: no Exp", "Choosy"));
}

TEST_F(Planning, WithoutFallbackAllRefusedNodesAreListed) {
  build_chain({UnaryKind::Exp, UnaryKind::Log});
  EXPECT_THAT(error_of([&] { place(false); }),
              AllOf(HasSubstr("2 node(s)"), HasSubstr("no Exp"), HasSubstr("did not build")));
}

TEST_F(Planning, AChainNeedsTwoBuffersAndAReshapeNone) {
  build_chain({UnaryKind::Abs, UnaryKind::Abs, UnaryKind::Abs, UnaryKind::Abs});
  const TensorId flat = graph.built.outputs.front();
  graph.built.outputs = {reshape(graph, flat, {16, 16})};
  const MemoryPlan plan = plan_memory(graph.built, place());
  EXPECT_EQ(plan.arena_bytes, 2 * 256 * sizeof(float));
  EXPECT_EQ(plan.tensors[graph.built.outputs.front()].offset, plan.tensors[flat].offset);
}

}  // namespace
}  // namespace edgewise::testing
