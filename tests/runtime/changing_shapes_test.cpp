// How often a model is lowered when its shapes and counters change, and that each call still gets its own answer.

#include <numeric>

#include "runtime/input_shapes.h"
#include "tests/runtime/source_model.h"

namespace edgewise::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ChangingShapes : public Runtime {
 protected:
  void counted_node(std::vector<TensorId> inputs, const Lower& lower) {
    node("counted", std::move(inputs), [this, lower](Lowering& l) {
      ++lowerings;
      return lower(l);
    });
  }
  TensorId vector_input() { return input("x", {DataType::Float32, {-1}}); }
  /// 1, 2, ..., length
  static Tensor counting(int64_t length) {
    Tensor values({DataType::Float32, {length}});
    std::iota(values.data<float>(), values.data<float>() + length, 1.0F);
    return values;
  }
  static TensorId sum(Lowering& l, TensorId x) { return reduce(l, ReduceKind::Sum, x, {0}, false); }
  static double triangle(int64_t n) { return static_cast<double>(n * (n + 1)) / 2; }

  int lowerings = 0;
};

TEST_F(ChangingShapes, AClassOfShapesIsLoweredOnce) {
  counted_node({vector_input()}, [](Lowering& l) {
    const Extent length = l.extent(l.input(0), 0);
    return sum(l, slice(l, l.input(0), 0, 1, length / 2));
  });
  Runner runner(load(), {.backends = {"CpuAcc"}});
  for (int64_t length = 6; length < 300; ++length) {
    ASSERT_THAT(run(runner, {counting(length)}), ElementsAre(triangle(length / 2 + 1) - 1));
  }
  EXPECT_EQ(lowerings, 2);  // With plain numbers, and then traced.
}

TEST_F(ChangingShapes, AnEmptyCacheForetellsOtherLengths) {
  counted_node({input("past", {DataType::Float32, {-1}}), vector_input()},
               [](Lowering& l) { return sum(l, concat(l, l.inputs(), 0)); });
  Runner runner(load(), {.backends = {"CpuAcc"}});
  for (const int64_t length : {3, 128, 7}) {
    EXPECT_THAT(run(runner, {counting(0), counting(length)}), ElementsAre(triangle(length)));
  }
  EXPECT_EQ(lowerings, 1);
}

TEST_F(ChangingShapes, EachSideOfADecisionGetsAPlan) {
  counted_node({vector_input()}, [](Lowering& l) {
    return binary_scalar(l, BinaryKind::Mul, sum(l, l.input(0)), l.extent(l.input(0), 0) % 2 == 0 ? 1 : -1);
  });
  Runner runner(load(), {.backends = {"CpuAcc"}});
  for (int64_t length = 2; length < 100; ++length) {
    ASSERT_THAT(run(runner, {counting(length)}), ElementsAre(triangle(length) * (length % 2 == 0 ? 1 : -1)));
  }
  EXPECT_EQ(lowerings, 3);
}

TEST_F(ChangingShapes, ALoweringThatReadsPlainNumbersIsRunForEachShape) {
  counted_node({vector_input()}, [](Lowering& l) {
    return binary_scalar(l, BinaryKind::Mul, sum(l, l.input(0)), static_cast<double>(l.dimension(l.input(0), 0)));
  });
  Runner runner(load(), {.backends = {"CpuAcc"}});
  const auto check = [&](int64_t length) {
    ASSERT_THAT(run(runner, {counting(length)}), ElementsAre(triangle(length) * static_cast<double>(length)));
  };
  for (int64_t length = 2; length < 250; ++length) check(length);
  const int before = lowerings;
  check(249);
  EXPECT_EQ(lowerings, before);
  check(2);  // Its plan has been dropped to stay within the budget.
  EXPECT_EQ(lowerings, before + 1);
}

TEST_F(ChangingShapes, ASliceBoundIsARunTimeValue) {
  counted_node({input("x", {DataType::Float32, {200}}), input("start", {DataType::Int32, {}})},
               [](Lowering& l) { return slice(l, l.input(0), 0, l.traced_integers(l.input(1)).front(), 2); });
  Runner runner(load(), {.backends = {"CpuAcc"}});
  for (int start = 1; start < 190; ++start) {
    ASSERT_THAT(run(runner, {counting(200), integer(start)}), ElementsAre(start + 1, start + 2));
  }
  EXPECT_LE(lowerings, 3);
  EXPECT_THAT(error_of([&] { run(runner, {counting(200), integer(199)}); }), HasSubstr("node 'counted'"));
  EXPECT_THAT(run(runner, {counting(200), integer(7)}), ElementsAre(8, 9));
}

TEST_F(ChangingShapes, ShapesThatDoNotFitAreNamedAndSpoilNothing) {
  counted_node({vector_input(), input("y", {DataType::Float32, {-1}})},
               [](Lowering& l) { return sum(l, l.add(Binary{}, l.inputs())); });
  Runner runner(load(), {.backends = {"CpuAcc"}});
  for (const int64_t length : {2, 3, 4}) run(runner, {counting(length), counting(length)});
  EXPECT_THAT(error_of([&] { run(runner, {counting(5), counting(6)}); }), HasSubstr("[5] and [6] do not broadcast"));
  EXPECT_THAT(run(runner, {counting(5), counting(5)}), ElementsAre(30));
  EXPECT_THAT(run(runner, {counting(5), counting(1)}), ElementsAre(20));
  EXPECT_THAT(run(runner, {counting(0), counting(0)}), ElementsAre(0));
}

std::vector<TensorInfo> decoder_inputs() {
  const auto info = [](std::string name, Shape shape, std::vector<std::string> names) {
    TensorInfo result{std::move(name), {DataType::Float32, std::move(shape)}};
    result.dimension_names = std::move(names);
    return result;
  };
  return {info("tokens", {-1, -1}, {"batch", "new"}), info("mask", {-1, -1}, {"batch", "past + new"}),
          info("cache.key", {-1, -1, 8}, {"batch", "past", ""}),
          info("cache.value", {-1, -1, 8}, {"batch", "past", ""})};
}

std::vector<Shape> shapes_for(const std::vector<ShapeChoice>& choices) {
  return assumed_shapes(decoder_inputs(), choices, {{1, 1}, {1, 1}, {1, 1, 8}, {1, 1, 8}});
}

TEST(InputShapes, ANamedDimensionIsSetEverywhereAndInSums) {
  EXPECT_THAT(shapes_for({{"past", {64}}, {"new", {3}}}),
              ElementsAre(Shape{1, 3}, Shape{1, 67}, Shape{1, 64, 8}, Shape{1, 64, 8}));
}

TEST(InputShapes, InputsAreChosenByWildcardsAndTheRestFollow) {
  EXPECT_THAT(shapes_for({{"cache.*", {2, 5, 8}}}),
              ElementsAre(Shape{2, 1}, Shape{2, 6}, Shape{2, 5, 8}, Shape{2, 5, 8}));
  EXPECT_THAT(error_of([] { shapes_for({{"pest*", {1}}}); }), HasSubstr("'pest*'"));
}

}  // namespace
}  // namespace edgewise::testing
