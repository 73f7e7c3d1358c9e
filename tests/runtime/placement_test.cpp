#include <gmock/gmock.h>

#include "base/os/subprocess.h"
#include "ops/compose.h"
#include "runtime/trial.h"
#include "runtime/workspace.h"
#include "tests/support/scoped_variable.h"
#include "tests/support/test_accelerator.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum UnaryKind;

class Placing : public ::testing::Test {
 protected:
  TensorId chain(TensorId x, const std::vector<UnaryKind>& kinds) {
    for (const UnaryKind kind : kinds) x = unary(graph, kind, x);
    return x;
  }
  void build(const std::vector<UnaryKind>& kinds) { graph.built.outputs = {chain(input, kinds)}; }

  /// Checks the answers, and returns each partition as "backend op op".
  std::vector<std::string> partitions(const AcceleratorTraits& traits, const SessionOptions& options) {
    const ExtraBackend extra([&] { return std::make_unique<TestAccelerator>(traits); });
    Workspace workspace(std::make_shared<LoadedModel>("test", Bytes(), SourceModel{.graphs = {SourceGraph()}}),
                        Settings(options));
    Trial trial(graph.built, workspace);
    std::mt19937 random(1);
    const Tensor values = random_tensor(graph.built.type(input), random);
    trial.set_input(0, values);
    const std::vector<Tensor> expected = evaluate(graph.built, {values});
    const auto outputs = trial.run();
    for (size_t i = 0; i < expected.size(); ++i) EXPECT_LE(max_difference(*outputs[i], expected[i]), 1e-4);

    std::vector<std::string> found;
    refusals.clear();
    for (NodeId id = 0; id < std::ssize(graph.built.nodes); ++id) {
      const Placement& placement = trial.stage().placement();
      const std::string backend = placement.backend_of(id)->is_accelerator() ? "Test" : "CPU";
      if (found.empty() || !found.back().starts_with(backend)) found.push_back(backend);
      found.back().append(" ").append(trial.stage().graph().nodes[id].op.name());
      for (const std::string& refusal : placement.refusals(id)) refusals += refusal + "\n";
    }
    return found;
  }

  TestGraph graph;
  TensorId input = graph.add_input({DataType::Float32, {4096}});
  std::string refusals;
  TemporaryFolder cache;
  ScopedVariable cache_variable{"EDGEWISE_CACHE_DIR", cache.path()};
};

TEST_F(Placing, BranchesAreGatheredIntoAsFewPartitionsAsTheGraphAllows) {
  graph.built.outputs = {chain(input, {Abs, Exp, Negate}), chain(input, {Negate, Exp, Abs}), chain(input, {Exp, Tanh})};
  EXPECT_THAT(partitions({.lacks = {"Exp"}}, {.backends = {"Test,CpuAcc"}}),
              ElementsAre("CPU Exp", "Test Abs Negate Tanh", "CPU Exp Exp", "Test Negate Abs"));
}

TEST_F(Placing, RandomGraphsKeepTheirAnswersWhenReordered) {
  std::mt19937 random(7);
  std::vector<TensorId> tensors = {input};
  for (int i = 0; i < 60; ++i) {
    const TensorId a = tensors[random() % tensors.size()];
    const TensorId b = tensors[random() % tensors.size()];
    tensors.push_back(i % 3 == 0 ? binary(graph, BinaryKind::Mul, a, b) : unary(graph, i % 3 == 1 ? Tanh : Negate, a));
  }
  graph.built.outputs.assign(tensors.end() - 20, tensors.end());
  EXPECT_LT(partitions({.lacks = {"Tanh"}}, {.backends = {"Test,CpuAcc"}}).size(), 15U);
}

TEST_F(Placing, LimitsKeepTheLargestPartitions) {
  build({Abs, Exp, Negate, Abs, Negate, Exp, Abs, Negate});
  EXPECT_THAT(partitions({.lacks = {"Exp"}}, {.backends = {"Test,CpuAcc"}, .max_delegated_partitions = 1}),
              ElementsAre("CPU Abs Exp", "Test Negate Abs Negate", "CPU Exp Abs Negate"));
  EXPECT_THAT(refusals, HasSubstr("max_delegated_partitions (1)"));
  EXPECT_THAT(partitions({.lacks = {"Exp"}}, {.backends = {"Test,CpuAcc"}, .min_nodes_per_partition = 2}),
              ElementsAre("CPU Abs Exp", "Test Negate Abs Negate", "CPU Exp", "Test Abs Negate"));
  EXPECT_THAT(refusals, HasSubstr("min_nodes_per_partition (2)"));
}

// The costs differ from the CPU's a hundredfold, so that a busy machine does not change the outcome.
TEST_F(Placing, AutoKeepsWinningPartitionsAndRemembers) {
  std::vector<UnaryKind> kinds(100, Sin);
  kinds.insert(kinds.end(), {Abs, Negate});
  build(kinds);
  const AcceleratorTraits traits{.lacks = {"Abs"}, .seconds = {{"Negate", 0.02}}};
  for (const bool remembered : {false, true}) {
    const int before = TestAccelerator::partitions_compiled;
    EXPECT_THAT(partitions(traits, {.backends = {"auto,Test"}}), ElementsAre(HasSubstr("Test Sin"), "CPU Abs Negate"));
    EXPECT_THAT(refusals, HasSubstr("Test: its partition took"));
    EXPECT_EQ(TestAccelerator::partitions_compiled - before == 1, remembered);
  }
}

TEST_F(Placing, AutoCountsTransfers) {
  build({Abs, Negate});
  EXPECT_THAT(partitions({.transfer_seconds = 0.02}, {.backends = {"auto,Test"}}), ElementsAre("CPU Abs Negate"));
}

}  // namespace
}  // namespace edgewise::testing
