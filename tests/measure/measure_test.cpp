#include <cmath>
#include <set>

#include <gmock/gmock.h>

#include "base/os/process.h"
#include "diagnose/census.h"
#include "measure/profile.h"
#include "measure/random_input.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

using ::testing::ElementsAre;

TEST(Series, GivesTheUsualStatistics) {
  Series series;
  EXPECT_EQ(series.statistics().count, 0);
  for (const double value : {4, 1, 3, 2}) series.add(value);
  const Statistics result = series.statistics();
  EXPECT_THAT((std::vector{result.min, result.median, result.mean, result.max}), ElementsAre(1, 2.5, 2.5, 4));
  EXPECT_DOUBLE_EQ(result.p95, 3.85);
  EXPECT_DOUBLE_EQ(result.deviation, std::sqrt(5.0 / 3));
}

TEST(Series, SamplesEvenlyPastItsCapacity) {
  Series series(64);
  for (int i = 0; i <= 10240; ++i) series.add(i);
  const Statistics result = series.statistics();
  EXPECT_EQ(result.count, 10241);
  EXPECT_EQ(result.max, 10240);
  EXPECT_EQ(result.median, 5120);
  EXPECT_DOUBLE_EQ(result.p95, 9728);
}

TEST(Latency, MakesTheRunsAskedFor) {
  int runs = 0;
  EXPECT_EQ(measure_latency([&] { ++runs; }, {.runs = 7}).milliseconds.count, 7);
  EXPECT_EQ(runs, 7);
}

TEST(Process, KnowsItsMemory) {
  const ResidentMemory memory = resident_memory();
  EXPECT_GT(memory.bytes, 1 << 20);
  EXPECT_GE(memory.peak_bytes, memory.bytes);
}

TEST(Profile, GivesMeansPerRunAndSumsByOperator) {
  const PlanReport report{{{.op = "Add", .backend = "A", .calls = 10, .seconds = 0.01},
                           {.op = "Conv", .backend = "A", .multiply_adds = 1'000'000, .calls = 30, .seconds = 0.02},
                           {.op = "Conv", .backend = "A", .multiply_adds = 3'000'000, .calls = 10, .seconds = 0.01}}};
  const Profile profile = summarise_profile(report, 10);
  EXPECT_DOUBLE_EQ(profile.steps[1].cost.gmacs(), 1.5);
  EXPECT_DOUBLE_EQ(profile.total.milliseconds, 4);
  ASSERT_EQ(profile.operators.size(), 2);
  EXPECT_EQ(profile.operators[0].steps, 2);
  EXPECT_DOUBLE_EQ(profile.operators[0].cost.gmacs(), 2);
  EXPECT_DOUBLE_EQ(profile.operators[0].cost.share_of(profile.total), 0.75);
}

TEST(RandomInput, SuitsWhatEachTypeUsuallyHolds) {
  const auto distinct = [](DataType element, int64_t size) {
    Tensor tensor({element, {size}});
    fill_with_random_values(tensor, 0);
    const std::vector<double> values = values_of(tensor);
    return std::set(values.begin(), values.end());
  };
  const std::set<double> floats = distinct(DataType::Float32, 1000);
  EXPECT_GT(floats.size(), 900);
  EXPECT_GT(*floats.begin(), 0);
  EXPECT_LE(*floats.rbegin(), 1);
  EXPECT_EQ(distinct(DataType::Int8, 5000).size(), 256);
  EXPECT_THAT(distinct(DataType::Int64, 100), ElementsAre(0, 1));
  EXPECT_THAT(distinct(DataType::Int32, 4), ElementsAre(1));
}

TEST(Census, CountsWhatTheOutputsNeedAndSharedWeightsOnce) {
  const auto known = [](Lowering&) {};
  const SourceTensor weights{.info = {.type = {DataType::Float32, {2, 3}}}, .constant = Constant::stored({})};
  const SourceModel model{
      .graphs = {{.tensors = {{}, weights, {}, {}},
                  .nodes = {{.op = "Mul", .inputs = {0, 1}, .outputs = {2}, .lower = known},
                            {.op = "Odd", .inputs = {2, kNoTensor}, .outputs = {3}, .subgraphs = {1}}}},
                 {.tensors = {weights}, .nodes = {{.op = "Mul", .inputs = {0}, .lower = known}}}}};
  const Census whole = take_census(model, 0, {3});
  ASSERT_EQ(whole.operators.size(), 2);
  EXPECT_EQ(whole.operators[0].count, 2);
  EXPECT_FALSE(whole.operators[1].known);
  EXPECT_EQ(whole.parameters, 6);
  EXPECT_EQ(whole.parameter_bytes, 24);
  EXPECT_EQ(take_census(model, 0, {2}).nodes.size(), 1);
}

}  // namespace
}  // namespace edgewise::testing
