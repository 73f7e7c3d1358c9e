// Files are written, read back and compared with their source. tests/convert/*.py show them to other runtimes.
#include "convert/convert.h"

#include <sstream>

#include <gmock/gmock.h>

#include "base/os/path.h"
#include "base/os/subprocess.h"
#include "base/os/write_file.h"
#include "cli/cli.h"
#include "formats/tflite/operators.h"
#include "media/image.h"
#include "media/json.h"
#include "media/metadata.h"
#include "media/npy.h"
#include "media/values.h"
#include "ops/determinant.h"
#include "ops/unary.h"
#include "quantize/quantize.h"
#include "quantize/ranges.h"
#include "tests/media/sample_files.h"
#include "tests/support/onnx_builder.h"
#include "tests/support/test_graph.h"
#include "tests/support/tflite_builder.h"

namespace edgewise::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Names = std::vector<std::string>;

constexpr DataType kReal = DataType::Float32;

std::shared_ptr<const LoadedModel> loaded(const std::string& file) {
  return LoadedModel::from_bytes(Bytes::copy_of(file.data(), file.size()));
}

Model model_in(const std::string& file) { return Model::from_bytes(std::as_bytes(std::span(file))); }

Names operators_in(const std::string& file) {
  Names names;
  const auto model = loaded(file);
  for (const SourceNode& node : model->source().graphs.front().nodes) names.push_back(node.op);
  return names;
}

Tensor noise(Shape shape, int seed) {
  std::mt19937 random(seed);
  return random_tensor({kReal, std::move(shape)}, random);
}

/// As PyTorch exports one: channels first, padded on both sides, and flattened into a dense layer.
std::string small_classifier() {
  using namespace onnx;
  const Messages nodes{
      node("a = Conv x w b", {ints_attribute("pads", {1, 1, 1, 1}), ints_attribute("strides", {2, 2})}),
      node("c = Relu a"), node("d = Flatten c"), node("y = MatMul d m")};
  const Messages weights{tensor("w", noise({4, 3, 3, 3}, 1)), tensor("b", noise({4}, 2)),
                         tensor("m", noise({36, 5}, 3))};
  return model(graph({value("x", {kReal, {-1, 3, 6, 6}})}, nodes, untyped("y"), weights)).bytes;
}

std::vector<Sample> noise_samples(int count) {
  std::vector<Sample> samples(count);
  for (int i = 0; i < count; ++i) samples[i]["x"] = noise({1, 3, 6, 6}, i);
  return samples;
}

TEST(Convert, LeavesNoTransposeWithChannelsLast) {
  const std::string source = small_classifier();
  const Tensor x = noise({1, 3, 6, 6}, 0);
  const Tensor wanted = onnx::run(model_in(source), {x})[0];
  const std::string plain = convert(*loaded(source), {});
  EXPECT_THAT(operators_in(plain), ElementsAre("TRANSPOSE", "PAD", "CONV_2D", "RESHAPE", "FULLY_CONNECTED"));
  EXPECT_LT(max_difference(onnx::run(model_in(plain), {x})[0], wanted), 1e-5);

  const std::string last = convert(*loaded(source), {.channels_last = true});
  EXPECT_THAT(operators_in(last), ElementsAre("PAD", "CONV_2D", "RESHAPE", "FULLY_CONNECTED"));
  const Signature signature = model_in(last).signatures().at(0);
  EXPECT_EQ(signature.name, "serving_default");
  EXPECT_EQ(signature.inputs.at(0).name, "x");
  EXPECT_THAT(signature.inputs[0].type.shape, ElementsAre(1, 6, 6, 3));
}

TEST(Convert, ListsEveryObstacleAtOnce) {
  using namespace onnx;
  const Messages nodes{node("a = Relu x"), node("b = Det a"), node("c = example.Mystery b"), node("d = NonZero c"),
                       node("y = Det x")};
  const std::string source = model(graph({value("x", {kReal, {3, 2, 2}})}, nodes, untyped("d y"))).bytes;
  EXPECT_THAT(error_of([&] { convert(*loaded(source), {}); }),
              AllOf(HasSubstr("4 nodes"), HasSubstr("(Det) and 1 more"), HasSubstr("Mystery"),
                    HasSubstr("(NonZero): the size of its result depends"), HasSubstr("such as at 'a'")));
  EXPECT_THAT(operators_in(convert(*loaded(source), {.outputs = {"a"}})), ElementsAre("RELU"));
}

TEST(Convert, AnswersForASingleNode) {
  TestGraph graph;
  const TensorId x = graph.add_input({kReal, {2, 2}});
  graph.add(Unary{UnaryKind::Softplus}, {x});
  graph.add(Determinant{}, {x});
  EXPECT_EQ(tflite::refusal_to_write(graph.built, graph.built.nodes[0], graph.folder), std::nullopt);
  EXPECT_EQ(tflite::refusal_to_write(graph.built, graph.built.nodes[1], graph.folder),
            "TFLite has no builtin operator for it");
}

TEST(Convert, UnrollsALoopOnceItsCountIsFixed) {
  using namespace onnx;
  const Message body =
      graph({value("i", {DataType::Int64, {}}), value("go", {DataType::Bool, {}}), value("v", {kReal, {2}})},
            {node("on = Identity go"), node("next = Mul v v")}, untyped("on next"));
  const std::string source = model(graph({value("n", {DataType::Int64, {}}), value("x", {kReal, {2}})},
                                         {node("y = Loop n _ x", {graph_attribute("body", body)})}, untyped("y")))
                                 .bytes;
  EXPECT_THAT(error_of([&] { convert(*loaded(source), {}); }), HasSubstr("--input n=VALUE"));
  const std::string file = convert(*loaded(source), {.fixed_inputs = {{"n", make_tensor({DataType::Int64, {}}, {2})}}});
  EXPECT_THAT(values_of(onnx::run(model_in(file), {floats({2}, {2, 3})})[0]), ElementsAre(16, 81));
}

TEST(Convert, KeepsVariablesAndTheirFirstValues) {
  TfliteBuilder builder;
  const auto handle = [&] { return builder.add("VAR_HANDLE", {}, DataType::Int64, {.name = "total"}); };
  builder.add_many("CALL_ONCE", {}, {}, {.subgraph = 1});
  const TensorId before = builder.add("READ_VARIABLE", {handle()});
  builder.graph().tensors[before].shape = {1};
  const TensorId sum = builder.add("ADD", {before, builder.input("x", {kReal, {1}})});
  builder.add_many("ASSIGN_VARIABLE", {handle(), sum}, {});
  builder.output(sum, "y");
  builder.begin_graph();
  builder.add_many("ASSIGN_VARIABLE", {handle(), builder.constant(floats({1}, {10}))}, {});

  Session session(model_in(convert(*loaded(builder.bytes()), {})));
  session.set_input(0, floats({1}, {1}));
  session.run();
  session.run();
  EXPECT_THAT(values_of(session.output(0)), ElementsAre(12));
}

TEST(Convert, KeepsTheMetadataThatStillHolds) {
  TfliteBuilder builder;
  const TensorId inner = builder.add("RELU", {builder.input("x", {kReal, {1, 2}})});
  builder.graph().tensors[inner].name = "inner";
  builder.output(builder.add("TANH", {inner}), "y");
  builder.model.metadata[kMetadataEntry] =
      to_bytes(metadata_buffer({{.normalization = Normalization{{100}, {50}}}}, {{.labels_name = "labels.txt"}}));
  builder.model.metadata["OfflineMemoryAllocation"] = to_bytes("stale");
  const auto source = loaded(with_zip(builder.bytes(), "labels.txt", "no\nyes"));
  for (const bool cut : {false, true}) {
    const auto result = loaded(convert(*source, {.outputs = cut ? Names{"inner"} : Names{}}));
    const SourceGraph& graph = result->source().graphs.front();
    const ModelMetadata metadata = read_metadata(result->source(), 0, result->file());
    EXPECT_THAT(metadata.faults, ElementsAre());
    EXPECT_TRUE(metadata.of(graph.inputs[0]).normalization);
    EXPECT_EQ(metadata.of(graph.outputs[0]).labels, cut ? "" : "no\nyes");
    EXPECT_EQ(result->source().metadata.size(), 1U);
  }
}

TEST(Quantizer, ReportsTheErrorThatTheFileHas) {
  const std::string source = small_classifier();
  const std::vector<Sample> samples = noise_samples(1);
  const Quantized result = quantize(*loaded(source), samples, {.conversion = {.input_type = kReal}});
  const Tensor got = onnx::run(model_in(result.file), {samples[0].at("x")})[0];
  ASSERT_EQ(got.element(), DataType::Int8);
  const std::vector<double> wanted = values_of(onnx::run(model_in(source), {samples[0].at("x")})[0]);
  double noise = 0;
  double signal = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    noise += std::pow(real_values(got)[i] - wanted[i], 2);
    signal += wanted[i] * wanted[i];
  }
  EXPECT_LT(result.report.outputs.at(0).error, 0.02);
  EXPECT_NEAR(result.report.outputs[0].error, std::sqrt(noise / signal), 0.004);
  EXPECT_EQ(result.report.outputs[0].top1_agreement, 1);
  EXPECT_EQ(result.report.layers.size(), 3U);
  EXPECT_TRUE(std::ranges::is_sorted(result.report.layers, std::greater(), &QuantizeReport::Layer::error));
  EXPECT_THAT(error_of([&] { quantize(*loaded(result.file), samples, {}); }), HasSubstr("quantised already"));
}

TEST(Quantizer, LeavesNamedNodesInFloat) {
  const auto source = loaded(small_classifier());
  QuantizeOptions options{.conversion = {.channels_last = true, .output_type = kReal}, .float_nodes = {"MatMul"}};
  const Quantized result = quantize(*source, noise_samples(4), options);
  EXPECT_THAT(operators_in(result.file), ElementsAre("PAD", "CONV_2D", "DEQUANTIZE", "RESHAPE", "FULLY_CONNECTED"));
  EXPECT_EQ(result.report.float_nodes.at(0).name, "y");
  options.float_nodes = {"nothing"};
  EXPECT_THAT(error_of([&] { quantize(*source, noise_samples(1), options); }),
              HasSubstr("no node or operator 'nothing'"));
}

TEST(Quantizer, CorrectsTheBiasForRoundedWeights) {
  // Each small weight rounds to nothing beside the large one, and the inputs that they meet are never small.
  std::vector<double> weights(200, 0.003);
  weights[0] = 1;
  using namespace onnx;
  const auto source = loaded(model(graph({value("x", {kReal, {1, 200}})}, {node("y = MatMul x w")}, untyped("y"),
                                         {tensor("w", floats({200, 1}, weights))}))
                                 .bytes);
  const std::vector<Sample> samples{{{"x", floats({1, 200}, std::vector<double>(200, 1))}}};
  EXPECT_GT(quantize(*source, samples, {.corrects_bias = false}).report.outputs[0].error, 0.3);
  EXPECT_LT(quantize(*source, samples, {}).report.outputs[0].error, 0.01);
}

TEST(Quantizer, RangesLeaveOutliersOut) {
  std::vector<float> values(4'000'000, 0.5F);
  values[0] = 1;
  Histogram histogram(Range::of(values));
  histogram.add(values);
  EXPECT_NEAR(histogram.without_tails(1e-4).high, 0.5, 0.001);
  EXPECT_NEAR(histogram.least_squares(Range::of(values), 1).high, 0.5, 0.01);
  EXPECT_EQ(histogram.without_tails(0).high, 1);
  EXPECT_EQ(int8_over({-1, 2}).quantization, (Quantization{{3.0F / 255}, {-43}}));
}

class WritingCommands : public ::testing::Test {
 protected:
  WritingCommands() {
    write_text_file(folder_ / "model.onnx", small_classifier());
    make_folder(folder_ / "data/more");
  }

  int call(const std::string& command, Names flags) {
    flags.insert(flags.begin(), {"edgewise", command, folder_ / "model.onnx", "-o", folder_ / "out.tflite"});
    std::ostringstream out;
    std::ostringstream err;
    const int status = cli::main(flags, out, err);
    out_ = out.str();
    err_ = err.str();
    EXPECT_EQ(path_exists(folder_ / "out.tflite"), status == 0) << err_;
    return status;
  }

  TemporaryFolder folder_;
  std::string out_;
  std::string err_;
};

TEST_F(WritingCommands, QuantizeNamesWhatItCannotRead) {
  const Names flags{"--calibration", folder_ / "data", "--mean", "128", "--std", "128", "--json"};
  EXPECT_EQ(call("quantize", flags), 1);
  EXPECT_THAT(err_, HasSubstr("has no files"));
  write_text_file(folder_ / "data/broken.png", encode_png(Image(8, 8, 3)).substr(0, 40));
  EXPECT_EQ(call("quantize", flags), 1);
  EXPECT_THAT(err_, AllOf(HasSubstr("broken.png"), HasSubstr("none of its files")));

  write_text_file(folder_ / "data/more/many.npy", encode_npy(noise({5, 3, 6, 6}, 0)));
  EXPECT_EQ(call("quantize", flags), 2) << "--mean would do nothing";
  write_text_file(folder_ / "data/black.png", encode_png(Image(8, 8, 3)));
  write_text_file(folder_ / "data/.hidden", "");
  ASSERT_EQ(call("quantize", flags), 0) << err_;
  EXPECT_THAT(err_, HasSubstr("100%"));
  const Json report = Json::parse(out_);
  EXPECT_EQ(report["samples"].integer(), 6);
  EXPECT_EQ(report["skipped"].items().size(), 1U);
  EXPECT_EQ(report["inputs"].items().at(0)["type"].text(), "int8");
}

TEST_F(WritingCommands, ConvertRefusesWhatItCannotDo) {
  EXPECT_EQ(call("convert", {"--input-type", "int4"}), 2);
  EXPECT_EQ(call("convert", {"--input-type", "int8"}), 1);
  EXPECT_THAT(err_, HasSubstr("does not quantise"));
  EXPECT_EQ(call("convert", {"--shape", "image=1,3,6,6"}), 1);
  EXPECT_THAT(err_, HasSubstr("no input or dimension 'image'; the model has 'n', 'x'"));
  EXPECT_EQ(call("convert", {"--shape", "2,3,6,6"}), 0);
  EXPECT_THAT(out_, AllOf(HasSubstr("float32 [2, 5]"), HasSubstr("CONV_2D")));
}

}  // namespace
}  // namespace edgewise::testing
