// The operators that write by index, pick by value, or read at computed positions.
#include "ops/selection.h"

#include <cmath>

#include <gmock/gmock.h>

#include "ops/cum_sum.h"
#include "ops/determinant.h"
#include "ops/dynamic_quantize.h"
#include "ops/sampling.h"
#include "ops/scatter.h"
#include "ops/suppression.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Values = std::vector<double>;

Tensor ints(Shape shape, const Values& values) { return make_tensor({DataType::Int32, std::move(shape)}, values); }

Values output_of(const Op& op, const std::vector<Tensor>& inputs, size_t index = 0) {
  return values_of(run_op(op, inputs)[index]);
}

std::string problem(const Op& op, const std::vector<Tensor>& inputs) {
  return error_of([&] { run_op(op, inputs); });
}

TEST(Scatter, CombinesRepeatedIndices) {
  const std::vector<Tensor> inputs = {ints({2, 2}, {1, 2, 3, 4}), ints({2, 1}, {-1, 1}), ints({2, 2}, {5, 0, 2, 6})};
  EXPECT_THAT(output_of(ScatterNd{ScatterKind::Replace}, inputs), ElementsAre(1, 2, 2, 6));
  EXPECT_THAT(output_of(ScatterNd{ScatterKind::Add}, inputs), ElementsAre(1, 2, 10, 10));
  EXPECT_THAT(output_of(ScatterNd{ScatterKind::Mul}, inputs), ElementsAre(1, 2, 30, 0));
  EXPECT_THAT(output_of(ScatterNd{ScatterKind::Min}, inputs), ElementsAre(1, 2, 2, 0));
  EXPECT_THAT(
      output_of(ScatterElements{1, ScatterKind::Max}, {inputs[0], ints({1, 3}, {0, 0, 1}), ints({1, 3}, {9, 8, 0})}),
      ElementsAre(9, 2, 3, 4));
}

TEST(Scatter, ChecksIndicesAndShapes) {
  const Tensor data = ints({2}, {1, 2});
  EXPECT_THAT(problem(ScatterNd{}, {data, ints({1}, {2}), ints({}, {0})}), HasSubstr("index 2 is out of range"));
  EXPECT_THAT(problem(ScatterNd{}, {data, ints({1}, {0}), data}), HasSubstr("the updates have the shape [2]"));
  EXPECT_THAT(problem(ScatterElements{}, {data, ints({2}, {0, -3}), data}), HasSubstr("index -3 is out of range"));
}

TEST(TopK, KeepsTheOrderOfEqualsAndRanksNanHighest) {
  const Tensor x = floats({6}, {-0.0, 2, NAN, 0, -3, 2});
  EXPECT_THAT(output_of(TopK{0, 4}, {x}, 1), ElementsAre(2, 1, 5, 0));
  EXPECT_THAT(output_of(TopK{0, 3, false}, {x}, 1), ElementsAre(4, 0, 3));
  EXPECT_THAT(output_of(TopK{0, 1}, {ints({2, 2}, {-1, 5, 3, -7})}), ElementsAre(3, 5));
  EXPECT_THAT(problem(TopK{0, 7}, {x}), HasSubstr("cannot take 7"));
}

TEST(Selection, GivesOutputsOfTheSizeThatTheValuesNeed) {
  const Tensor x = ints({3, 2}, {4, 0, 0, 1, 4, 0});
  EXPECT_THAT(output_of(NonZero{}, {x}), ElementsAre(0, 0, 1, 1, 2, 0));
  EXPECT_THAT(output_of(NonZero{true}, {x}), ElementsAre(0, 1, 2, 0, 1, 0));
  EXPECT_EQ(run_op(NonZero{}, {ints({2}, {0, 0})})[0].shape(), (Shape{0, 1}));
  EXPECT_THAT(output_of(Compress{1}, {x, make_tensor({DataType::Bool, {3}}, {0, 1, 1})}), ElementsAre(0, 1, 0));
  EXPECT_THAT(output_of(Unique{}, {x}), ElementsAre(4, 0, 0, 1));
  const std::vector<Tensor> sorted = run_op(Unique{0, true}, {x});
  EXPECT_THAT(values_of(sorted[1]), ElementsAre(1, 0));
  EXPECT_THAT(values_of(sorted[2]), ElementsAre(1, 0, 1));
  EXPECT_THAT(values_of(sorted[3]), ElementsAre(1, 2));
}

TEST(CumSum, RunsEitherWayAndWraps) {
  EXPECT_THAT(output_of(CumSum{0, true, true}, {floats({3, 2}, {1, 2, 3, 4, 5, 6})}), ElementsAre(8, 10, 5, 6, 0, 0));
  EXPECT_THAT(output_of(CumSum{}, {ints({2}, {INT32_MAX, 1})}), ElementsAre(INT32_MAX, INT32_MIN));
}

TEST(Suppression, DropsOrLowersOverlappingBoxes) {
  // The first two overlap by a half, and the second has its corners swapped.
  const Values boxes = {0, 0, 1, 3, 1, 4, 0, 1, 5, 5, 6, 6};
  const std::vector<Tensor> batch = {floats({1, 3, 4}, boxes), floats({1, 2, 3}, {0.8, 0.9, 0.7, 0.5, NAN, 0.1})};
  EXPECT_THAT(output_of(NonMaxSuppression{{9, 0.4F, 0.1F}}, batch), ElementsAre(0, 0, 1, 0, 0, 2, 0, 1, 0));
  EXPECT_THAT(output_of(NonMaxSuppression{{2, 0.5F, 0.6F}}, batch), ElementsAre(0, 0, 1, 0, 0, 0));

  const std::vector<Tensor> soft =
      run_op(PaddedNonMaxSuppression{{4, 1, 0, 0.5F}}, {floats({3, 4}, boxes), floats({3}, {0.75, 1, 0.625})});
  EXPECT_THAT(values_of(soft[0]), ElementsAre(1, 2, 0, 0));
  EXPECT_THAT(values_of(soft[1]), ElementsAre(1, 0.625, DoubleNear(0.75 * std::exp(-0.25), 1e-6), 0));
  EXPECT_THAT(values_of(soft[2]), ElementsAre(3));
}

TEST(GridSample, FollowsItsBorderHoweverFarOut) {
  const Tensor image = floats({1, 3, 1}, {2, 4, 8});
  const auto sample = [&](Border border, const Values& positions) {
    return output_of(GridSample{Interpolation::Linear, border},
                     {image, floats({1, std::ssize(positions), 1}, positions)});
  };
  EXPECT_THAT(sample(Border::Zeros, {-0.5, 1.25, NAN, INFINITY}), ElementsAre(1, 5, 0, 0));
  EXPECT_THAT(sample(Border::Edge, {-7, 1e30}), ElementsAre(2, 8));
  EXPECT_THAT(sample(Border::Reflect, {-1, 3.5}), ElementsAre(4, 3));
  EXPECT_THAT(sample(Border::Symmetric, {-1, 3.5}), ElementsAre(2, 6));
}

TEST(RoiAlign, AveragesEachBinAndChecksItsRegions) {
  const Tensor image = floats({1, 2, 3, 1}, {0, 1, 2, 3, 4, 5});
  const Tensor region = floats({1, 4}, {0, 0, 2, 1});
  EXPECT_THAT(output_of(RoiAlign{1, 2}, {image, region, ints({1}, {0})}), ElementsAre(2, 3));
  EXPECT_THAT(problem(RoiAlign{}, {image, region, ints({1}, {1})}), HasSubstr("image 1 of 1"));
  EXPECT_THAT(problem(RoiAlign{}, {image, floats({1, 4}, {0, 0, 1e30, 1}), ints({1}, {0})}),
              HasSubstr("too many samples"));
}

TEST(Determinant, Pivots) {
  EXPECT_THAT(output_of(Determinant{}, {floats({2, 2, 2}, {0, 2, 3, 1, 1, 2, 2, 4})}), ElementsAre(-6, 0));
}

TEST(DynamicQuantize, SpansTheRangeAndRoundsTiesToEven) {
  const std::vector<Tensor> results = run_op(DynamicQuantize{}, {floats({4}, {-10, 1, 3, 500})});
  EXPECT_THAT(values_of(results[0]), ElementsAre(0, 5, 7, 255));
  EXPECT_THAT(values_of(results[1]), ElementsAre(2));
  EXPECT_THAT(values_of(results[2]), ElementsAre(5));
}

}  // namespace
}  // namespace edgewise::testing
