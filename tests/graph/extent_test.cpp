#include "graph/extent.h"

#include <gmock/gmock.h>

#include "graph/shape_trace.h"

namespace edgewise {
namespace {

using ::testing::UnorderedElementsAre;

/// The extent's value for other inputs, or nothing if they break a guard.
std::optional<int64_t> replayed(const ShapeTrace& trace, Extent extent, std::vector<int64_t> inputs) {
  return trace.replay(inputs) ? std::optional(extent.at(inputs)) : std::nullopt;
}

TEST(Extent, ArithmeticIsReplayedForOtherInputs) {
  ShapeTrace trace;
  const Extent height = trace.add_input(9);
  const Extent width = trace.add_input(4);
  const Extent pooled = ((height - 3) / 2 + 1) * width + height % 4;
  trace.finish();
  EXPECT_EQ(pooled.current(), 17);
  EXPECT_EQ(replayed(trace, pooled, {22, 5}), 52);
}

TEST(Extent, TermsThatCancelLeaveAConstant) {
  ShapeTrace trace;
  const Extent batch = trace.add_input(2);
  const Extent past = trace.add_input(7);
  EXPECT_TRUE((past + 1 - past).is(1));
  EXPECT_TRUE((batch * past * 576 / (past * 64 * batch)).is(9));
  EXPECT_TRUE((batch * (past + 1)).is(past * batch + batch));
}

TEST(Extent, AComparisonHoldsForEveryReplay) {
  ShapeTrace trace;
  const Extent length = trace.add_input(7);
  const Extent end = std::min(length, Extent(100));
  EXPECT_TRUE(length != 1);
  trace.finish();
  EXPECT_EQ(replayed(trace, end, {100}), 100);
  EXPECT_EQ(replayed(trace, end, {101}), std::nullopt);
  EXPECT_EQ(replayed(trace, end, {1}), std::nullopt);
}

TEST(Extent, ADivisorOfZeroOrAnOverflowIsOutsideTheClass) {
  ShapeTrace trace;
  const Extent a = trace.add_input(6);
  const Extent b = trace.add_input(3);
  const Extent result = a * a / b;
  trace.finish();
  EXPECT_EQ(replayed(trace, result, {10, 4}), 25);
  EXPECT_EQ(replayed(trace, result, {10, 0}), std::nullopt);
  EXPECT_EQ(replayed(trace, result, {int64_t{1} << 40, 1}), std::nullopt);
}

TEST(Extent, UseAsAPlainNumberNamesTheInputsBehindIt) {
  ShapeTrace trace;
  const Extent a = trace.add_input(2);
  trace.add_input(3);
  const Extent c = trace.add_input(4);
  try {
    const int64_t plain = a * c / 3;
    ADD_FAILURE() << plain;
  } catch (const Pinned& pinned) {
    EXPECT_THAT(pinned.inputs, UnorderedElementsAre(0, 2));
  }
}

}  // namespace
}  // namespace edgewise
