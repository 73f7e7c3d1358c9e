#include "formats/reader.h"

#include <filesystem>

#include <gmock/gmock.h>

#include "base/os/conventions.h"
#include "base/os/native_path.h"
#include "base/os/path.h"
#include "base/os/subprocess.h"
#include "base/os/write_file.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/tensor_proto.h"
#include "tests/support/onnx_builder.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing::onnx {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Values = std::vector<double>;

const TensorType kPair{DataType::Float32, {2}};

Bytes bytes_of(std::string_view text) { return Bytes::copy_of(text.data(), text.size()); }

/// From a pair x to y.
Message pair_graph(const Messages& nodes, const Messages& initializers = {}) {
  return graph({value("x", kPair)}, nodes, untyped("y"), initializers);
}

Values run_pair(const Message& file) { return values_of(run(load(file), {floats({2}, {1, -2})})[0]); }

std::string refusal(const Message& file) {
  return error_of([&] { run(load(file), {}); });
}

Values stored_values(const Message& message) {
  return values_of(edgewise::onnx::read_tensor(bytes_of(message.bytes)).tensor);
}

TEST(OnnxTensor, DecodesEveryWayOfStoringValues) {
  EXPECT_THAT(stored_values(tensor_header("", 1, {2}).number(4, 1.5).number(4, -2)), ElementsAre(1.5, -2));
  EXPECT_THAT(stored_values(tensor_header("", 3, {2}).integer(5, -128).integer(5, 7)), ElementsAre(-128, 7));
  EXPECT_THAT(stored_values(tensor_header("", 7, {2}).text(7, "\x05\xac\x02")), ElementsAre(5, 300));
  EXPECT_THAT(stored_values(tensor_header("", 10, {}).integer(5, 0xc000)), ElementsAre(-2));           // float16
  EXPECT_THAT(stored_values(tensor_header("", 16, {}).integer(5, 0x3fc0)), ElementsAre(1.5));          // bfloat16
  EXPECT_THAT(stored_values(tensor_header("", 22, {3}).text(9, "\x87\x0f")), ElementsAre(7, -8, -1));  // int4
  EXPECT_THAT(stored_values(tensor_header("", 21, {2}).integer(5, 0x9f)), ElementsAre(15, 9));         // uint4
  EXPECT_THAT(stored_values(tensor_header("", 1, {0, 3})), ElementsAre());
  EXPECT_EQ(
      *edgewise::onnx::read_tensor(bytes_of(tensor_header("", 9, {}).text(9, "\x7f").bytes)).tensor.data<uint8_t>(), 1);
}

TEST(OnnxTensor, RefusesValuesThatDoNotFit) {
  const auto problem = [](const Message& message) { return error_of([&] { stored_values(message); }); };
  EXPECT_THAT(problem(tensor_header("", 1, {3}).number(4, 1)), HasSubstr("needs 12 bytes, but 4 are stored"));
  EXPECT_THAT(problem(tensor_header("", 1, {-1})), HasSubstr("negative"));
  EXPECT_THAT(problem(tensor_header("", 1, {1LL << 40, 1LL << 40})), HasSubstr("limit"));
  EXPECT_THAT(problem(tensor_header("", 8, {1})), HasSubstr("string tensors"));
}

TEST(OnnxReader, SpreadsSparseInitializers) {
  const auto with_index = [](double index) {
    const Message sparse =
        Message().nested(1, {tensor("w", floats({1}, {5}))}).nested(2, {int64s("", {index})}).integer(3, 2);
    return model(pair_graph({node("y = Add x w")}).nested(15, {sparse}));
  };
  EXPECT_THAT(run_pair(with_index(1)), ElementsAre(1, 3));
  EXPECT_THAT(refusal(with_index(2)), HasSubstr("sparse index 2 lies outside"));
}

TEST(OnnxReader, DescribesTheModel) {
  Message file = model(graph({value("x", {DataType::Int8, {-1, 3}}), value("w", kPair)}, {}, untyped("x w"),
                             {tensor("w", floats({2}, {1, 2}))}));
  file.text(2, "maker").integer(5, 7).nested(14, {entry("labels", "a,b")});
  const Model loaded = load(file);
  ASSERT_EQ(loaded.inputs().size(), 1);
  EXPECT_EQ(loaded.inputs()[0].type, (TensorType{DataType::Int8, {-1, 3}}));
  EXPECT_THAT(loaded.inputs()[0].dimension_names, ElementsAre("n", ""));
  EXPECT_EQ(loaded.metadata().at("labels"), "a,b");
  EXPECT_THAT(values_of(run(loaded, {})[1]), ElementsAre(1, 2));
  edgewise::onnx::ExternalData none("");
  const SourceModel source = edgewise::onnx::read(bytes_of(file.bytes), none);
  EXPECT_EQ(source.properties.at("producer_name"), "maker");
  EXPECT_EQ(source.properties.at("model_version"), "7");
}

TEST(OnnxReader, SortsNodesAndRefusesBrokenGraphs) {
  EXPECT_THAT(run_pair(model(pair_graph({node("y = Add a b"), node("b = Neg a"), node("a = Abs x")}))),
              ElementsAre(0, 0));
  EXPECT_THAT(refusal(model(pair_graph({node("y = Neg a"), node("a = Neg y")}))),
              HasSubstr("depends on its own output"));
  EXPECT_THAT(refusal(model(pair_graph({node("y = Neg a")}))), HasSubstr("'a' is read, but nothing writes it"));
  EXPECT_THAT(refusal(model(pair_graph({node("y = Neg x"), node("y = Abs x")}))), HasSubstr("written twice"));
}

TEST(OnnxReader, TakesAnnotationsAsHints) {
  const TensorType stale{DataType::Int32, {9, 9}};
  const Message annotated = graph({value("x", kPair)}, {node("a = Neg x"), node("y = Relu a")}, {value("y", stale)})
                                .nested(13, {value("a", stale)});
  EXPECT_THAT(run_pair(model(annotated)), ElementsAre(0, 2));
}

TEST(OnnxReader, NamesBothSidesOfAMismatch) {
  EXPECT_THAT(
      refusal(model(pair_graph({node("a = Neg x"), node("y = Add a w")}, {tensor("w", floats({3}, {1, 2, 3}))}))),
      AllOf(HasSubstr("node 'y' (Add)"), HasSubstr("float32 [2], from node 'a' (Neg)"),
            HasSubstr("float32 [3], a constant")));
}

TEST(OnnxReader, ListsUnknownOperatorsTogether) {
  EXPECT_THAT(refusal(model(pair_graph({node("a = Wobble x"), node("y = org.acme.Relu a")}))),
              HasSubstr("Wobble, org.acme.Relu"));
  EXPECT_THAT(run_pair(model(pair_graph({node("unread = Wobble x"), node("y = ai.onnx.Relu x")}))), ElementsAre(1, 0));
}

TEST(OnnxReader, ExpandsFunctionsWithTheirAttributes) {
  const auto reference = [](std::string_view name, std::string_view to) {
    return Message().text(1, name).text(21, to);
  };
  const Message leak =
      function("b = Leak a limit", {node("c = LeakyRelu a", {reference("alpha", "slope")}), node("b = Clip c _ limit")})
          .nested(11, {float_attribute("slope", 0.5)});
  const Message outer = function("b = Outer a", {node("b = local.Leak a", {reference("slope", "s")})});
  const auto calling = [&](const Message& call) {
    return run_pair(model(pair_graph({call}, {scalar("c", 0.25)})).nested(25, {outer, leak}));
  };
  EXPECT_THAT(calling(node("y = local.Leak x c", {float_attribute("slope", 2)})), ElementsAre(0.25, -4));
  EXPECT_THAT(calling(node("y = local.Outer x", {float_attribute("s", 3)})), ElementsAre(1, -6));
  EXPECT_THAT(calling(node("y = local.Outer x")), ElementsAre(1, -1));
}

TEST(OnnxReader, BoundsRecursionAndNesting) {
  const Messages mutual = {function("b = F a", {node("b = local.G a")}), function("b = G a", {node("b = local.F a")})};
  EXPECT_THAT(refusal(model(pair_graph({node("y = local.F x")})).nested(25, mutual)), HasSubstr("calls itself"));
  Message nested = pair_graph({});
  for (int depth = 0; depth < 100; ++depth)
    nested = pair_graph({node("y = If x", {graph_attribute("then_branch", nested)})});
  EXPECT_THAT(refusal(model(nested)), HasSubstr("nest too deep; the limit is 32"));
}

Message small_network() {
  return model(graph({value("x", {DataType::Float32, {1, 1, 3, 3}})},
                     {node("c = Conv x w", {ints_attribute("pads", {1, 0, 0, 1})}),
                      node("p = MaxPool c", {ints_attribute("kernel_shape", {2, 2})}), node("y = Reshape p shape")},
                     untyped("y"), {tensor("w", floats({1, 1, 2, 2}, {1, 2, 3, 4})), int64s("shape", {0, -1})}));
}

TEST(OnnxReader, SaysWhenAFileIsTruncated) {
  const std::string whole = small_network().bytes;
  for (size_t length = 2; length < whole.size(); ++length)
    EXPECT_THAT(refusal({whole.substr(0, length)}), HasSubstr("truncated")) << length;
}

TEST(OnnxReader, RunsOrRefusesWithAnyByteChanged) {
  const Message whole = small_network();
  ASSERT_EQ(refusal(whole), "no error");
  size_t refused = 0;
  for (size_t i = 0; i < whole.bytes.size(); ++i) {
    for (const int flip : {0x01, 0x04, 0x80}) {
      Message damaged = whole;
      damaged.bytes[i] = static_cast<char>(damaged.bytes[i] ^ flip);
      refused += refusal(damaged) != "no error" ? 1 : 0;
    }
  }
  EXPECT_GT(refused, whole.bytes.size());
}

TEST(OnnxReader, RecognisesOnlyModels) {
  EXPECT_TRUE(
      edgewise::onnx::recognises(bytes_of(Message().text(2, "fields out of order").bytes + small_network().bytes)));
  for (const std::string& other :
       {std::string(), std::string("BM6 is a bitmap"), tensor("t", floats({2}, {1, 2})).bytes}) {
    EXPECT_FALSE(edgewise::onnx::recognises(bytes_of(other))) << other;
  }
}

class OnnxExternalData : public ::testing::Test {
 protected:
  OnnxExternalData() {
    const Tensor weights = floats({3}, {99, 10, 20});
    for (const char* name : {"model/inner/w.bin", "model_next_door/w.bin", "blobs/w.bin"})
      save(name, {weights.data<char>(), weights.byte_size()});
  }

  void save(const std::string& name, std::string_view content) const {
    make_folder(folder_of(root_ / name));
    write_file(root_ / name, std::as_bytes(std::span(content)));
  }
  static Message referring_to(const std::string& location, std::string_view offset = "4") {
    const Message weights =
        tensor_header("w", 1, {2}).nested(13, {entry("location", location), entry("offset", offset)}).integer(14, 1);
    return model(pair_graph({node("y = Add x w")}, {weights}));
  }
  Values run_saved() const { return values_of(run(Model::load(root_ / "model/m.onnx"), {})[0]); }
  std::string problem_with(const Message& file) const {
    save("model/m.onnx", file.bytes);
    return error_of([&] { EXPECT_THAT(run_saved(), ElementsAre(10, 20)); });
  }

  const TemporaryFolder root_;
};

TEST_F(OnnxExternalData, IsReadFromInsideTheFolder) {
  for (const char* location : {"inner/w.bin", "./inner/../inner/w.bin"})
    EXPECT_EQ(problem_with(referring_to(location)), "no error");
}

TEST_F(OnnxExternalData, IsRefusedFromOutsideIt) {
  for (const std::string& location :
       {std::string("../blobs/w.bin"), {"inner/../../blobs/w.bin"}, root_ / "blobs/w.bin"})
    EXPECT_THAT(problem_with(referring_to(location)), HasSubstr("outside the model's folder")) << location;
  EXPECT_THAT(refusal(referring_to("inner/w.bin")), HasSubstr("loaded from a file"));
}

class OnnxLinkedData : public OnnxExternalData {
 protected:
  void SetUp() override {
    std::error_code ignored;
    fs::create_symlink("blobs/w.bin", system_path(root_ / "trial"), ignored);
    if (!kConventions.is_linux && !path_exists(root_ / "trial")) GTEST_SKIP() << "this user cannot make links";
  }
  void link(const std::string& name, const std::string& target) const {
    fs::create_symlink(target, system_path(root_ / name));
  }
};

TEST_F(OnnxLinkedData, MayLeadOnlyInsideTheFolder) {
  link("model/near", "inner/w.bin");
  link("model/far", "../model_next_door/w.bin");
  link("model/folder", "../blobs");
  EXPECT_EQ(problem_with(referring_to("near")), "no error");
  for (const char* location : {"far", "folder/w.bin"})
    EXPECT_THAT(problem_with(referring_to(location)), HasSubstr("outside the model's folder")) << location;
}

TEST_F(OnnxLinkedData, MayLieBesideTheModelsOwnTarget) {
  save("blobs/m", referring_to("weights").bytes);
  link("model/m.onnx", "../blobs/m");
  link("model/weights", "../blobs/w.bin");
  EXPECT_THAT(run_saved(), ElementsAre(10, 20));
}

TEST_F(OnnxExternalData, MustBeWhole) {
  EXPECT_THAT(problem_with(referring_to("absent.bin")), HasSubstr("'absent.bin' is missing"));
  EXPECT_THAT(problem_with(referring_to("inner")), HasSubstr("not a regular file"));
  EXPECT_THAT(problem_with(referring_to("inner/w.bin", "8")), HasSubstr("truncated"));
  EXPECT_THAT(problem_with(referring_to("inner/w.bin", "18446744073709551615")), HasSubstr("truncated"));
  EXPECT_THAT(problem_with(referring_to("inner/w.bin", "-4")), HasSubstr("offset is '-4'"));
}

}  // namespace
}  // namespace edgewise::testing::onnx
