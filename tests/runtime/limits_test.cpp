// Limits on what a model may ask for, and on how long it may run.

#include "edgewise/limits.h"

#include <gmock/gmock.h>

#include "tests/support/sample_models.h"

namespace edgewise::testing::onnx {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string error_under(std::string_view name, int64_t value, const Message& file) {
  const int64_t usual = limit(name);
  set_limit(name, value);
  const std::string message = error_of([&] { Session(load(file)).run(); });
  set_limit(name, usual);
  return message;
}

TEST(Limits, EachRefusesWithItsValueAndHowToChangeIt) {
  const Message network = small_network();
  EXPECT_THAT(error_under("tensor_bytes", 10'000, network),
              HasSubstr("the limit is 10000, which EDGEWISE_LIMITS=tensor_bytes=N changes"));
  EXPECT_THAT(error_under("arena_bytes", 1000, network), HasSubstr("arena_bytes=N"));
  EXPECT_THAT(error_under("rank", 3, network), HasSubstr("rank=N"));
  EXPECT_THAT(error_under("nodes", 2, network), HasSubstr("nodes=N"));
  EXPECT_EQ(error_under("tensor_bytes", 32 * 10 * 10 * 4, network), "no error");
  EXPECT_EQ(error_under("rank", 4, network), "no error");
}

TEST(Limits, CountNestedGraphs) {
  Message branch = graph({}, {node("y0 = Identity go")}, untyped("y0"));
  for (int depth = 1; depth <= 5; ++depth) {
    const std::string name = "y" + std::to_string(depth);
    const Messages inputs = depth == 5 ? Messages{value("go", {DataType::Bool, {}})} : Messages{};
    const Messages branches = {graph_attribute("then_branch", branch), graph_attribute("else_branch", branch)};
    branch = graph(inputs, {node(name + " = If go", branches)}, untyped(name));
  }
  EXPECT_THAT(error_under("nesting", 3, model(branch)), HasSubstr("nesting=N"));
  EXPECT_EQ(error_under("nesting", 8, model(branch)), "no error");
}

TEST(Limits, RefuseAnEnormousTensorByDefault) {
  const Message file =
      model(graph({}, {node("y = ConstantOfShape shape")}, untyped("y"), {int64s("shape", {1 << 20, 1 << 20})}));
  EXPECT_THAT(error_of([&] { Session(load(file)).run(); }), AllOf(HasSubstr("ConstantOfShape"), HasSubstr("limit")));
}

TEST(Limits, HoldBeforeAResizeIsWorkedOut) {
  const Message file = model(graph({value("x", {DataType::Float32, {2}})}, {node("y = Resize x _ _ sizes")},
                                   untyped("y"), {int64s("sizes", {1 << 23})}));
  EXPECT_THAT(error_under("tensor_bytes", 1000, file), HasSubstr("the weights for resizing an axis to 8388608 take"));
}

TEST(Limits, RefuseWrongNamesAndValues) {
  EXPECT_THAT(error_of([] { limit("node"); }), HasSubstr("did you mean 'nodes'?"));
  EXPECT_THAT(error_of([] { set_limit("rank", 13); }), HasSubstr("from 1 to 12, not 13"));
  EXPECT_THAT(error_of([] { set_limit("nodes", 0); }), HasSubstr("not 0"));
}

TEST(Timeout, EndsAnEndlessLoopAndLeavesTheSessionUsable) {
  Session session(load(counting_loop()), {.timeout_seconds = 1});
  *session.input(0).data<int64_t>() = INT64_MAX;
  EXPECT_THAT(error_of([&] { session.run(); }), HasSubstr("passed its timeout of 1 s"));
  *session.input(0).data<int64_t>() = 3;
  session.run();
  EXPECT_THAT(values_of(session.output(0)), ElementsAre(3));
}

}  // namespace
}  // namespace edgewise::testing::onnx
