// From pictures, sound and numbers to inputs, and from outputs to findings.
#include <cmath>

#include <gmock/gmock.h>

#include "media/array_input.h"
#include "media/audio_input.h"
#include "media/draw.h"
#include "media/image_input.h"
#include "media/interpret.h"
#include "media/values.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Values = std::vector<double>;

constexpr DataType kFloat = DataType::Float32;
const ImageOptions kUnscaled{.scaling = {.normalization = Normalization{{0}, {1}}}};

Image image_of(int width, int height, int channels, std::vector<uint8_t> pixels) {
  Image image(width, height, channels);
  image.pixels = std::move(pixels);
  return image;
}

TEST(Resize, GivesPillowsBilinearValues) {
  const Image row = image_of(5, 1, 1, {0, 100, 200, 50, 255});
  EXPECT_THAT(resize(row, place(row, 2, 1, Fit::Stretch)).pixels, ElementsAre(89, 152));
  EXPECT_THAT(resize(row, place(row, 8, 1, Fit::Stretch)).pixels, ElementsAre(0, 44, 106, 169, 153, 59, 165, 255));
  EXPECT_EQ(resize(row, place(row, 5, 1, Fit::Stretch)).pixels, row.pixels);
}

TEST(Resize, CropsOrPadsAboutTheCentre) {
  const Image row = image_of(3, 1, 1, {1, 2, 3});
  EXPECT_THAT(resize(row, place(row, 1, 1, Fit::Crop)).pixels, ElementsAre(2));
  EXPECT_THAT(resize(row, place(row, 3, 3, Fit::Letterbox)).pixels, ElementsAre(128, 128, 128, 1, 2, 3, 128, 128, 128));
  const Image thread(1, 1000, 1, 9);
  EXPECT_THAT(resize(thread, place(thread, 3, 2, Fit::Letterbox)).pixels, ElementsAre(128, 9, 128, 128, 9, 128));
}

class ImageInputs : public ::testing::Test {
 protected:
  Values feed(const TensorType& type, const ImageOptions& options = {}, const TensorMetadata& metadata = {}) {
    notes_.clear();
    const Tensor tensor = image_to_tensor(picture_, {"x", type}, metadata, options, notes_).tensor;
    shape_ = tensor.shape();
    return values_of(tensor);
  }

  Image picture_ = image_of(2, 2, 3, {255, 0, 0, 0, 255, 0, 0, 0, 255, 10, 20, 30});
  Shape shape_;
  Notes notes_;
};

TEST_F(ImageInputs, TakeTheModelsLayout) {
  const Values last(picture_.pixels.begin(), picture_.pixels.end());
  const Values first = {255, 0, 0, 10, 0, 255, 0, 20, 0, 0, 255, 30};
  const Values grey = {76, 150, 29, 18};
  const std::pair<Shape, Values> cases[] = {
      {{1, 2, 2, 3}, last}, {{2, 2, 3}, last},    {{1, 12}, last},   {{1, 3, 2, 2}, first}, {{3, 2, 2}, first},
      {{1, 2, 2, 1}, grey}, {{1, 1, 2, 2}, grey}, {{1, 2, 2}, grey}, {{2, 2}, grey},        {{-1, 4}, grey}};
  for (const auto& [shape, expected] : cases)
    EXPECT_EQ(feed({kFloat, shape}, kUnscaled), expected) << to_string(Dims{shape});
  EXPECT_EQ(feed({kFloat, {-1, 3, -1, -1}}, kUnscaled), first);
  EXPECT_THAT(shape_, ElementsAre(1, 3, 2, 2));
  EXPECT_THAT(notes_, Contains(HasSubstr("--shape")));
  for (const Shape& shape : {Shape{}, Shape{1, 7}, Shape{4, 2, 2, 3}, Shape{1, 5, 5, 5}, Shape{1, 0, 0, 3}}) {
    EXPECT_THAT(error_of([&] { feed({kFloat, shape}); }), HasSubstr("does not take one grey or colour picture"));
  }
}

TEST_F(ImageInputs, AreNormalisedInTheModelsChannelOrder) {
  const TensorType type{kFloat, {1, 2, 2, 3}};
  const auto last_pixel = [](const Values& values) { return Values(values.end() - 3, values.end()); };
  EXPECT_THAT(last_pixel(feed(type, {.bgr = true, .scaling = {.normalization = Normalization{{10, 4, 2}, {2}}}})),
              ElementsAre(10, 8, 4));
  const TensorMetadata metadata{.normalization = Normalization{{10}, {10}}};
  EXPECT_THAT(last_pixel(feed(type, {}, metadata)), ElementsAre(0, 1, 2));
  EXPECT_THAT(notes_, Contains("(pixel - 10) / 10, from the model's metadata"));
  EXPECT_THAT(last_pixel(feed(type, kUnscaled, metadata)), ElementsAre(10, 20, 30));
  EXPECT_THAT(error_of([&] { feed(type); }), HasSubstr("--normalize bytes|unit|signed|imagenet|caffe"));
  EXPECT_EQ(feed(type, {.scaling = {.any_will_do = true}})[0], 1);
  EXPECT_EQ(feed(type, {.scaling = {.normalization = Normalization{{0.5}, {0.25}}}})[0], 2);
  EXPECT_THAT(notes_, Contains(HasSubstr("pixels from 0 to 1")));
  EXPECT_THAT(error_of([&] {
                feed(type, {.scaling = {.normalization = Normalization{{1, 2}, {1}}}});
              }),
              HasSubstr("gives 2 values"));
  EXPECT_THAT(error_of([&] {
                feed(type, {.scaling = {.normalization = Normalization{{0}, {0}}}});
              }),
              HasSubstr("cannot be computed"));
}

TEST_F(ImageInputs, AreQuantisedToFit) {
  picture_ = image_of(2, 2, 1, {0, 100, 200, 255});
  const TensorType unsigned_type{DataType::UInt8, {2, 2}, {{1 / 128.F}, {128}}};
  const TensorType signed_type{DataType::Int8, {2, 2}, {{1 / 64.F}, {0}}};
  const TensorMetadata metadata{.normalization = Normalization{{127.5}, {127.5}}};
  EXPECT_THAT(feed(unsigned_type), ElementsAre(0, 100, 200, 255));
  EXPECT_THAT(feed(unsigned_type, {}, metadata), ElementsAre(0, 100, 200, 255));
  EXPECT_THAT(feed({DataType::Int8, {2, 2}, {{1 / 255.F}, {-128}}}), ElementsAre(-128, -28, 72, 127));
  EXPECT_THAT(error_of([&] { feed(signed_type); }), HasSubstr("--normalize")) << "-2 to 2 is no usual range";
  EXPECT_THAT(feed(signed_type, {}, metadata), ElementsAre(-64, -14, 36, 64));
  EXPECT_THAT(feed(signed_type, {.raw_pixels = true}), ElementsAre(0, 100, -56, -1));
  EXPECT_THAT(error_of([&] { feed(signed_type, kUnscaled); }), HasSubstr("3 of 4 values"));
}

TEST(AudioInputs, AreCutOrPaddedAndSaySo) {
  const Audio audio{8000, {0.5, -0.5, 0.25}};
  Notes notes;
  const auto feed = [&](const TensorType& type) { return audio_to_tensor(audio, {"x", type}, notes); };
  EXPECT_THAT(values_of(feed({kFloat, {2}})), ElementsAre(0.5, -0.5));
  EXPECT_THAT(values_of(feed({DataType::Int16, {1, 4, 1}})), ElementsAre(16384, -16384, 8192, 0));
  EXPECT_THAT(values_of(feed({DataType::Int8, {4}, {{1 / 128.F}, {1}}})), ElementsAre(65, -63, 33, 1));
  EXPECT_THAT(feed({kFloat, {-1, -1}}).shape(), ElementsAre(1, 3));
  for (const TensorType& features :
       {TensorType{kFloat, {1, 49, 10, 1}}, TensorType{DataType::Int8, {1, 1960}, {{0.1}, {-128}}}}) {
    EXPECT_THAT(error_of([&] { feed(features); }), HasSubstr("features"));
  }
}

TEST(AudioInputs, ArriveAHopAtATime) {
  Notes notes;
  const Windows windows({2, {1, 2, 3, 4, 5}}, 3, 2, {"x", {kFloat, {-1, -1}}}, notes);
  ASSERT_EQ(windows.count(), 2);
  EXPECT_THAT(values_of(windows.at(0)), ElementsAre(0, 1, 2));
  EXPECT_THAT(values_of(windows.at(1)), ElementsAre(2, 3, 4));
  EXPECT_EQ(windows.start_seconds(1), 1);
  EXPECT_THAT(notes, Contains("the last 1 of 5 samples left out"));
  EXPECT_THAT(error_of([&] { Windows({2, {1}}, 3, 3, {"x", {kFloat, {4}}}, notes); }), HasSubstr("takes 4 samples"));
}

TEST(ArrayInputs, ConvertButNeverRearrange) {
  Notes notes;
  const auto feed = [&](const Tensor& array, const TensorType& type) {
    return array_to_tensor(array, {"x", type}, notes);
  };
  const Tensor array = make_tensor({DataType::Float64, {2, 3}}, {0, 1, 2, 3, 4, 5});
  const TensorType quantized{DataType::Int8, {2, 3}, {{0.5}, {1}}};
  EXPECT_EQ(feed(array, {kFloat, {-1, 2, -1}}).type(), (TensorType{kFloat, {1, 2, 3}}));
  EXPECT_THAT(values_of(feed(array, {DataType::Int64, {1, 2, 3, 1}})), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(values_of(feed(array, quantized)), ElementsAre(1, 3, 5, 7, 9, 11));
  EXPECT_THAT(error_of([&] { feed(array, {kFloat, {3, 2}}); }), HasSubstr("shape [2, 3], but the input takes [3, 2]"));
  EXPECT_THAT(error_of([&] { feed(floats({1}, {0.5}), {DataType::Int32, {1}}); }), HasSubstr("0.5 is not one"));
  EXPECT_THAT(error_of([&] { feed(Tensor({DataType::UInt8, {2, 3}}), quantized); }), HasSubstr("holds uint8"));
}

TEST(ArrayInputs, ComeFromRawBytesAndNumbers) {
  Notes notes;
  const TensorInfo pairs{"x", {DataType::Int16, {-1, 2}}};
  const auto raw = [&](std::string_view file, std::string_view path = "a.raw", bool asked = false) {
    return raw_to_tensor(file, path, asked, pairs, notes);
  };
  EXPECT_THAT(raw("1234", "a.csv", true).values<int16_t>()[1], 0x3433);
  EXPECT_THAT(raw("1234", "A.INT16").shape(), ElementsAre(1, 2));
  EXPECT_THAT(error_of([&] { raw("1,2\n", "x.bin/a.csv"); }), HasSubstr("give --raw"));
  EXPECT_THAT(error_of([&] { raw("1234", "a.f32"); }), HasSubstr("its name says float32, but the input takes int16"));
  EXPECT_THAT(raw("12345678").shape(), ElementsAre(2, 2));
  EXPECT_THAT(error_of([&] { raw("123456"); }), HasSubstr("6 bytes"));
  EXPECT_THAT(error_of([&] { raw("GIF89a.."); }), HasSubstr("a GIF image"));
  EXPECT_THAT(raw_to_tensor("\7", "a.bin", false, {"x", {DataType::Bool, {}}}, notes).values<uint8_t>()[0], 1);
  EXPECT_EQ(parse_numbers("-1.5, +2e1,true"), (Values{-1.5, 20, 1}));
  for (const char* text : {"", "1.png", "1,", "7 8"}) EXPECT_FALSE(parse_numbers(text)) << text;
  EXPECT_THAT(values_of(numbers_to_tensor({7}, pairs, notes)), ElementsAre(7, 7));
  EXPECT_THAT(error_of([&] { numbers_to_tensor({1, 2, 3}, pairs, notes); }), HasSubstr("3 numbers"));
  EXPECT_THAT(error_of([&] { numbers_to_tensor({40000}, pairs, notes); }), HasSubstr("40000 is not one"));
}

TEST(Values, FollowEachAxisScale) {
  EXPECT_THAT(real_values(make_tensor({DataType::Int8, {2, 2}, {{1, 2}, {0, 1}, 1}}, {1, 2, 3, 4})),
              ElementsAre(1, 2, 3, 6));
}

std::vector<Finding> findings_of(const std::vector<Tensor>& tensors, OutputGuide guide = {}) {
  std::vector<const Tensor*> outputs;
  for (const Tensor& tensor : tensors) outputs.push_back(&tensor);
  guide.outputs.resize(tensors.size(), {"y"});
  return interpret(guide, outputs);
}

std::vector<std::string> names_of(const std::vector<ScoredClass>& classes) {
  std::vector<std::string> names;
  for (const ScoredClass& entry : classes) names.push_back(fmt::format("{} {:g}", entry.name(), entry.score));
  return names;
}

TEST(Interpret, RanksOnlyWhatIsEvidentlyClasses) {
  const auto top = [](const Tensor& tensor, const OutputGuide& guide = {}) {
    return names_of(std::get<Classification>(findings_of({tensor}, guide)[0].content).top);
  };
  const Tensor logits = floats({1, 2, 1, 1}, {-3, 8});
  EXPECT_THAT(top(make_tensor({DataType::Int8, {1, 2}, {{1 / 256.F}, {-128}}}, {-64, 64})),
              ElementsAre("class 1 0.75", "class 0 0.25"));
  EXPECT_THAT(top(logits, {.labels = LabelFile("f", "cat\ndog")}), ElementsAre("dog 8", "cat -3"));
  EXPECT_THAT(top(logits, {.top = 1}), ElementsAre("class 1 8"));
  EXPECT_THAT(std::get<Summary>(findings_of({logits})[0].content).max_at, ElementsAre(0, 1, 0, 0));
  EXPECT_EQ(std::get<Summary>(findings_of({floats({2}, {NAN, 1})}, {.top = 1})[0].content).finite, 1);
  EXPECT_EQ(std::get<Summary>(findings_of({floats({0}, {})}, {.top = 1})[0].content).finite, 0);
}

TEST(Interpret, RefusesLabelsThatFitNoOutput) {
  const OutputGuide guide{.labels = LabelFile("f", "cat\ndog\nemu")};
  const Tensor two = floats({2}, {1, 5});
  EXPECT_EQ(error_of([&] { findings_of({two}, guide); }), "f has 3 labels, but output 'y' has 2 classes");
  const std::vector<Finding> both = findings_of({two, floats({3}, {1, 2, 3})}, guide);
  EXPECT_TRUE(std::holds_alternative<Summary>(both[0].content));
  EXPECT_EQ(std::get<Classification>(both[1].content).top[0].label, "emu");
  EXPECT_THAT(findings_of({floats({1}, {1})}, guide)[0].notes, Contains(HasSubstr("not used")));
}

/// A picture twice as wide as high, letterboxed into a square input: it covers the middle half of the rows.
class Letterboxed : public ::testing::Test {
 protected:
  std::optional<Detector> detector_for(const std::vector<std::string>& names, const ModelMetadata& metadata = {}) {
    std::vector<SourceSignature::Port> ports;
    for (const std::string& name : names) ports.push_back({name, static_cast<TensorId>(ports.size())});
    return recognise_detector({.tensors = {4, {.info = {.type = {kFloat, {-1, 4}}}}}}, ports, metadata);
  }

  /// `value(row, channel)` over an 8x8 grid.
  static Tensor grid(DataType element, int channels, bool channels_first,
                     const std::function<double(int, int)>& value) {
    Values values;
    for (int i = 0; i < 64 * channels; ++i) {
      values.push_back(channels_first ? value(i / 8 % 8, i / 64) : value(i / channels / 8, i % channels));
    }
    return make_tensor({element, channels_first ? Shape{1, channels, 8, 8} : Shape{1, 8, 8, channels}}, values);
  }

  const Image picture_{200, 100, 3};
  OutputGuide guide_{.placement = place(picture_, 8, 8, Fit::Letterbox)};
};

TEST_F(Letterboxed, BoxesComeBackInThePicturesPixels) {
  const Tensor scores = floats({3}, {0.6, 0.9, 0.1});
  const Tensor classes = floats({3}, {1, 2, 1});
  const Values fractions = {0, 0, 1, 1, 0.5, 0.25, 0.75, 0.5, 0, 0, 1, 1};
  const Values pixels = {0, 0, 8, 8, 2, 4, 4, 6, 0, 0, 8, 8};
  ModelMetadata metadata;
  metadata.tensors = {
      {0, {"score"}}, {1, {.name = "location", .box_format = BoxFormat{{1, 0, 3, 2}}}}, {2, {"category"}}};
  const std::tuple<std::optional<Detector>, Values, std::string> cases[] = {
      {detector_for({"detection_scores:0", "detection_boxes:0", "detection_classes:0"}), fractions, "cat\ndog"},
      {detector_for({"scores", "boxes", "labels"}), pixels, "__background__\ncat\ndog"},
      {detector_for({"a", "b", "c"}, metadata), fractions, "emu\ncat\ndog"}};
  for (const auto& [detector, boxes, labels] : cases) {
    guide_.detector = detector;
    guide_.labels = LabelFile("f", labels);
    const std::vector<Finding> findings = findings_of({scores, floats({3, 4}, boxes), classes}, guide_);
    const std::vector<Detection>& found = std::get<Detections>(findings.at(0).content).found;
    ASSERT_EQ(found.size(), 2);
    EXPECT_EQ(found[0].what.label, "dog");
    EXPECT_THAT((Values{found[0].left, found[0].top, found[0].right, found[0].bottom}),
                Pointwise(DoubleNear(1e-9), {50, 50, 100, 100}));
    EXPECT_EQ(found[1].top, 0);

    const Image drawn = *draw(picture_, *guide_.placement, findings);
    EXPECT_GT(*drawn.at(50, 75), 0);
    EXPECT_EQ(*drawn.at(75, 75), 0);
  }
  EXPECT_FALSE(detector_for({"scores", "boxes"}));
}

TEST_F(Letterboxed, SharesLeaveOutTheBars) {
  const auto shares = [&](const Tensor& tensor) {
    return names_of(std::get<Segmentation>(findings_of({tensor}, guide_)[0].content).shares);
  };
  const auto class_in = [](int row, int = 0) { return row < 3 ? 1 : 0; };
  const auto scores = [&](int row, int channel) { return channel == class_in(row) ? 9 : -9; };
  for (const bool first : {false, true}) {
    EXPECT_THAT(shares(grid(kFloat, 5, first, scores)), ElementsAre("class 0 0.75", "class 1 0.25"));
    EXPECT_THAT(shares(grid(DataType::Int64, 1, first, class_in)), ElementsAre("class 0 0.75", "class 1 0.25"));
    EXPECT_THAT(shares(grid(kFloat, 1, first, class_in)), ElementsAre("background 0.75", "above 0.5 0.25"));
  }
  const Image drawn = *draw(picture_, *guide_.placement, findings_of({grid(kFloat, 5, false, scores)}, guide_));
  EXPECT_GT(*drawn.at(190, 24), 0);
  EXPECT_EQ(*drawn.at(190, 25), 0);
  guide_.labels = LabelFile("f", "person");
  EXPECT_THAT(shares(grid(kFloat, 1, false, class_in)), ElementsAre("background 0.75", "person 0.25"));
}

TEST_F(Letterboxed, PicturesDepthsAndFeaturesAreNotSegmentations) {
  const auto ramp = [](int row, int) { return row; };
  const auto is_summary = [&](const Tensor& tensor) {
    return std::holds_alternative<Summary>(findings_of({tensor}, guide_)[0].content);
  };
  EXPECT_TRUE(is_summary(grid(kFloat, 3, false, ramp)));
  EXPECT_TRUE(is_summary(grid(kFloat, 1, false, ramp)));
  guide_.outputs = {{.name = "inner", .is_inner = true}};
  EXPECT_TRUE(is_summary(grid(kFloat, 16, false, ramp)));
}

}  // namespace
}  // namespace edgewise::testing
