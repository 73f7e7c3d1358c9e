#include "graph/rewriter.h"

#include <gtest/gtest.h>

#include "graph/source.h"
#include "ops/compose.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

using Names = std::vector<std::string>;
using enum UnaryKind;

/// Exp(Negate(x)) becomes Sigmoid(x), if nothing else reads the Negate.
TensorId fuse_pair(Rewriter& rewriter, const Node& node) {
  const auto first = rewriter.match_sole<Unary>(node.input(0));
  if (node.op.name() != "Exp" || !first || first->attributes().kind != Negate) return kNoTensor;
  return unary(rewriter, Sigmoid, first->input(0));
}

struct RewriterTest : ::testing::Test {
  bool apply(const std::function<TensorId(Rewriter&, const Node&)>& rule) {
    return Rewriter::apply(g.built, g.folder, rule);
  }

  TestGraph g;
  TensorId x = g.add_input({DataType::Float32, {2}});
};

TEST_F(RewriterTest, ReplacesANodeAndHandsOnItsOrigins) {
  const SourceNode sources[2]{};
  g.set_origins({&sources[0]});
  const TensorId negated = unary(g, Negate, x);
  g.set_origins({&sources[1]});
  g.built.outputs = {unary(g, Exp, negated)};
  EXPECT_TRUE(apply(fuse_pair));
  ASSERT_EQ(g.ops(), Names{"Sigmoid"});
  EXPECT_EQ(g.built.outputs, g.built.nodes[0].outputs);
  EXPECT_EQ(g.built.nodes[0].origins, (std::vector{&sources[0], &sources[1]}));
  EXPECT_FALSE(apply(fuse_pair));
}

TEST_F(RewriterTest, CountsOutputsAsReadersButNotDeadNodes) {
  const TensorId negated = unary(g, Negate, x);
  unary(g, Abs, negated);
  g.built.outputs = {unary(g, Exp, negated), negated};
  EXPECT_FALSE(apply(fuse_pair));
  g.built.outputs.pop_back();
  EXPECT_TRUE(apply(fuse_pair));
}

TEST_F(RewriterTest, ForgetsWhatARuleBuildsAndAbandons) {
  g.built.outputs = {unary(g, Exp, unary(g, Negate, x))};
  apply([](Rewriter& rewriter, const Node& node) {
    unary(rewriter, Abs, node.input(0));
    return fuse_pair(rewriter, node);
  });
  EXPECT_EQ(g.ops(), Names{"Sigmoid"});
}

TEST_F(RewriterTest, FoldsNodesWhoseInputsBecomeConstant) {
  g.built.outputs = {unary(g, Square, unary(g, Abs, x))};
  apply([](Rewriter& rewriter, const Node&) { return rewriter.add_constant(floats({2}, {2, 3})); });
  EXPECT_EQ(g.ops(), Names{});
  EXPECT_EQ(values_of(evaluate(g.built, {floats({2}, {0, 0})})[0]), (std::vector<double>{4, 9}));
}

TEST_F(RewriterTest, RefusesAReplacementOfAnotherType) {
  g.built.outputs = {unary(g, Square, x)};
  EXPECT_EQ(error_of([&] { apply([](Rewriter& rewriter, const Node&) { return rewriter.add_scalar(1); }); }),
            "a rewrite of a Square node turned float32 [2] into float32 []");
}

}  // namespace
}  // namespace edgewise::testing
