// Operators from file to result, on values worked out by hand. tests/peers compares many more with TensorFlow.
#include <cmath>

#include <flatbuffers/flexbuffers.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "edgewise/session.h"
#include "formats/reader.h"
#include "runtime/runner.h"
#include "tests/support/test_graph.h"
#include "tests/support/tflite_builder.h"

namespace edgewise::tflite {
namespace {

using namespace edgewise::testing;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Values = std::vector<double>;

Tensor ints(Shape shape, const Values& values) { return make_tensor({DataType::Int32, std::move(shape)}, values); }
Tensor ints(const Values& values) { return ints({std::ssize(values)}, values); }
Tensor floats(const Values& values) { return testing::floats({std::ssize(values)}, values); }
using testing::floats;

/// 1, 2, 3, ...
Tensor counting(const Shape& shape) {
  Tensor result({DataType::Float32, shape});
  for (int64_t i = 0; i < result.size(); ++i) store_number(result, i, static_cast<double>(i + 1));
  return result;
}

Values run(Session& session, const std::vector<Tensor>& inputs, size_t output = 0) {
  for (size_t i = 0; i < inputs.size(); ++i) session.set_input(i, inputs[i]);
  session.run();
  return values_of(session.output(output));
}

struct Case {
  const char* op;
  std::vector<Tensor> inputs;
  Tensor expected;
  Options options = {};
};

std::vector<Case> cases() {
  const TensorType bytes{DataType::UInt8, {2}, {{0.5}, {10}}};
  const TensorType words{DataType::Int16, {1, 2}, {{0.5}, {0}}};
  const TensorType halves{DataType::Float16, {2}};
  const Tensor matrix = counting({2, 3});
  const Tensor image = counting({1, 2, 2, 1});
  // clang-format off
  return {
      {"SUB", {floats({1, 9}), floats({2})}, floats({0, 6}), {.activation = Activation::Relu6}},
      {"ADD", {make_tensor(halves, {1.5, 2048}), make_tensor(halves, {1, 1})}, make_tensor(halves, {2.5, 2048})},
      {"STABLEHLO_SHIFT_LEFT", {ints({3, -1}), ints({2, 4})}, ints({12, -16})},
      {"FAKE_QUANT", {floats({-9, 0.4, 0.6, 9})}, floats({-1, 0, 1, 2}), {.min = -1.1F, .max = 1.9F, .bits = 2}},
      {"BUCKETIZE", {floats({-1, 0, 5, 7})}, ints({0, 1, 2, 2}), {.boundaries = {0, 5}}},
      {"CONV_2D", {image, floats({1, 2, 2, 1}, {1, 0, 0, 10}), floats({0.5})}, floats({1, 2, 2, 1}, {41.5, 2.5, 3.5, 4.5}),
       {.stride_h = 1, .stride_w = 1}},
      {"DEPTHWISE_CONV_2D", {image, floats({1, 1, 2, 2}, {1, 0, 0, 1})}, floats({1, 2, 1, 2}, {1, 2, 3, 4}),
       {.padding = Padding::Valid, .stride_h = 1, .stride_w = 1}},
      {"TRANSPOSE_CONV", {ints({1, 1, 4, 1}), counting({1, 1, 3, 1}), floats({1, 1, 2, 1}, {1, 10})},
       floats({1, 1, 4, 1}, {1, 2, 13, 20}), {.stride_h = 1, .stride_w = 2}},
      {"FULLY_CONNECTED", {image, floats({1, 2}, {1, 10})}, floats({2, 1}, {21, 43})},
      {"FULLY_CONNECTED", {make_tensor(words, {300, -4}), make_tensor(words, {8, 100})},
       make_tensor({DataType::Int16, {1, 1}, {{1}, {0}}}, {500})},
      {"BATCH_MATMUL", {matrix, floats({2, 1}, {1, 10})}, floats({3, 1}, {41, 52, 63}), {.adjoint_x = true}},
      {"L2_POOL_2D", {floats({1, 1, 2, 1}, {1, 7})}, floats({1, 1, 2, 1}, {5, 7}),
       {.stride_h = 1, .stride_w = 1, .filter_h = 1, .filter_w = 2}},
      {"RESIZE_BILINEAR", {image, ints({1, 4})}, floats({1, 1, 4, 1}, {2, 2.25, 2.75, 3}), {.half_pixel_centers = true}},
      {"RESIZE_NEAREST_NEIGHBOR", {image, ints({1, 3})}, floats({1, 1, 3, 1}, {1, 2, 2}), {.align_corners = true}},
      {"DEPTH_TO_SPACE", {counting({1, 1, 2, 4})}, floats({1, 2, 4, 1}, {1, 2, 5, 6, 3, 4, 7, 8}), {.block_size = 2}},
      {"SPACE_TO_BATCH_ND", {counting({1, 3, 1}), ints({2}), ints({1, 2}, {1, 0})}, floats({2, 2, 1}, {0, 2, 1, 3})},
      {"BATCH_TO_SPACE_ND", {counting({2, 2, 1}), ints({2}), ints({1, 2}, {1, 0})}, floats({1, 3, 1}, {3, 2, 4})},
      {"MEAN", {matrix, ints({-1, 1})}, floats({2, 5})},
      {"L2_NORMALIZATION", {make_tensor(bytes, {7, 14})}, make_tensor({DataType::UInt8, {2}, {{1.0F / 128}, {128}}}, {51, 230})},
      {"LOCAL_RESPONSE_NORMALIZATION", {counting({1, 1, 1, 3})}, floats({1, 1, 1, 3}, {1.0 / 6, 2.0 / 15, 3.0 / 14}),
       {.alpha = 1, .beta = 1, .radius = 1, .bias = 1}},
      {"RESHAPE", {floats({0, 6}, {}), ints({0, -1, 2})}, floats({0, 3, 2}, {})},
      {"CONCATENATION", {make_tensor(bytes, {9, 13}), make_tensor({DataType::UInt8, {1}, {{1}, {5}}}, {200})},
       make_tensor({DataType::UInt8, {3}, {{1}, {5}}}, {4, 7, 200})},
      {"MIRROR_PAD", {floats({1, 2, 3}), ints({1, 2}, {2, 1})}, floats({3, 2, 1, 2, 3, 2})},
      {"RANGE", {ints({}, {7}), ints({}, {0}), ints({}, {-3})}, ints({7, 4, 1})},
      {"SLICE", {matrix, ints({1, 1}), ints({1, 2})}, floats({1, 2}, {5, 6})},
      {"STRIDED_SLICE", {matrix, ints({0, 0, 9}), ints({0, 0, -9}), ints({1, 1, -2})}, floats({1, 2, 2}, {3, 1, 6, 4}),
       {.ellipsis_mask = 2, .new_axis_mask = 1}},
      {"STRIDED_SLICE", {matrix, ints({-1}), ints({0}), ints({1})}, floats({4, 5, 6}), {.shrink_axis_mask = 1}},
      {"REVERSE_SEQUENCE", {matrix, ints({2, 3})}, floats({2, 3}, {2, 1, 3, 6, 5, 4}), {.axis = 1}},
      {"DYNAMIC_UPDATE_SLICE", {matrix, floats({1, 2}, {8, 9}), ints({-4, 7})}, floats({2, 3}, {1, 8, 9, 4, 5, 6})},
      {"ONE_HOT", {ints({1, 5}), ints({}, {2}), floats({}, {7}), floats({}, {-1})}, floats({2, 2}, {-1, 7, -1, -1}), {.axis = -1}},
      {"UNSORTED_SEGMENT_PROD", {floats({2, 3, 4}), ints({1, -2, 1}), ints({}, {2})}, floats({1, 8})},
      {"MATRIX_SET_DIAG", {matrix, floats({8, 9})}, floats({2, 3}, {8, 2, 3, 4, 9, 6})},
      {"EMBEDDING_LOOKUP", {ints({1}), make_tensor({DataType::Int8, {2, 2}, {{1, 0.5}, {0, 0}}}, {1, 2, 3, -4})},
       floats({1, 2}, {1.5, -2})},
      {"EMBEDDING_LOOKUP", {ints({1}), make_tensor(halves, {1, 2.5})}, floats({2.5})},
      {"HASHTABLE_LOOKUP", {ints({5, 6}), ints({2, 5}), floats({8, 9})}, floats({9, 0})},
      {"WHERE", {floats({2, 2}, {0, 3, 4, 0})}, make_tensor({DataType::Int64, {2, 2}}, {0, 1, 1, 0})},
      {"DILATE", {floats({1, 2}), ints({3}), floats({}, {9})}, floats({1, 9, 9, 2})},
      {"STABLEHLO_PAD", {floats({1, 2, 3}), floats({}, {9})}, floats({9, 2, 9, 3, 9}),
       {.pad_low = {-1}, .pad_high = {1}, .pad_interior = {1}}},
      {"REDUCE_WINDOW", {counting({5}), floats({}, {0}), ints({2}), ints({2}), ints({2})}, floats({4, 8}), {.reduce_function = 1}},
      {"STABLEHLO_GATHER", {matrix, ints({0, 9})}, floats({2, 2}, {1, 2, 2, 3}),
       {.window_axes = {1}, .collapsed_axes = {0}, .index_map = {1}, .index_vector_axis = 1, .window_sizes = {1, 2}}},
  };
  // clang-format on
}

TEST(TfliteLowering, GivesTheSameForConstantAndComputedOperands) {
  for (const Case& test : cases()) {
    for (const bool constant : {true, false}) {
      TfliteBuilder builder;
      std::vector<TensorId> operands;
      std::vector<Tensor> inputs;
      for (const Tensor& operand : test.inputs) {
        const bool fixed = constant && !operands.empty();
        operands.push_back(fixed ? builder.constant(operand) : builder.input("", operand.type()));
        if (!fixed) inputs.push_back(operand);
      }
      builder.output(builder.add(test.op, operands, test.expected.type(), test.options));
      Session session(builder.load());
      const Values got = run(session, inputs);
      EXPECT_LT(max_difference(session.output(0), test.expected), 1e-6)
          << test.op << " gave " << to_string(session.output(0).type()) << ' ' << ::testing::PrintToString(got);
    }
  }
}

TEST(TfliteLowering, RefusesEachOperatorWithoutOperands) {
  for (const SupportedOperator& op : supported_operators()) {
    if (op.name == "VAR_HANDLE") continue;
    TfliteBuilder builder;
    builder.output(builder.add(op.name, {}));
    EXPECT_THAT(error_of([&] { Session(builder.load()).run(); }), ::testing::Ne("no error")) << op.name;
  }
}

/// Whether no shape in the model depends on a value.
bool has_one_plan(const TfliteBuilder& builder) {
  const std::string file = builder.bytes();
  Runner runner(LoadedModel::from_bytes(Bytes::copy_of(file.data(), file.size())), {});
  runner.prepare();
  return runner.report().complete;
}

TEST(TfliteLowering, ReadsAndWritesAListAtAComputedIndexWithOnePlan) {
  TfliteBuilder builder;
  const auto integer_op = [&](const char* op, std::vector<TensorId> inputs) {
    return builder.add(op, std::move(inputs), DataType::Int32);
  };
  const TensorId list = builder.input("list", {DataType::Float32, {3, 2}});
  const TensorId i = builder.input("i", {DataType::Int32, {}});
  const auto vector_from = [&](TensorId first, double rest) {
    const TensorId entry = integer_op("RESHAPE", {first, builder.integers({1})});
    builder.graph().tensors[entry].shape = {1};
    return integer_op("CONCATENATION", {entry, builder.integers({rest})});
  };
  const TensorId next = vector_from(integer_op("ADD", {i, builder.constant(ints({}, {1}))}), 0);
  const TensorId item = builder.add("SLICE", {list, next, builder.integers({1, 2})});
  builder.graph().tensors[item].shape = {1, 2};
  const TensorId before = builder.add("SLICE", {list, builder.integers({0, 0}), vector_from(i, -1)});
  const TensorId after = builder.add("SLICE", {list, next, builder.integers({-1, -1})});
  builder.output(builder.add("CONCATENATION", {before, item, after}));

  EXPECT_TRUE(has_one_plan(builder));
  Session session(builder.load());
  EXPECT_THAT(run(session, {counting({3, 2}), ints({}, {0})}), ElementsAre(3, 4, 3, 4, 5, 6));
  EXPECT_THAT(run(session, {counting({3, 2}), ints({}, {1})}), ElementsAre(1, 2, 5, 6, 5, 6));

  std::swap(builder.graph().operators.back().inputs[0], builder.graph().operators.back().inputs[2]);
  Session swapped(builder.load());
  EXPECT_THAT(run(swapped, {counting({3, 2}), ints({}, {1})}), ElementsAre(5, 6, 5, 6, 1, 2));
}

/// A graph that applies an operator to its one input.
void add_function(TfliteBuilder& builder, const char* op) {
  builder.begin_graph();
  builder.output(builder.add(op, {builder.input("x", {DataType::Float32, {1}})}));
}

TEST(TfliteLowering, TakesTheChosenBranch) {
  TfliteBuilder builder;
  const TensorId choice = builder.input("choice", {DataType::Int32, {}});
  const TensorId x = builder.input("x", {DataType::Float32, {1}});
  builder.output(builder.add("STABLEHLO_CASE", {choice, x}, DataType::Float32, {.branches = {1, 2}}));
  const TensorId condition = builder.add("CAST", {choice}, DataType::Bool);
  builder.output(builder.add("IF", {condition, x}, DataType::Float32, {.subgraph = 1, .second_subgraph = 2}));
  add_function(builder, "NEG");
  add_function(builder, "SQUARE");
  Session session(builder.load());
  for (const auto& [chosen, by_case, by_if] : {std::array{0.0, -3.0, 9.0}, {1, 9, -3}, {-5, 9, -3}}) {
    EXPECT_THAT(run(session, {ints({}, {chosen}), floats({3})}), ElementsAre(by_case));
    EXPECT_THAT(values_of(session.output(1)), ElementsAre(by_if));
  }
}

TEST(TfliteLowering, LoopsWhileATensorGrows) {
  TfliteBuilder builder;
  const auto parameters = [&] {
    return std::vector{builder.input("x", {DataType::Float32, {-1}}), builder.input("limit", {DataType::Int32, {1}})};
  };
  for (const TensorId result : builder.add_many("WHILE", parameters(), {DataType::Float32, DataType::Int32},
                                                {.subgraph = 1, .second_subgraph = 2})) {
    builder.output(result);
  }
  builder.begin_graph();
  std::vector<TensorId> in = parameters();
  builder.output(builder.add("LESS", {builder.add("SHAPE", {in[0]}, DataType::Int32), in[1]}, DataType::Bool));
  builder.begin_graph();
  in = parameters();
  builder.output(builder.add("CONCATENATION", {in[0], builder.add("NEG", {in[0]})}));
  builder.output(in[1]);

  Session session(builder.load());
  EXPECT_THAT(run(session, {floats({2}), ints({3})}), ElementsAre(2, -2, -2, 2));
  EXPECT_THAT(values_of(session.output(1)), ElementsAre(3));
  EXPECT_THAT(run(session, {floats({2}), ints({0})}), ElementsAre(2));
}

TEST(TfliteLowering, KeepsAResourceVariableFromItsInitialValueOn) {
  TfliteBuilder builder;
  const auto handle = [&] { return builder.add("VAR_HANDLE", {}, DataType::Int64, {.name = "total"}); };
  builder.add_many("CALL_ONCE", {}, {}, {.subgraph = 1});
  const TensorId before = builder.add("READ_VARIABLE", {handle()});
  builder.add_many("ASSIGN_VARIABLE",
                   {handle(), builder.add("ADD", {before, builder.input("x", {DataType::Float32, {1}})})}, {});
  builder.output(before);
  builder.begin_graph();
  builder.add_many("ASSIGN_VARIABLE", {handle(), builder.constant(floats({10, 20}))}, {});

  Session session(builder.load());
  EXPECT_THAT(run(session, {floats({1})}), ElementsAre(10, 20));
  EXPECT_THAT(run(session, {floats({1})}), ElementsAre(11, 21));
  session.reset_state();
  EXPECT_THAT(run(session, {floats({1})}), ElementsAre(10, 20));
}

TEST(TfliteLowering, CarriesRecurrentStateUntilTheBatchChanges) {
  TfliteBuilder builder;
  const TensorId state = builder.variable({DataType::Float32, {1, 1}});
  const TensorId x = builder.input("x", {DataType::Float32, {-1, 2, 1}});
  const auto number = [&](Shape shape, double value) { return builder.constant(floats(std::move(shape), {value})); };
  builder.output(
      builder.add("UNIDIRECTIONAL_SEQUENCE_RNN", {x, number({1, 1}, 1), number({1, 1}, 10), number({1}, 0), state}));
  Session session(builder.load());
  EXPECT_THAT(run(session, {counting({1, 2, 1})}), ElementsAre(1, 12));
  EXPECT_THAT(run(session, {counting({1, 2, 1})}), ElementsAre(121, 1212));
  EXPECT_THAT(run(session, {counting({2, 2, 1})}), ElementsAre(1, 12, 3, 34));

  builder.output(builder.add("NEG", {state}));
  Session reader(builder.load());
  EXPECT_THAT(run(reader, {counting({1, 2, 1})}, 1), ElementsAre(-12));
}

/// One unit, each of whose gates gets its input plus its last output. `element` is float32, int8 or int16.
Values lstm_outputs(DataType element, bool coupled) {
  const bool real = element == DataType::Float32;
  const auto type = [&](DataType stored, Shape shape, float scale) {
    return real ? TensorType{element, std::move(shape)} : TensorType{stored, std::move(shape), {{scale}, {0}}};
  };
  const float step = real ? 1 : 1.0F / 64;
  TfliteBuilder builder;
  const TensorType input = type(element, {1, 2, 1}, step);
  std::vector<TensorId> operands(20, kNoTensor);
  operands[0] = builder.input("x", input);
  for (int gate = coupled ? 1 : 0; gate < 4; ++gate) {
    operands[1 + gate] = operands[5 + gate] = builder.constant(make_tensor(type(DataType::Int8, {1, 1}, 1), {1}));
    operands[12 + gate] = builder.constant(make_tensor(type(DataType::Int32, {1}, step), {0}));
  }
  operands[18] = builder.variable(type(element, {1, 1}, step));
  operands[19] = builder.variable(type(DataType::Int16, {1, 1}, 0x1p-11F));
  builder.output(builder.add("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, input, {.activation = Activation::Tanh}));
  builder.graph().operators[0].intermediates.assign(5, builder.tensor(input));
  Session session(builder.load());
  Values outputs = run(session, {make_tensor(input, {1 / step, 0.5 / step})});
  for (double& value : outputs) value *= step;
  return outputs;
}

TEST(TfliteLowering, ComputesAnLstmInEachArithmetic) {
  for (const bool coupled : {false, true}) {
    Values expected;
    double hidden = 0;
    double cell = 0;
    for (const double x : {1.0, 0.5}) {
      const double gate = 1 / (1 + std::exp(-x - hidden));
      cell = gate * cell + (coupled ? 1 - gate : gate) * std::tanh(x + hidden);
      expected.push_back(hidden = gate * std::tanh(cell));
    }
    EXPECT_THAT(lstm_outputs(DataType::Float32, coupled), Pointwise(DoubleNear(1e-6), expected));
    EXPECT_THAT(lstm_outputs(DataType::Int8, coupled), Pointwise(DoubleNear(1.0 / 64), expected));
    EXPECT_THAT(lstm_outputs(DataType::Int16, coupled), Pointwise(DoubleNear(1.0 / 64), expected));
  }
}

/// A model of one custom operator, whose options are a FlexBuffers map.
Session custom_session(const char* name, const std::vector<Tensor>& inputs, size_t outputs,
                       const std::map<std::string, double>& options) {
  flexbuffers::Builder map;
  map.Map([&] {
    for (const auto& option : options) map.Double(option.first.c_str(), option.second);
  });
  map.Finish();
  TfliteBuilder builder;
  std::vector<TensorId> operands;
  for (const Tensor& input : inputs) operands.push_back(builder.input("", input.type()));
  builder.graph().outputs = builder.add_many(name, operands, std::vector<ElementType>(outputs, DataType::Float32));
  builder.graph().operators[0].custom_options = Bytes::copy_of(map.GetBuffer().data(), map.GetSize());
  Session session(builder.load());
  run(session, inputs);
  return session;
}

TEST(TfliteLowering, DetectsOverallOrPerClass) {
  // The first two boxes coincide once decoded, but are of different classes.
  const std::vector<Tensor> inputs = {floats({1, 3, 4}, {0, 0, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0}),
                                      floats({1, 3, 2}, {0.75, 0, 0, 0.875, 0.5, 0.25}),
                                      floats({3, 4}, {1, 1, 2, 2, 1, 2, 2, 2, 9, 9, 2, 4})};
  std::map<std::string, double> options = {{"num_classes", 2},
                                           {"max_detections", 3},
                                           {"nms_iou_threshold", 0.5},
                                           {"nms_score_threshold", 0.5},
                                           {"y_scale", 1},
                                           {"x_scale", 2},
                                           {"h_scale", 1},
                                           {"w_scale", 1}};
  const Session overall = custom_session("TFLite_Detection_PostProcess", inputs, 4, options);
  EXPECT_THAT(values_of(overall.output(0)), ElementsAre(0, 0, 2, 2, 8, 7, 10, 11, 0, 0, 0, 0));
  EXPECT_THAT(values_of(overall.output(1)), ElementsAre(1, 0, 0));
  EXPECT_THAT(values_of(overall.output(3)), ElementsAre(2));
  options["use_regular_nms"] = 1;
  const Session per_class = custom_session("TFLite_Detection_PostProcess", inputs, 4, options);
  EXPECT_THAT(values_of(per_class.output(2)), ElementsAre(0.875, 0.75, 0.5));
}

TEST(TfliteLowering, RotatesByAHadamardMatrix) {
  const Session session = custom_session("aeq.hadamard_rotation", {counting({1, 8})}, 1, {{"hadamard_size", 4}});
  EXPECT_THAT(values_of(session.output(0)), ElementsAre(5, -1, -2, 0, 13, -1, -2, 0));
}

TEST(TfliteLowering, CropsMediaPipesTransposedConvolution) {
  TfliteBuilder builder;
  builder.output(builder.add("Convolution2DTransposeBias",
                             {builder.input("x", {DataType::Float32, {1, 1, 2, 1}}),
                              builder.constant(counting({1, 1, 3, 1})), builder.constant(floats({100}))}));
  const int32_t same_with_strides[] = {1, 2, 1};
  builder.graph().operators[0].custom_options = Bytes::copy_of(same_with_strides, sizeof(same_with_strides));
  Session session(builder.load());
  EXPECT_THAT(run(session, {floats({1, 1, 2, 1}, {1, 10})}), ElementsAre(101, 102, 113, 120));
}

TEST(TfliteLowering, TransformsRealSignals) {
  TfliteBuilder builder;
  const TensorId x = builder.input("x", {DataType::Float32, {1, 3}});
  const TensorId spectrum = builder.add("RFFT2D", {x, builder.integers({1, 4})}, DataType::Complex64);
  for (const char* op : {"REAL", "IMAG", "COMPLEX_ABS"}) builder.output(builder.add(op, {spectrum}));
  Session session(builder.load());
  EXPECT_THAT(run(session, {floats({1, 3}, {5, 4, 2})}), Pointwise(DoubleNear(1e-6), Values{11, 3, 3}));
  EXPECT_THAT(values_of(session.output(1)), Pointwise(DoubleNear(1e-6), Values{0, -4, 0}));
  EXPECT_THAT(values_of(session.output(2)), Pointwise(DoubleNear(1e-6), Values{11, 5, 3}));
}

TEST(TfliteLowering, RepeatsRandomNumbersOnlyWithASeed) {
  for (const int64_t seed : {0, 5}) {
    TfliteBuilder builder;
    builder.output(builder.add("RANDOM_UNIFORM", {builder.integers({6})}, DataType::Float32, {.seed = seed}));
    Session session(builder.load());
    const Values first = run(session, {});
    EXPECT_NE(run(session, {}), first);
    session.reset_state();
    EXPECT_EQ(run(session, {}) == first, seed != 0);
  }
}

}  // namespace
}  // namespace edgewise::tflite
