#include "cli/cli.h"

#include <sstream>

#include <flatbuffers/flexbuffers.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/os/file.h"
#include "base/os/path.h"
#include "base/os/subprocess.h"
#include "base/os/write_file.h"
#include "cli/common/output_files.h"
#include "edgewise/edgewise.h"
#include "media/image.h"
#include "media/npy.h"
#include "tests/media/sample_files.h"
#include "tests/support/test_graph.h"
#include "tests/support/tflite_builder.h"

namespace edgewise::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Json = nlohmann::json;
using Words = std::vector<std::string>;

constexpr DataType kFloat = DataType::Float32;

/// Scores "red", "green" and "blue" by a picture's mean colour.
TfliteBuilder colour_classifier() {
  TfliteBuilder builder;
  const TensorId mean =
      builder.add("MEAN", {builder.input("picture", {kFloat, {1, 4, 4, 3}}), builder.integers({1, 2})});
  builder.graph().tensors[mean].name = "mean";
  const TensorId identity = builder.constant(floats({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}));
  builder.output(builder.add("FULLY_CONNECTED", {mean, identity, kNoTensor}), "scores");
  builder.model.metadata["TFLITE_METADATA"] =
      to_bytes(metadata_buffer({{.normalization = Normalization{{100}, {50}}}}, {{.labels_name = "colours.txt"}}));
  return builder;
}

/// Adds the sum of each window to a running total.
TfliteBuilder accumulator() {
  TfliteBuilder builder;
  const TensorId total = builder.input("total", {kFloat, {1}});
  const TensorId sum = builder.add("SUM", {builder.input("sound", {kFloat, {1, -1}}), builder.integers({1})});
  builder.output(builder.add("ADD", {total, sum}), "new_total");
  builder.output(builder.add("ADD", {sum, total}), "level");
  builder.input("sr", {DataType::Int64, {}});
  return builder;
}

/// Finds its class 1 in the middle of any picture, and lists its outputs as TensorFlow 2's converter does.
TfliteBuilder detector() {
  TfliteBuilder builder;
  builder.input("picture", {DataType::UInt8, {1, 4, 4, 3}});
  const std::vector<TensorId> outputs = builder.add_many(
      "TFLite_Detection_PostProcess",
      {builder.constant(floats({1, 1, 4}, {0, 0, 0, 0})), builder.constant(floats({1, 1, 3}, {0, 0.125, 0.75})),
       builder.constant(floats({1, 4}, {0.5, 0.5, 0.5, 0.25}))},
      {kFloat, kFloat, kFloat, kFloat});
  flexbuffers::Builder options;
  options.Map([&] {
    for (const char* key : {"y_scale", "x_scale", "h_scale", "w_scale", "nms_iou_threshold"}) options.Float(key, 1);
    for (const char* key : {"num_classes", "max_detections"}) options.Int(key, 2);
  });
  options.Finish();
  builder.graph().operators.back().custom_options = Bytes::copy_of(options.GetBuffer().data(), options.GetSize());
  for (const int index : {2, 0, 3, 1}) builder.output(outputs[index]);
  return builder;
}

class Cli : public ::testing::Test {
 protected:
  Cli() {
    Image green(40, 20, 3);
    for (size_t i = 1; i < green.pixels.size(); i += 3) green.pixels[i] = 200;
    picture_ = write("grün picture.png", encode_png(green));
    model_ = write("colours.tflite", with_zip(colour_classifier().bytes(), "colours.txt", "red\ngreen\nblue"));
  }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  std::string write(const std::string& name, const std::string& content) const {
    write_text_file(path(name), content);
    return path(name);
  }

  int call(Words words) {
    words.insert(words.begin(), "/usr/bin/edgewise");
    std::ostringstream out;
    std::ostringstream err;
    const int status = cli::main(words, out, err);
    out_ = out.str();
    err_ = err.str();
    return status;
  }
  std::string text(const Words& words) {
    EXPECT_EQ(call(words), 0) << err_;
    return out_;
  }
  Json json(Words words) {
    words.emplace_back("--json");
    return Json::parse(text(words));
  }
  void expect_refusal(const Words& words, int status, const std::string& cause) {
    EXPECT_EQ(call(words), status) << cause;
    EXPECT_THAT(err_, HasSubstr(cause));
    EXPECT_EQ(err_.find('\n'), err_.size() - 1) << err_;
    EXPECT_EQ(out_, "");
  }

  const TemporaryFolder temporary_;
  const std::string folder_ = temporary_.path();
  std::string picture_;
  std::string model_;
  std::string out_;
  std::string err_;
};

TEST_F(Cli, GivesHelpAndItsVersion) {
  EXPECT_EQ(text({"--version"}), "edgewise " + std::string(version()) + "\n");
  for (const std::string command : {"run", "inspect", "bench"}) {
    EXPECT_THAT(text({"--help"}), HasSubstr(command));
    EXPECT_THAT(text({command, "--help"}),
                AllOf(HasSubstr("--backends"), HasSubstr("Examples:\n  edgewise " + command)));
  }
  EXPECT_EQ(call({}), 2);
}

TEST_F(Cli, RefusesAWrongCommandLineWithStatus2) {
  const std::pair<Words, std::string> cases[] = {
      {{"benhc"}, "no command 'benhc'"},
      {{"inspect"}, "MODEL is required"},
      {{"inspect", model_, "--fast"}, "--fast"},
      {{"inspect", model_, picture_}, "not expected"},
      {{"bench", model_, "--threads", "two"}, "--threads takes a whole number"},
      {{"bench", model_, "--seconds", "nan"}, "--seconds takes a number"},
      {{"bench", model_, "--shape", "picture=1,-4"}, "--shape"},
      {{"run", model_}, "nothing is given for input 'picture' (float32 [1, 4, 4, 3])"},
      {{"run", model_, "--input", picture_}, "NAME=FILE"},
      {{"run", model_, picture_, "--crop", "--letterbox"}, "choose"},
      {{"run", model_, "1", "--bgr"}, "apply to images"},
      {{"run", model_, picture_, "--window", "4"}, "apply to sounds"},
      {{"run", model_, picture_, "--hop", "4"}, "needs --window"},
      {{"run", model_, picture_, "--draw", "out.jpg"}, ".png"}};
  for (const auto& [words, cause] : cases) expect_refusal(words, 2, cause);
}

TEST_F(Cli, RefusesWrongFilesWithStatus1) {
  const std::string cut = write("cut.tflite", colour_classifier().bytes().substr(0, 100));
  const std::string array = write("a.npy", encode_npy(Tensor({kFloat, {3, 4, 4}})));
  const std::pair<Words, std::string> cases[] = {
      {{"inspect", cut}, "truncated"},
      {{"bench", picture_}, picture_},
      {{"inspect", model_, "--outputs", "nowhere"}, "no tensor 'nowhere'"},
      {{"inspect", model_, "--backends", "Abacus"}, "Abacus"},
      {{"run", model_, path("missing.png")}, "missing.png: cannot open"},
      {{"run", model_, array}, "input 'picture': " + array + ": the array has the shape [3, 4, 4]"},
      {{"run", model_, "--input", "image=1"}, "the model has 'picture'"},
      {{"run", model_, picture_, "--labels", write("two.txt", "a\nb")}, "2 labels, but output 'scores' has 3 classes"},
      {{"run", model_, picture_, "--output-dir", picture_}, "cannot make the folder"},
      {{"run", model_, picture_, "--draw", path("out.png"), "--output-dir", path("out")}, "nothing to draw"}};
  for (const auto& [words, cause] : cases) expect_refusal(words, 1, cause);
  EXPECT_FALSE(path_exists(path("out")));
}

TEST_F(Cli, ClassifiesWithTheModelsOwnLabelsAndNormalisation) {
  EXPECT_THAT(
      text({"run", model_, picture_}),
      AllOf(HasSubstr("40x20 stretched to 4x4; RGB, channels last; (pixel - 100) / 50, from the model's metadata"),
            ContainsRegex("label\n +2.0000 +1 +green\n")));
  const Json output = json({"run", model_, "--input", "picture=" + picture_, "--mean", "-8,0,0", "--std", "2", "--top",
                            "2", "--labels", write("de.txt", "rot\ngrün\nblau")})["outputs"][0];
  EXPECT_EQ(output["classes"], Json::parse(R"([{"index": 1, "label": "grün", "score": 100},
                                               {"index": 0, "label": "rot", "score": 4}])"));
}

TEST_F(Cli, WarnsWhenPackedLabelsAreLost) {
  EXPECT_THAT(text({"run", write("bare.tflite", colour_classifier().bytes()), picture_}), HasSubstr("max 2 at [0, 1]"));
  EXPECT_THAT(err_, HasSubstr("warning: the model's labels, 'colours.txt', were ignored"));
}

TEST_F(Cli, CutsTheGraphInEveryCommand) {
  const Json files = json({"run", model_, "-150", "--outputs", "mean", "--output-dir", path("new/folder")})["files"];
  EXPECT_EQ(files, Json::array({path("new/folder/mean.npy")}));
  EXPECT_THAT(values_of(decode_npy(map_file(files[0]).text())), ElementsAre(-150, -150, -150));
  const std::string sum = write("sum.tflite", accumulator().bytes());
  EXPECT_THAT(text({"run", sum, "--outputs", "total", "--input", "total=7"}),
              HasSubstr("float32 [1, 1]\n  (not used)"));
  EXPECT_EQ(json({"inspect", model_, "--outputs", "mean"})["operators"].size(), 1);
  EXPECT_EQ(json({"bench", model_, "--outputs", "mean", "--runs", "1"})["multiply_adds"], 0);
}

TEST_F(Cli, DetectsAndDraws) {
  const std::string model = write("ssd.tflite", detector().bytes());
  const Json output =
      json({"run", model, picture_, "--labels", write("l.txt", "???\ncat\ndog"), "--draw", path("o.png")})["outputs"];
  ASSERT_EQ(output.size(), 1);
  EXPECT_EQ(output[0]["boxes"], Json::parse(R"([{"index": 1, "label": "dog", "score": 0.75,
                                                 "left": 15, "top": 5, "right": 25, "bottom": 15}])"));
  Notes notes;
  EXPECT_EQ(decode_image(map_file(path("o.png")).text(), notes).width, 40);
  EXPECT_THAT(text({"run", model, picture_, "--threshold", "0.8"}), HasSubstr("nothing found"));
  expect_refusal({"run", model, picture_, "--labels", write("l.txt", "emu\ncat\ndog")}, 1, "has 2 classes");
}

TEST_F(Cli, StreamsSoundAndCarriesState) {
  const std::string model = write("sum.tflite", accumulator().bytes());
  const std::string sound = write("s.wav", wav_file({0.125, 0.125, 0.25, 0.25, -0.5, -0.5, 0.5}, 8));
  const Words words = {"run",          model,  sound, "8", "--window", "3", "--hop", "2", "--carry", "new_total=total",
                       "--output-dir", folder_};
  EXPECT_THAT(text(words), HasSubstr("level: highest 0.8750 at 0.250 s; 1 of 3 windows above 0.5"));
  const Tensor levels = decode_npy(map_file(path("level.npy")).text());
  EXPECT_THAT(levels.shape(), ElementsAre(3, 1));
  EXPECT_THAT(values_of(levels), ElementsAre(0.25, 0.875, 0.125));
  EXPECT_THAT(values_of(decode_npy(map_file(path("new_total.npy")).text())), ElementsAre(0.125));
  EXPECT_EQ(json(words)["windows"][2]["outputs"][0]["values"], Json::array({0.125}));

  const Json resampled = json({"run", model, "0", sound, "16"})["inputs"][1];
  EXPECT_EQ(resampled["shape"], Json::array({1, 14}));
  EXPECT_THAT(resampled["notes"].dump(), HasSubstr("resampled to 16 Hz"));
  expect_refusal({"run", model, "0", sound, "16", "--sample-rate", "8"}, 2, "--sample-rate 8");
}

TEST_F(Cli, Inspects) {
  EXPECT_THAT(
      text({"inspect", model_, "--nodes"}),
      AllOf(ContainsRegex("picture +float32 \\[1, 4, 4, 3\\] +\\(pixel - 100\\) / 50"), ContainsRegex("MEAN +mean"),
            HasSubstr("3 labels in colours.txt"), ContainsRegex("name +Sample"), HasSubstr("arena")));
  const Json result = json({"inspect", model_, "--shape", "2x4x4x3"});
  EXPECT_EQ(result["outputs"][0]["planned_shape"], Json::array({2, 3}));
  EXPECT_EQ(result["parameters"], 11);
  EXPECT_EQ(result["multiply_adds"], 18);
}

TEST_F(Cli, DescribesAModelThatCannotRunAndThenFails) {
  TfliteBuilder builder;
  builder.output(builder.add("Second", {builder.add("First", {builder.input("x", {kFloat, {1}})})}));
  EXPECT_EQ(call({"inspect", write("odd.tflite", builder.bytes())}), 1);
  EXPECT_THAT(out_, ContainsRegex("First +not supported"));
  EXPECT_THAT(err_, AllOf(HasSubstr("First"), HasSubstr("Second")));
}

TEST_F(Cli, UsesASignaturesNames) {
  TfliteBuilder builder = colour_classifier();
  const auto graph = static_cast<size_t>(builder.begin_graph());
  const TensorId x = builder.input("inner:0", {kFloat, {2}});
  builder.output(builder.add("NEG", {x}));
  builder.model.signatures = {{"negate", graph, {{"x", x}}, {{"y", builder.graph().outputs[0]}}}};
  const std::string model = write("two.tflite", builder.bytes());
  EXPECT_EQ(json({"run", model, "--signature", "negate", "--input", "x=1,-2"})["outputs"][0]["values"],
            Json::array({-1, 2}));
  EXPECT_THAT(text({"inspect", model}), HasSubstr("negate  x -> y"));
}

TEST_F(Cli, Benchmarks) {
  const Json result = json({"bench", model_, picture_, "--runs", "5", "--profile", "--backends", "cpuref", "--exact"});
  EXPECT_EQ(result["format_version"], 1);
  EXPECT_EQ(result["runs"], 5);
  EXPECT_EQ(result["backends"], Json::array({"CpuRef"}));
  EXPECT_EQ(result["exact"], true);
  EXPECT_EQ(result["inputs"][0]["source"], picture_);
  EXPECT_LE(result["latency_ms"]["min"], result["latency_ms"]["median"]);
  EXPECT_GT(result["init_ms"], 0);
  EXPECT_GT(result["peak_memory_bytes"], 0);
  const Json last = result["profile"]["steps"].back();
  EXPECT_EQ(last["nodes"], Json::array({"scores"}));
  EXPECT_EQ(last["calls"], 1);
  EXPECT_EQ(last["multiply_adds"], 9);
  EXPECT_THAT(text({"bench", write("sum.tflite", accumulator().bytes()), "--runs", "1"}), HasSubstr("16000 assumed"));
  EXPECT_THAT(text({"bench", model_, "--runs", "2", "--profile"}),
              AllOf(HasSubstr("random values"), HasSubstr("(2 runs)"), ContainsRegex("float32 \\[1, 3\\] +scores")));
}

TEST_F(Cli, KeepsAModelsNamesFromDoingHarm) {
  const std::string name = "../\x1b[2J\xff";
  TfliteBuilder builder;
  builder.output(builder.add("NEG", {builder.input("x", {kFloat, {}})}), name);
  const std::string model = write("names.tflite", builder.bytes());
  EXPECT_THAT(text({"run", model, "1"}), HasSubstr("../\\x1b[2J\\xff"));
  EXPECT_EQ(json({"inspect", model})["outputs"][0]["name"], "../\x1b[2J\ufffd");
  const std::vector<TensorInfo> outputs = {{name}, {"a/b:0"}, {"A_b_0"}, {""}, {".."}};
  EXPECT_THAT(cli::safe_file_names(outputs),
              ElementsAre("2J_.npy", "a_b_0.npy", "A_b_0_2.npy", "output.npy", "output_4.npy"));
}

}  // namespace
}  // namespace edgewise::testing
