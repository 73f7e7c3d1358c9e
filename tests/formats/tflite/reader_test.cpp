// Decoding files, whole and damaged.
#include "formats/reader.h"

#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "edgewise/session.h"
#include "formats/tflite/custom_options.h"
#include "tests/support/test_graph.h"
#include "tests/support/tflite_builder.h"

namespace edgewise::tflite {
namespace {

using namespace edgewise::testing;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Bytes bytes_of(std::string_view text) { return Bytes::copy_of(text.data(), text.size()); }

/// y = relu(x * weights + bias), in int8 with a scale per output.
TfliteBuilder dense_model() {
  TfliteBuilder builder;
  const TensorId x = builder.input("x", {DataType::Int8, {-1, 2}, {{0.5}, {1}}});
  const TensorId weights = builder.constant(make_tensor({DataType::Int8, {2, 2}, {{1, 2}, {0, 0}}}, {1, 2, 3, -4}));
  const TensorId bias = builder.constant(make_tensor({DataType::Int32, {2}, {{0.5, 1}, {0, 0}}}, {4, 30}));
  const TensorId y = builder.add("FULLY_CONNECTED", {x, weights, bias}, {DataType::Int8, {{1}, {-5}}},
                                 {.activation = Activation::Relu});
  builder.output(y, "y");
  builder.model.signatures.push_back({"serve", 0, {{"in", x}}, {{"out", y}}});
  builder.model.metadata["labels"] = bytes_of("cat\ndog");
  builder.model.description = "a dense layer";
  return builder;
}

std::vector<double> run_dense(const TfliteBuilder& builder) {
  Session session(builder.load());
  session.set_input(0, make_tensor({DataType::Int8, {1, 2}, {{0.5}, {1}}}, {3, 5}));
  session.run();
  return values_of(session.output(0));
}

/// The values of a model's only constant, set up by `declare`.
std::vector<double> decoded(const std::function<void(TfliteTensor&, TfliteBuilder&)>& declare) {
  TfliteBuilder builder;
  TfliteTensor tensor;
  declare(tensor, builder);
  builder.graph().tensors.push_back(tensor);
  const SourceTensor source = to_source(builder.model).graphs[0].tensors.back();
  return values_of(*ConstantValues({source.info.type, source.constant}));
}

TEST(TfliteReader, KeepsTheFilesIndicesNamesAndMetadata) {
  const Bytes file = bytes_of(dense_model().bytes());
  ASSERT_TRUE(recognises(file));
  const SourceModel model = read(file);
  const SourceGraph& graph = model.graphs.at(0);
  EXPECT_THAT(graph.tensors[0].info.type.shape, ElementsAre(-1, 2));
  EXPECT_THAT(*graph.tensors[0].initial_shape, ElementsAre(1, 2));
  EXPECT_EQ(describe(graph.nodes.at(0)), "node 'y' (FULLY_CONNECTED)");
  EXPECT_THAT(graph.nodes[0].inputs, ElementsAre(0, 1, 2));
  EXPECT_EQ(model.metadata.at("labels").text(), "cat\ndog");
  EXPECT_EQ(model.properties.at("description"), "a dense layer");
  EXPECT_EQ(model.signatures.at(0).outputs.at(0).name, "out");

  const std::byte* weights = graph.tensors[1].constant->bytes().data();
  EXPECT_TRUE(weights >= file.data() && weights < file.data() + file.size()) << "weights should stay in the file";
}

TEST(TfliteReader, ReadsBuffersInsideAndAfterTheFlatBuffer) {
  TfliteBuilder builder = dense_model();
  EXPECT_THAT(run_dense(builder), ElementsAre(2, 15));
  builder.external_buffers = true;
  EXPECT_THAT(run_dense(builder), ElementsAre(2, 15));
}

TEST(TfliteReader, MendsHarmlessQuantisation) {
  TfliteBuilder builder = dense_model();
  builder.graph().tensors[0].quantization.axis = 7;
  builder.graph().tensors[1].quantization.zero_points = {0};
  builder.graph().tensors[2].quantization.axis = 3;
  EXPECT_THAT(run_dense(builder), ElementsAre(2, 15));

  builder.tensor({DataType::Float32, {1}, {{2}, {0}}});
  builder.tensor({DataType::Int32, {1}, {{0}, {0}}});
  const SourceModel model = to_source(builder.model);
  EXPECT_TRUE(model.graphs[0].tensors[4].info.type.quantization.empty());
  EXPECT_TRUE(model.graphs[0].tensors[5].info.type.quantization.empty());
}

TEST(TfliteReader, WidensNarrowConstants) {
  const auto narrow = [](TfliteType type, int64_t count, std::string_view data) {
    return decoded([&](TfliteTensor& tensor, TfliteBuilder&) {
      tensor = {.type = type, .shape = {count}, .data = bytes_of(data)};
    });
  };
  EXPECT_THAT(narrow(TfliteType::Int4, 3, "\x87\x0f"), ElementsAre(7, -8, -1));
  EXPECT_THAT(narrow(TfliteType::UInt4, 2, "\x87"), ElementsAre(7, 8));
  EXPECT_THAT(narrow(TfliteType::Int2, 4, "\xe4"), ElementsAre(0, 1, -2, -1));
  EXPECT_THAT(narrow(TfliteType::BFloat16, 2, "\xc0\x3f\x20\xc1"), ElementsAre(1.5, -10));
}

TEST(TfliteReader, DequantisesBlocks) {
  const auto values = decoded([](TfliteTensor& tensor, TfliteBuilder& builder) {
    const TensorId scales = builder.constant(make_tensor({DataType::Float16, {1, 2}}, {0.5, 4}));
    tensor = {.type = TfliteType::Int4,
              .shape = {1, 4},
              .block_quantization = {{scales, kNoTensor, 2}},
              .data = bytes_of("\x21\xf3")};
  });
  EXPECT_THAT(values, ElementsAre(0.5, 1, 12, -4));
}

TEST(TfliteReader, ExpandsSparseBlocksAndChecksTheirIndices) {
  Sparsity sparsity{{0, 1, 2}, {1}, {{.dense_size = 2}, {true, 0, {0, 1, 3}, {1, 0, 1}}, {.dense_size = 2}}};
  const auto expand = [&] {
    return decoded([&](TfliteTensor& tensor, TfliteBuilder&) {
      tensor = {.type = TfliteType::Int8, .shape = {2, 4}, .sparsity = sparsity, .data = bytes_of("\1\2\3\4\5\6")};
    });
  };
  EXPECT_THAT(expand(), ElementsAre(0, 0, 1, 2, 3, 4, 5, 6));
  sparsity.levels[1].indices[0] = 2;
  EXPECT_THAT(error_of(expand), HasSubstr("sparse index 2 is outside"));
  sparsity.levels[1].segments.back() = 4;
  EXPECT_THAT(error_of(expand), HasSubstr("segments do not fit"));
  sparsity.traversal_order[2] = 1;
  EXPECT_THAT(error_of(expand), HasSubstr("levels do not match"));
}

TEST(TfliteReader, ListsEveryUnknownOperator) {
  TfliteBuilder builder;
  TensorId x = builder.input("x", {DataType::Float32, {1}});
  for (const char* name : {"FlexErf", "MyOp", "STABLEHLO_SORT", "ABS"}) x = builder.add(name, {x});
  builder.graph().operators.back().code = 999;
  builder.output(x);
  EXPECT_THAT(error_of([&] { Session(builder.load()).run(); }),
              HasSubstr("BUILTIN_999, FlexErf, MyOp, STABLEHLO_SORT"));
}

TEST(TfliteReader, HandsCustomOptionsToTheUsersOperator) {
  TfliteBuilder builder;
  builder.output(builder.add("OptionLength", {builder.input("x", {DataType::Float32, {1}})}));
  builder.graph().operators[0].custom_options = bytes_of("abc");
  const CustomOperator custom{
      "OptionLength", [](auto inputs, auto) { return std::vector{inputs[0]}; },
      [](auto, auto outputs, auto options) { store_number(*outputs[0], 0, static_cast<double>(options.size())); }};
  Session session(builder.load(), {.custom_operators = {custom}});
  session.run();
  EXPECT_THAT(values_of(session.output(0)), ElementsAre(3));
}

TEST(TfliteReader, RefusesStrings) {
  TfliteBuilder builder;
  const TensorId words = builder.constant(make_tensor({DataType::UInt8, {2}}, {1, 2}));
  builder.graph().tensors[words].type = TfliteType::String;
  builder.output(builder.add("SHAPE", {words}, DataType::Int32));
  EXPECT_THAT(error_of([&] { Session(builder.load()).run(); }), HasSubstr("tensor 't0' holds strings"));
  builder.output(builder.add("FlexStringLower", {words}));
  builder.graph().tensors.back().type = TfliteType::String;
  EXPECT_THAT(error_of([&] { builder.load(); }), AllOf(HasSubstr("'t2' holds strings"), HasSubstr("FlexStringLower")));
}

TEST(TfliteReader, NamesWhatIsWrong) {
  const std::pair<std::function<void(TfliteGraph&)>, const char*> cases[] = {
      {[](TfliteGraph& graph) { graph.operators[0].inputs[1] = 9; }, "tensor 9 does not exist"},
      {[](TfliteGraph& graph) { graph.outputs[0] = -1; }, "tensor -1 does not exist"},
      {[](TfliteGraph& graph) { graph.tensors[1].shape[1] = 3; },
       "its buffer has 4 bytes, but the shape [2, 3] needs 6"},
      {[](TfliteGraph& graph) { graph.tensors[1].shape[1] = -3; }, "negative dimension"},
      {[](TfliteGraph& graph) { graph.tensors[1].data = {}; }, "read before anything writes it"},
      {[](TfliteGraph& graph) { graph.tensors[1].type = TfliteType::Bool; }, "neither 0 nor 1"},
      {[](TfliteGraph& graph) { graph.tensors[1].type = static_cast<TfliteType>(99); }, "unknown type"},
      {[](TfliteGraph& graph) { graph.operators[0].options.activation = Activation::SignBit; }, "fused activation 5"},
  };
  for (const auto& [damage, message] : cases) {
    TfliteBuilder builder = dense_model();
    damage(builder.graph());
    EXPECT_THAT(error_of([&] { run_dense(builder); }), HasSubstr(message));
  }
}

TEST(TfliteReader, CallsEveryShortenedFileTruncated) {
  const std::string file = dense_model().bytes();
  for (size_t size = 8; size + 8 < file.size(); ++size) {
    ASSERT_THAT(error_of([&] { read(bytes_of(file.substr(0, size))); }), HasSubstr("truncated")) << size;
  }
}

TEST(TfliteReader, RunsOrRefusesAFileWithAnyOneByteChanged) {
  const std::string file = dense_model().bytes();
  std::set<bool> outcomes;
  for (size_t place = 0; place < file.size(); ++place) {
    for (const int flip : {0x01, 0x80}) {
      std::string damaged = file;
      damaged[place] = static_cast<char>(damaged[place] ^ flip);
      const auto run = [&] {
        Session session(Model::from_bytes(std::as_bytes(std::span(damaged))));
        const bool is_quick = session.inputs().empty() || session.input(0).size() < 1000;
        if (is_quick) {
          session.run();
        } else {
          session.prepare();
        }
      };
      outcomes.insert(error_of(run) == "no error");
    }
  }
  EXPECT_THAT(outcomes, ElementsAre(false, true));
}

TEST(TfliteReader, ChecksCustomOptions) {
  // {"a": 7} as FlexBuffers.
  const std::string stored("a\0\1\3\1\1\1\7\4\2\x24\1", 12);
  const CustomOptions options(bytes_of(stored));
  EXPECT_EQ(options.integer("a"), 7);
  EXPECT_EQ(options.number("b", 0.5), 0.5);
  EXPECT_THAT(error_of([&] { options.number("b"); }), HasSubstr("option 'b' is missing"));
  for (size_t size = 0; size < stored.size(); ++size) {
    EXPECT_THAT(error_of([&] { CustomOptions(bytes_of(stored.substr(0, size))); }), HasSubstr("damaged"));
  }
}

}  // namespace
}  // namespace edgewise::tflite
