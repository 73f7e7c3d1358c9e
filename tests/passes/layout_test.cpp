#include <numeric>

#include "graph/rewriter.h"
#include "ops/convert.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "tests/passes/optimized.h"

namespace edgewise::testing {
namespace {

using enum BinaryKind;
using enum UnaryKind;

/// Builds as the ONNX reader does: channels first, with transposes around each spatial operator.
struct ChannelsFirst : PassGraph {
  TensorId spatial(TensorId x, int64_t channels) {
    return move_axis(*this, conv(move_axis(*this, x, 1, -1), channels), -1, 1);
  }

  TensorId doubled(TensorId x, const std::vector<int>& axes) {
    Resize op;
    for (const int axis : axes) {
      ResizeAxis& resized = op.axes.emplace_back(ResizeAxis{axis});
      for (int32_t i = 0; i < 2 * dimension(x, axis); ++i) resized.sources.push_back(i / 2);
      resized.weights.assign(resized.sources.size(), 1);
    }
    return add(op, {x});
  }

  int64_t transposed_elements() const {
    int64_t total = 0;
    for (const Node& node : built.nodes) total += node.op.as<Transpose>() ? size(node.output()) : 0;
    return total;
  }
};

TEST(Layout, LeavesNoTransposeInsideAResidualNetwork) {
  ChannelsFirst g;
  const TensorId stem = g.relu(g.spatial(g.input({1, 3, 6, 5}), 4));
  const TensorId block = g(Add, g.spatial(g.relu(g.spatial(stem, 4)), 4), stem);
  const TensorId gate = g(Sigmoid, g.spatial(reduce(g, ReduceKind::Mean, block, {2, 3}, true), 4));
  const TensorId joined = concat(g, {g.doubled(g(Mul, block, gate), {2, 3}), g.doubled(stem, {2, 3})}, 1);
  const TensorId head =
      reduce(g, ReduceKind::Mean, g.spatial(g(PRelu, joined, g.constant({8, 1, 1})), 2), {2, 3}, false);
  EXPECT_EQ(g.optimized({head}), (Names{"Transpose", "Conv", "Conv", "Conv", "Add", "Mean", "Conv", "Sigmoid", "Mul",
                                        "Resize", "Resize", "Concat", "PRelu", "Conv", "Mean", "Reshape"}));
}

TEST(Layout, TransposesBeforeAnUpsamplingThatFeedsAnOutput) {
  ChannelsFirst g;
  const TensorId y = g(Tanh, g.doubled(g.relu(g.spatial(g.input({1, 3, 4, 5}), 2)), {2, 3}));
  EXPECT_EQ(g.optimized({y}), (Names{"Transpose", "Conv", "Transpose", "Resize", "Tanh"}));
}

TEST(Layout, CancelsThroughTheReshapeOfAPatchEmbedding) {
  ChannelsFirst g;
  const TensorId tokens = transpose(g, reshape(g, g.spatial(g.input({1, 3, 4, 5}), 6), {1, 6, 20}), {0, 2, 1});
  EXPECT_EQ(g.optimized({tokens}), (Names{"Transpose", "Conv", "Reshape"}));
}

TEST(Layout, CancelsAcrossTheHeadsOfADetector) {
  ChannelsFirst g;
  const TensorId x = g.input({1, 1, 4, 5});
  const TensorId head = reshape(g, concat(g, {g.spatial(x, 4), g.spatial(x, 1), g.spatial(x, 2)}, 1), {1, 7, 20});
  EXPECT_EQ(g.optimized({transpose(g, head, {0, 2, 1})}),
            (Names{"Reshape", "Conv", "Conv", "Conv", "Concat", "Reshape"}));
}

TEST(Layout, LetsPaddingOfTheInputReachItsConvolution) {
  ChannelsFirst g;
  const TensorId y = g.spatial(g.add(Pad{{0, 0, 1, 0}, {0, 0, 0, 2}}, {g.input({1, 3, 4, 5})}), 1);
  EXPECT_EQ(g.optimized({y}), (Names{"Transpose", "Conv", "Reshape"}));
}

TEST(Layout, ShufflesChannelsWithOneTranspose) {
  ChannelsFirst g;
  const TensorId groups = reshape(g, g.spatial(g.input({1, 1, 4, 5}), 6), {1, 2, 3, 4, 5});
  const TensorId shuffled = reshape(g, transpose(g, groups, {0, 2, 1, 3, 4}), {1, 6, 4, 5});
  EXPECT_EQ(g.optimized({g.spatial(shuffled, 1)}),
            (Names{"Reshape", "Conv", "Reshape", "Transpose", "Reshape", "Conv", "Reshape"}));
}

TEST(Layout, NormalisesGroupsWithChannelsLast) {
  ChannelsFirst g;
  const TensorId groups = reshape(g, g.spatial(g.input({1, 1, 4, 5}), 6), {1, 2, 60});
  const TensorId normal = reshape(g, g.add(Normalize{{2}, 1e-5F}, {groups, g.constant({2, 1})}), {1, 6, 4, 5});
  EXPECT_THAT(g.optimized({g.spatial(normal, 1)}, 1e-5), ::testing::Not(::testing::Contains("Transpose")));
}

TEST(Layout, KeepsASoftmaxOnItsRowsWhenNothingCancels) {
  PassGraph g;
  const TensorId y = g.add(Softmax{1}, {transpose(g, g.input({3, 4}), {1, 0})});
  EXPECT_EQ(g.optimized({y}), (Names{"Transpose", "Softmax"}));
}

TEST(Layout, AbsorbsTheKeysTransposeOfOneAttentionHead) {
  PassGraph g;
  const TensorId y = g.add(MatMul{}, {g.input({1, 5, 4}), transpose(g, g.input({5, 1, 4}), {1, 2, 0})});
  EXPECT_EQ(g.optimized({y}, 1e-6), (Names{"Reshape", "MatMul"}));
}

TEST(Layout, AbsorbsATransposeIntoMatMul) {
  PassGraph g;
  const TensorId y = g.add(MatMul{}, {g.input({2, 3, 4}), transpose(g, g.input({2, 5, 4}), {0, 2, 1})});
  EXPECT_EQ(g.optimized({y}, 1e-6), Names{"MatMul"});
}

class RandomGraph : public ChannelsFirst {
 public:
  explicit RandomGraph(unsigned seed) {
    random.seed(seed);
    tensors.push_back(input({1 + pick(2), 1 + pick(4), 2 + pick(2), 1 + pick(4)}));
    for (int i = 0; i < 14; ++i) tensors.push_back(grow(tensors[tensors.size() - 1 - pick(std::min<int>(3, i + 1))]));
  }

  int pick(int64_t count) { return static_cast<int>(random() % count); }

  std::vector<TensorId> tensors;

 private:
  TensorId shuffled(TensorId x) {
    std::vector<int> permutation(rank(x));
    std::iota(permutation.begin(), permutation.end(), 0);
    for (int i = 1; i < rank(x); ++i) std::swap(permutation[i], permutation[pick(i + 1)]);
    return transpose(*this, x, permutation);
  }

  /// An earlier tensor of the same shape, or else a new one that broadcasts.
  TensorId partner(TensorId x) {
    for (const TensorId other : tensors) {
      if (other != x && shape(other) == shape(x) && pick(3) > 0) return other;
    }
    Shape smaller = shape(x);
    smaller[pick(rank(x))] = 1;
    smaller.erase(smaller.begin(), smaller.begin() + pick(2));
    return pick(2) == 0 ? constant(smaller) : input(smaller);
  }

  TensorId regrouped(TensorId x, int axis) {
    Shape other = shape(x);
    if (axis > 0 && (rank(x) > 4 || pick(2) == 0)) {
      other[axis - 1] *= other[axis];
      other.erase(other.begin() + axis);
    } else if (rank(x) < 6) {
      const int64_t factor = other[axis] % 2 == 0 ? 2 : 1;
      other[axis] /= factor;
      other.insert(other.begin() + axis + pick(2), factor);
    }
    return reshape(*this, x, other);
  }

  TensorId requantized(TensorId x, int axis) {
    const int64_t length = dimension(x, axis);
    Quantization steps{{}, std::vector<int32_t>(length, 3), length > 1 ? axis : 0};
    for (int64_t i = 0; i < length; ++i) steps.scales.push_back(std::ldexp(1.0F, -4 - pick(3)));
    return add(Dequantize{}, {add(Quantize{}, {x}, {DataType::Int8, steps})});
  }

  TensorId grow(TensorId x) {
    const int axis = pick(rank(x));
    std::vector<int64_t> padding(rank(x));
    padding[axis] = 1;
    // clang-format off
    switch (size(x) > 300 ? 0 : pick(19)) {
      case 0: return slice(*this, x, axis, dimension(x, axis) - 1, (dimension(x, axis) + 1) / 2, -2);
      case 1: return (*this)(Abs, x);
      case 2: return (*this)(Max, partner(x), x);
      case 3: return add(Select{}, {(*this)(Less, x, partner(x)), partner(x), x});
      case 4: return concat(*this, {x, (*this)(Negate, x)}, axis);
      case 5: return add(Pad{padding, std::vector<int64_t>(rank(x)), static_cast<PadMode>(pick(5))}, {x});
      case 6: return doubled(x, {axis});
      case 7: return reduce(*this, ReduceKind::Max, x, {axis}, true);
      case 8: return add(Softmax{axis}, {x});
      case 9: return add(Normalize{{axis}, 1}, {x, partner(x)});
      case 10: return cast(*this, add(ArgExtreme{axis}, {x}), DataType::Float32);
      case 11: return requantized(x, axis);
      case 12: return add(Gather{axis}, {x, add_integers({DataType::Int32, {2}}, std::vector<int64_t>{-1, 0})});
      case 13: case 14: return regrouped(x, axis);
      case 15: return rank(x) == 4 ? spatial(x, 2) : x;
      default: return shuffled(x);
    }
    // clang-format on
  }
};

TEST(Layout, KeepsTheBitsOfRandomGraphsAndNeverTransposesMore) {
  int64_t total_before = 0;
  int64_t total_after = 0;
  for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed) {
    RandomGraph g(seed);
    g.built.outputs = {g.tensors.back(), g.tensors[g.pick(std::ssize(g.tensors))]};
    remove_dead_nodes(g.built);
    const int64_t before = g.transposed_elements();
    g.optimized(g.built.outputs);
    EXPECT_LE(g.transposed_elements(), before) << "seed " << seed;
    total_before += before;
    total_after += g.transposed_elements();
  }
  EXPECT_LT(total_after, total_before * 2 / 3);
}

}  // namespace
}  // namespace edgewise::testing
