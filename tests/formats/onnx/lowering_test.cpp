#include <cmath>

#include <gmock/gmock.h>

#include "runtime/runner.h"
#include "tests/support/onnx_builder.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing::onnx {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Values = std::vector<double>;

/// From x to y.
Message model_of(const Tensor& x, const Messages& nodes, const Messages& initializers = {}, int64_t opset = 21) {
  return model(graph({value("x", x.type())}, nodes, untyped("y"), initializers), opset);
}

Tensor result_of(const Tensor& x, const Messages& nodes, const Messages& initializers = {}, int64_t opset = 21) {
  return run(load(model_of(x, nodes, initializers, opset)), {x})[0];
}

/// The operators that the reference backend is left to run, without reshapes. The plan must not be split.
std::vector<std::string> plan_of(const Message& file) {
  Runner runner(LoadedModel::from_bytes(Bytes::copy_of(file.bytes.data(), file.bytes.size())),
                {.backends = {"CpuRef"}});
  runner.prepare();
  EXPECT_TRUE(runner.report().complete);
  std::vector<std::string> ops;
  for (const StepReport& step : runner.report().steps) ops.push_back(step.op);
  std::erase(ops, "Reshape");
  return ops;
}

Message cast_to(DataType type) { return int_attribute("to", code_of(type)); }

const Tensor kSquare = floats({2, 2}, {1, 2, 3, 4});

TEST(OnnxLowering, GivesEachFormOfAnOperatorItsMeaning) {
  struct Case {
    int64_t opset;
    Message node;
    Messages constants;
    Shape shape;
    Values values;
  };
  const Message pair = tensor("p", floats({2}, {10, 20}));
  const Case cases[] = {
      {6,
       node("y = Add x p", {int_attribute("broadcast", 1), int_attribute("axis", 0)}),
       {pair},
       {2, 2},
       {11, 12, 23, 24}},
      {7, node("y = Add x p"), {pair}, {2, 2}, {11, 22, 13, 24}},
      {7, node("y = Clip x", {float_attribute("max", 2)}), {}, {2, 2}, {1, 2, 2, 2}},
      {11, node("y = Clip x _ m"), {scalar("m", 2)}, {2, 2}, {1, 2, 2, 2}},
      {7,
       node("y = Pad x", {ints_attribute("pads", {-1, 1, 0, 0}), float_attribute("value", 9)}),
       {},
       {1, 3},
       {9, 3, 4}},
      {7,
       node("y = Slice x", {ints_attribute("starts", {1}), ints_attribute("ends", {INT64_MAX})}),
       {},
       {1, 2},
       {3, 4}},
      {13, node("y = Slice x a b _ b"), {int64s("a", {0x1p63}), int64s("b", {-0x1p63})}, {1, 2}, {3, 4}},
      {11, node("y = Hardmax x", {int_attribute("axis", 0)}), {}, {2, 2}, {0, 0, 0, 1}},
      {13, node("y = Hardmax x", {int_attribute("axis", 0)}), {}, {2, 2}, {0, 0, 1, 1}},
      {11, node("y = ReduceSum x", {ints_attribute("axes", {0})}), {}, {1, 2}, {4, 6}},
      {13, node("y = ReduceSum x a"), {int64s("a", {-1})}, {2, 1}, {3, 7}},
      {11, node("y = Unsqueeze x", {ints_attribute("axes", {-1, 0})}), {}, {1, 2, 2, 1}, {1, 2, 3, 4}},
      {9, node("y _ = TopK x", {int_attribute("k", 1)}), {}, {2, 1}, {2, 4}},
      {9, node("y = Upsample x s"), {tensor("s", floats({2}, {1, 1.5}))}, {2, 3}, {1, 1, 2, 3, 3, 4}},
      {13, node("y = Resize x _ _ s", {text_attribute("mode", "linear")}), {int64s("s", {1, 3})}, {1, 3}, {2, 2.5, 3}},
      {13, node("y = Concat e x", {int_attribute("axis", 1)}), {tensor("e", floats({0}, {}))}, {2, 2}, {1, 2, 3, 4}},
      {13, node("y = Einsum x p", {text_attribute("equation", "ii,i->")}), {pair}, {}, {90}},
      {21,
       node("y = QuantizeLinear x s z"),
       {scalar("s", 0.5), tensor_header("z", 22, {}).integer(5, 1)},
       {2, 2},
       {3, 5, 7, 7}},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(printable(c.node.bytes));
    const Tensor y = result_of(kSquare, {c.node}, c.constants, c.opset);
    EXPECT_EQ(y.shape(), c.shape);
    EXPECT_THAT(values_of(y), Pointwise(DoubleNear(1e-6), c.values));
  }
}

TEST(OnnxLowering, RefusesBadParameters) {
  const Tensor image = floats({1, 1, 2, 2}, {1, 2, 3, 4});
  const Messages constants = {int64s("huge", {0x1p62, 0x1p62, -1}), int64s("zero", {0}),
                              tensor("nan", floats({4}, {1, 1, NAN, 1}))};
  const std::pair<Message, std::string> cases[] = {
      {node("y = Reshape x huge"), "overflows"},
      {node("y = Slice x zero zero zero zero"), "step is 0"},
      {node("y = Resize x _ nan"), "out of range"},
      {node("y = Conv x x", {ints_attribute("strides", {0, 1})}), "'strides' is [0, 1]"},
      {node("y = MaxPool x", {ints_attribute("kernel_shape", {2})}), "does not fit"},
      {node("y = Pad x zero", {text_attribute("mode", "mirror")}), "does not fit"},
      {node("y = DepthToSpace x", {int_attribute("blocksize", INT64_MAX)}), "'blocksize' cannot be"},
      {node("y = Transpose x", {ints_attribute("perm", {0, 1, 1, 2})}), "repeats"},
      {node("y = Softmax x", {float_attribute("axis", 1)}), "should be one integer"},
      {node("y = Einsum x", {text_attribute("equation", "...->z...")}), "names a new one"},
      {node("y = Cast x", {int_attribute("to", 17)}), "float8e4m3fn"},
      {node("y = Add x"), "input 1 is missing"},
  };
  for (const auto& c : cases)
    EXPECT_THAT(error_of([&] { result_of(image, {c.first}, constants); }), HasSubstr(c.second));
}

TEST(OnnxLowering, ComputesFloat16InFloat32) {
  // 2048 + 1 is no float16, so a rounding in between would lose the 1.
  const Tensor x = make_tensor({DataType::Float16, {1}}, {2048});
  const Messages one = {scalar("one", 1, DataType::Float16)};
  const Messages nodes = {node("a = Add x one"), node("b = Identity a"), node("y = Sub b x")};
  const Tensor y = result_of(x, nodes, one);
  EXPECT_EQ(y.element(), DataType::Float16);
  EXPECT_THAT(values_of(y), ElementsAre(1));
  EXPECT_THAT(plan_of(model_of(x, nodes, one)), ElementsAre("Cast", "Add", "Sub", "Cast"));

  const Messages rounding = {node("h = Cast x", {cast_to(DataType::Float16)}),
                             node("y = Cast h", {cast_to(DataType::Float32)})};
  EXPECT_THAT(values_of(result_of(floats({1}, {2049}), rounding)), ElementsAre(2048));
}

TEST(OnnxLowering, LeavesNoTransposesBetweenSpatialOperators) {
  std::mt19937 random(1);
  const Tensor x = random_tensor({DataType::Float32, {1, 2, 6, 6}}, random);
  const Messages nodes = {node("a = Conv x w"), node("b = BatchNormalization a p p p p"), node("c = Relu b"),
                          node("d = MaxPool c", {ints_attribute("kernel_shape", {2, 2})}),
                          node("y = GlobalAveragePool d")};
  const Messages weights = {tensor("w", random_tensor({DataType::Float32, {3, 2, 3, 3}}, random)),
                            tensor("p", floats({3}, {1, 2, 3}))};
  EXPECT_THAT(plan_of(model_of(x, nodes, weights)), ElementsAre("Transpose", "Conv", "MaxPool", "Mean"));
}

TEST(OnnxLowering, TreatsQuantisedResultsAsPlainIntegers) {
  const Messages nodes = {node("q = QuantizeLinear x s z"), node("t = Transpose q"), node("y = Add t t")};
  EXPECT_THAT(values_of(result_of(kSquare, nodes, {scalar("s", 0.5), scalar("z", 10, DataType::UInt8)})),
              ElementsAre(24, 32, 28, 36));
}

TEST(OnnxLowering, FusesDynamicQuantisationIntoTheLayer) {
  const Tensor x = floats({1, 2}, {-55, 200});  // Its scale is 1, and its zero point 55.
  const Messages constants = {tensor("w", make_tensor({DataType::UInt8, {2, 2}}, {3, 4, 5, 6})),
                              scalar("wz", 2, DataType::UInt8), tensor("ws", floats({2}, {0.5, 2}))};
  Messages nodes = {node("q s z = DynamicQuantizeLinear x"), node("sums = MatMulInteger q w z wz"),
                    node("f = Cast sums", {cast_to(DataType::Float32)}), node("scales = Mul s ws"),
                    node("y = Mul scales f")};
  EXPECT_THAT(values_of(result_of(x, nodes, constants)), ElementsAre(272.5, 1380));
  EXPECT_THAT(plan_of(model_of(x, nodes, constants)), ElementsAre("Dense"));

  nodes.back() = node("y = Div f scales");
  EXPECT_THAT(values_of(result_of(x, nodes, constants)), ElementsAre(1090, 345));
  EXPECT_EQ(plan_of(model_of(x, nodes, constants)).front(), "DynamicQuantize");
}

TEST(OnnxLowering, AnIntegerBiasJoinsADynamicConvolution) {
  const Tensor x = floats({1, 1, 2}, {-110, 400});  // Its scale is 2, and its zero point 55.
  const Messages constants = {tensor("w", make_tensor({DataType::UInt8, {2, 1, 1}}, {3, 5})),
                              scalar("wz", 2, DataType::UInt8), scalar("ws", 2),
                              tensor("b", floats({1, 2, 1}, {9, -9}))};
  const Messages nodes = {node("q s z = DynamicQuantizeLinear x"),
                          node("scales = Mul s ws"),
                          node("steps = Div b scales"),
                          node("whole = Floor steps"),
                          node("bias = Cast whole", {cast_to(DataType::Int32)}),
                          node("sums = ConvInteger q w z wz"),
                          node("biased = Add sums bias"),
                          node("f = Cast biased", {cast_to(DataType::Float32)}),
                          node("y = Mul f scales")};
  EXPECT_THAT(values_of(result_of(x, nodes, constants)), ElementsAre(-220 + 8, 800 + 8, -660 - 12, 2400 - 12));
  EXPECT_THAT(plan_of(model_of(x, nodes, constants)), ::testing::Not(::testing::Contains("DynamicQuantize")));
}

TEST(OnnxControl, LowersOnlyTheBranchThatIsTaken) {
  const Message good = graph({}, {node("sum = Add later w")}, untyped("sum"));
  const Message bad = graph({}, {node("broken = Reshape x w")}, untyped("broken"));
  const Model branching =
      load(model(graph({value("x", kSquare.type()), value("c", {DataType::Bool, {}})},
                       {node("y = If c", {graph_attribute("else_branch", bad), graph_attribute("then_branch", good)}),
                        node("later = Neg x")},
                       untyped("y"), {scalar("w", 7)})));
  const auto run_if = [&](double c) {
    return values_of(run(branching, {kSquare, make_tensor({DataType::Bool, {}}, {c})})[0]);
  };
  EXPECT_THAT(run_if(1), ElementsAre(6, 5, 4, 3));
  EXPECT_THAT(error_of([&] { run_if(0); }), HasSubstr("node 'broken' (Reshape)"));
}

TEST(OnnxControl, LoopsWithAGrowingStateUntilEitherLimit) {
  const Message body = graph(untyped("i go list"),
                             {node("longer = Concat list x", {int_attribute("axis", 0)}), node("go_on = Less i last")},
                             {untyped("go_on")[0], untyped("longer")[0], value("i", {DataType::Int64, {}})});
  const auto loop = [&](std::string_view words, double limit) {
    const Messages constants = {scalar("limit", limit, DataType::Int64), scalar("last", 2, DataType::Int64),
                                scalar("yes", 1, DataType::Bool)};
    return run(load(model(graph({value("x", kSquare.type())}, {node(words, {graph_attribute("body", body)})},
                                untyped("y steps"), constants))),
               {kSquare});
  };
  EXPECT_EQ(loop("y steps = Loop limit yes x", 2)[0].shape(), (Shape{6, 2}));
  EXPECT_THAT(values_of(loop("y steps = Loop _ yes x", 0)[1]), ElementsAre(0, 1, 2));
  EXPECT_THAT(values_of(loop("y steps = Loop limit _ x", 9)[1]), ElementsAre(0, 1, 2));
  const std::vector<Tensor> never = loop("y steps = Loop limit yes x", 0);
  EXPECT_EQ(values_of(never[0]), values_of(kSquare));
  EXPECT_EQ(never[1].type(), (TensorType{DataType::Int64, {0}}));
}

TEST(OnnxControl, ScansAlongAnyAxisInEitherDirection) {
  const Message body =
      graph_attribute("body", graph(untyped("sum item"), {node("next = Add sum item")}, untyped("next next")));
  const Message one = int_attribute("num_scan_inputs", 1);
  const Messages zeros = {tensor("zeros", floats({2}, {0, 0}))};
  Messages backwards_along_rows = {body, one};
  for (const char* name : {"scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions"}) {
    backwards_along_rows.push_back(ints_attribute(name, {1}));
  }
  EXPECT_THAT(values_of(result_of(kSquare, {node("_ y = Scan zeros x", {body, one})}, zeros)), ElementsAre(1, 2, 4, 6));
  EXPECT_THAT(values_of(result_of(kSquare, {node("_ y = Scan zeros x", backwards_along_rows)}, zeros)),
              ElementsAre(3, 2, 7, 4));
  EXPECT_THAT(values_of(result_of(kSquare, {node("_ y = Scan _ zeros x", {body, one})}, zeros, 8)),
              ElementsAre(1, 3, 3, 7));
}

TEST(OnnxControl, SeesThroughSequences) {
  const Messages nodes = {
      node("columns = SplitToSequence x", {int_attribute("axis", 1), int_attribute("keepdims", 0)}),
      node("a = SequenceAt columns last"),
      node("b = Neg a"),
      node("list = SequenceConstruct a"),
      node("longer = SequenceInsert list b"),
      node("y = ConcatFromSequence longer", {int_attribute("axis", 1), int_attribute("new_axis", 1)})};
  EXPECT_THAT(values_of(result_of(kSquare, nodes, {scalar("last", -1, DataType::Int64)})), ElementsAre(2, -2, 4, -4));
  EXPECT_THAT(error_of([] {
                result_of(kSquare, {node("s = SequenceConstruct x"), node("y = Neg s")});
              }),
              HasSubstr("a sequence can only"));
}

TEST(OnnxControl, StacksWhatALoopAppendsToASequence) {
  const Message body =
      graph(untyped("i go list sum"), {node("next = Add sum x"), node("longer = SequenceInsert list sum")},
            untyped("go longer next"));
  const Messages nodes = {node("empty = SequenceEmpty"),
                          node("sums last = Loop two _ empty x", {graph_attribute("body", body)}),
                          node("joined = ConcatFromSequence sums", {int_attribute("axis", 1)}),
                          node("y = Concat joined last", {int_attribute("axis", 1)})};
  EXPECT_THAT(values_of(result_of(kSquare, nodes, {scalar("two", 2, DataType::Int64)})),
              ElementsAre(1, 2, 2, 4, 3, 6, 3, 4, 6, 8, 9, 12));
}

TEST(OnnxLowering, DrawsNewRandomNumbersEachRunFromASeed) {
  const Model noise =
      load(model(graph({},
                       {node("y = RandomUniform", {ints_attribute("shape", {64}), float_attribute("low", 2),
                                                   float_attribute("high", 4), float_attribute("seed", 0)})},
                       untyped("y"))));
  Session session(noise);
  session.run();
  const Values first = values_of(session.output(0));
  EXPECT_EQ(first, values_of(run(noise, {})[0]));
  EXPECT_THAT(first, ::testing::Each(DoubleNear(3, 1)));
  session.run();
  EXPECT_NE(first, values_of(session.output(0)));
}

}  // namespace
}  // namespace edgewise::testing::onnx
