// Reading images, sound, arrays, labels and metadata as people save them.
#include <bit>
#include <cmath>
#include <numbers>

#include <gmock/gmock.h>
#include <stb_image_write.h>

#include "media/audio.h"
#include "media/file_kind.h"
#include "media/image.h"
#include "media/labels.h"
#include "media/npy.h"
#include "media/zip.h"
#include "tests/media/sample_files.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Pixels = std::vector<uint8_t>;
using namespace std::string_literals;

std::string png_chunk(const std::string& type, const std::string& content) {
  return big_endian(content.size(), 4) + type + content + big_endian(crc32_of(type + content), 4);
}

/// Each row is stored unfiltered and uncompressed.
std::string png_file(int width, int depth, int colour_type, const std::vector<std::vector<int>>& rows,
                     const std::string& more_chunks = "") {
  std::string data;
  for (const auto& row : rows) data += '\0' + bytes_of(row);
  const std::string header =
      big_endian(width, 4) + big_endian(rows.size(), 4) + bytes_of({depth, colour_type, 0, 0, 0});
  const std::string stream = "\x78\x01\x01" + little_endian(data.size(), 2) + little_endian(~data.size(), 2) + data;
  return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", header) + more_chunks + png_chunk("IDAT", stream + big_endian(0, 4)) +
         png_chunk("IEND", "");
}

std::string exif(int orientation, bool big) {
  const auto number = big ? big_endian : little_endian;
  return (big ? "MM" : "II") + number(42, 2) + number(8, 4) + number(1, 2) + number(0x112, 2) + number(3, 2) +
         number(1, 4) + number(orientation, 2) + number(0, 6);
}

void append_to(void* file, void* bytes, int size) {
  static_cast<std::string*>(file)->append(static_cast<char*>(bytes), size);
}

/// 32x16: the left half is dark, and the right half bright.
Image halves() {
  Image image(32, 16, 3, 20);
  for (int y = 0; y < image.height; ++y) std::fill_n(image.at(16, y), 16 * 3, 220);
  return image;
}

std::string jpeg_file(const Image& image) {
  std::string file;
  stbi_write_jpg_to_func(append_to, &file, image.width, image.height, image.channels, image.pixels.data(), 95);
  return file;
}

std::string bmp_file(const Image& image) {
  std::string file;
  stbi_write_bmp_to_func(append_to, &file, image.width, image.height, image.channels, image.pixels.data());
  return file;
}

Image decoded(const std::string& file) {
  Notes notes;
  EXPECT_EQ(kind_of(file), FileKind::Image);
  return decode_image(file, notes);
}

TEST(ImageFile, ReadsEveryKindOfPng) {
  EXPECT_EQ(decoded(png_file(2, 8, 0, {{7, 200}})).pixels, (Pixels{7, 200}));
  EXPECT_EQ(decoded(png_file(2, 1, 0, {{0x40}})).pixels, (Pixels{0, 255}));
  EXPECT_EQ(decoded(png_file(2, 16, 0, {{0x12, 0x12, 0xff, 0xff}})).pixels, (Pixels{0x12, 0xff}));
  EXPECT_EQ(decoded(png_file(1, 16, 2, {{1, 1, 2, 2, 3, 3}})).pixels, (Pixels{1, 2, 3}));
  const std::string palette = png_chunk("PLTE", bytes_of({1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(decoded(png_file(2, 8, 3, {{1, 0}}, palette)).pixels, (Pixels{4, 5, 6, 1, 2, 3}));
}

TEST(ImageFile, LaysTransparencyOverWhiteAndSaysSo) {
  Notes notes;
  EXPECT_EQ(decode_image(png_file(1, 8, 6, {{1, 2, 3, 255}}), notes).pixels, (Pixels{1, 2, 3}));
  EXPECT_TRUE(notes.empty());
  EXPECT_EQ(decode_image(png_file(3, 8, 4, {{0, 0, 0, 255, 0, 128}}), notes).pixels, (Pixels{255, 0, 127}));
  EXPECT_THAT(notes, ElementsAre(HasSubstr("over white")));
}

TEST(ImageFile, FollowsEveryExifOrientation) {
  const Pixels upright[] = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
                            {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string tag = png_chunk("eXIf", exif(orientation, orientation % 2 == 0));
    const Image image = decoded(png_file(3, 8, 0, {{1, 2, 3}, {4, 5, 6}}, tag));
    EXPECT_EQ(image.pixels, upright[orientation - 1]) << orientation;
    EXPECT_EQ(image.width, orientation < 5 ? 3 : 2);
  }
  EXPECT_EQ(decoded(png_file(2, 8, 0, {{1, 2}}, png_chunk("eXIf", exif(3, true).substr(0, 12)))).pixels,
            (Pixels{1, 2}));
}

TEST(ImageFile, TurnsAJpegFromAPhoneUpright) {
  const std::string segment = "Exif\0\0"s + exif(6, true);
  const Image image = decoded(jpeg_file(halves()).insert(2, "\xff\xe1" + big_endian(segment.size() + 2, 2) + segment));
  ASSERT_EQ(image.height, 32);
  EXPECT_NEAR(*image.at(8, 2), 20, 3);
  EXPECT_NEAR(*image.at(8, 29), 220, 3);
}

TEST(ImageFile, RefusesTruncatedAndEnormousFiles) {
  for (const std::string& file : {encode_png(halves()), bmp_file(halves()), jpeg_file(halves())}) {
    EXPECT_NEAR(*decoded(file).at(30, 15), 220, 3);
    for (const size_t size : {size_t{30}, file.size() - 20}) {
      EXPECT_THAT(error_of([&] { decoded(file.substr(0, size)); }), HasSubstr("the image")) << file.substr(0, 4);
    }
  }
  const std::string enormous = bmp_file(halves()).replace(18, 8, little_endian(20000, 4) + little_endian(20000, 4));
  EXPECT_THAT(error_of([&] { decoded(enormous); }), HasSubstr("20000x20000"));
}

Audio heard(const std::string& file) {
  Notes notes;
  EXPECT_EQ(kind_of(file), FileKind::Sound);
  return decode_sound(file, notes);
}

TEST(WavFile, ReadsEveryEncodingToTheSameSamples) {
  const auto pcm = [](int bytes) {
    return little_endian(1ULL << (8 * bytes - 2), bytes) + little_endian(1ULL << (8 * bytes - 1), bytes);
  };
  const std::pair<WavHeader, std::string> cases[] = {
      {{.bits = 8}, bytes_of({192, 0})},
      {{.bits = 16}, pcm(2)},
      {{.bits = 24}, pcm(3)},
      {{.bits = 32}, pcm(4)},
      {{.bits = 24, .extensible = true}, pcm(3)},
      {{.encoding = 3, .bits = 32, .extensible = true}, little_endian(0xbf800000'3f000000, 8)},
      {{.encoding = 3, .bits = 64},
       little_endian(std::bit_cast<uint64_t>(0.5), 8) + little_endian(std::bit_cast<uint64_t>(-1.0), 8)},
      {{.channels = 2, .bits = 8}, bytes_of({224, 160, 0, 0})},
  };
  for (const auto& [header, data] : cases)
    EXPECT_THAT(heard(wav_file(header, data)).samples, ElementsAre(0.5, -1)) << header.bits;
}

TEST(WavFile, ReadsToTheEndWhenAPipeLeftTheSizeOpen) {
  std::string file = wav_file({0.5, 0.25});
  EXPECT_THAT(heard(file.replace(file.size() - 8, 4, "\xff\xff\xff\xff")).samples, ElementsAre(0.5, 0.25));
}

TEST(WavFile, RefusesWhatItCannotRead) {
  const std::string good = wav_file({0.5, 0.25});
  const std::pair<std::string, std::string> cases[] = {{good.substr(0, good.size() - 2), "truncated"},
                                                       {good.substr(0, 30), "truncated"},
                                                       {wav_file({.encoding = 7, .bits = 8}, "ab"), "compressed"},
                                                       {wav_file({.channels = 0}, "ab"), "0 channels"},
                                                       {wav_file({.sample_rate = 0}, "ab"), "0 Hz"},
                                                       {wav_file(WavHeader(), ""), "no sound"}};
  for (const auto& row : cases) EXPECT_THAT(error_of([&] { heard(row.first); }), HasSubstr(row.second));
}

Audio tone(double frequency, int rate) {
  Audio audio{rate};
  for (int i = 0; i < rate / 20; ++i)
    audio.samples.push_back(static_cast<float>(std::sin(2 * std::numbers::pi * frequency * i / rate)));
  return audio;
}

TEST(Resample, KeepsWhatTheNewRateCarriesAndRemovesTheRest) {
  for (const int rate : {8000, 44100, 48000}) {
    const Audio result = resample(tone(1000, rate), 16000);
    const Audio expected = tone(1000, 16000);
    ASSERT_EQ(result.samples.size(), 800);
    for (int i = 100; i < 700; ++i) ASSERT_NEAR(result.samples[i], expected.samples[i], 1e-3) << rate;
  }
  const Audio too_high = resample(tone(10000, 44100), 16000);
  for (int i = 100; i < 700; ++i) ASSERT_NEAR(too_high.samples[i], 0, 1e-3);
}

TEST(Resample, RefusesRatesThatAreFarApart) {
  EXPECT_THAT(error_of([] { resample(tone(1, 8'000'000), 100); }), HasSubstr("8000000 Hz to 100 Hz"));
}

std::string npy_file(const std::string& header, const std::string& data, int version = 1) {
  return "\x93NUMPY" + little_endian(version, 2) + little_endian(header.size(), version == 1 ? 2 : 4) + header + data;
}

TEST(NpyFile, ReadsFortranOrderAndBigEndian) {
  std::string data;
  for (const double value : {1, 4, 2, 5, 3, 6}) data += big_endian(std::bit_cast<uint64_t>(value), 8);
  const Tensor tensor = decode_npy(npy_file("{'descr': '>f8', 'fortran_order': True, 'shape': (2L, 1, 3), }", data, 2));
  EXPECT_EQ(tensor.type(), (TensorType{DataType::Float64, {2, 1, 3}}));
  EXPECT_THAT(values_of(tensor), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(NpyFile, WritesWhatItReads) {
  for (const Tensor& tensor : {floats({}, {1.5}), floats({0, 2}, {}), make_tensor({DataType::Int8, {2}}, {-1, 2})}) {
    const std::string file = encode_npy(tensor);
    EXPECT_EQ((file.size() - tensor.byte_size()) % 64, 0);
    EXPECT_EQ(max_difference(decode_npy(file), tensor), 0);
  }
  EXPECT_THAT(encode_npy(floats({1}, {0})), HasSubstr("{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }"));
}

TEST(NpyFile, RefusesWhatItCannotRead) {
  const std::pair<std::string, std::string> cases[] = {
      {"{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", "'|O'"},
      {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,)}", "records"},
      {"{'descr': '<f4', 'fortran_order': False, 'shape': (1000000000,)}", "truncated"},
      {"{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", "negative"},
      {"{'descr': '<f4', 'fortran_order': False, 'shape': (1,", "damaged shape"},
      {"{'descr': '<f4', 'shape': (1,)}", "no 'fortran_order'"}};
  for (const auto& row : cases)
    EXPECT_THAT(error_of([&] { decode_npy(npy_file(row.first, "1234")); }), HasSubstr(row.second));
}

TEST(WavFile, GivesTheStartOfALongSoundAsIfAllWereResampled) {
  std::vector<double> samples;
  for (const float sample : tone(1000, 44100).samples) samples.push_back(sample / 2);
  const std::string file = wav_file(samples, 44100);
  for (const int rate : {0, 8000, 44100, 96000}) {
    Notes notes;
    std::vector<float> whole = decode_sound(file, notes, rate).samples;
    const std::string note = fmt::format("only the first 100 of {} samples", whole.size());
    whole.resize(100);
    EXPECT_EQ(decode_sound(file, notes, rate, 100).samples, whole) << rate;
    EXPECT_THAT(notes, Contains(HasSubstr(note)));
  }
}

TEST(WavFile, ResamplesOnlyWhatIsUsed) {
  const std::string hours = wav_file(std::vector<double>(100'000, 0.5), 1);
  Notes notes;
  EXPECT_THAT(error_of([&] { decode_sound(hours, notes, 16000); }), HasSubstr("too many samples"));
  EXPECT_EQ(decode_sound(hours, notes, 16000, 16000).samples.size(), 16000);
}

Labels fitted(const std::string& content, int64_t classes) {
  Notes notes;
  return LabelFile("labels.txt", content).fit(classes, notes).value_or(Labels());
}

std::string utf16(std::u16string_view text, bool big) {
  std::string bytes;
  for (const char16_t unit : text) bytes += big ? big_endian(unit, 2) : little_endian(unit, 2);
  return bytes;
}

TEST(LabelFile, GivesTheSameLabelsHoweverItWasSaved) {
  const std::string files[] = {"cat\ncafé, au lait\ndog",
                               "\ufeffcat\r\ncafé, au lait\r\ndog\r\n",
                               "cat\rcafé, au lait\rdog\r",
                               "\n cat \n\ncafé, au lait\t\n\ndog\n\n\n",
                               "0 cat\n1 café, au lait\n2 dog",
                               "1. cat\n2. café, au lait\n3. dog",
                               "0;cat;\n;;\n1;café, au lait;\n2;dog;",
                               "2:dog\n0:cat\n1:café, au lait",
                               "index,name\n0,cat\n1,\"café, au lait\"\n2,dog",
                               "{0: 'cat',\n 1: 'café, au lait',\n 2: 'dog'}",
                               "[\n \"cat\",\n \"café, au lait\",\n \"dog\"\n]",
                               "__background__\ncat\ncafé, au lait\ndog"};
  for (const std::string& file : files)
    EXPECT_THAT(fitted(file, 3), ElementsAre("cat", "café, au lait", "dog")) << file;
  EXPECT_THAT(fitted("\ufeff猫\n🐕", 2), ElementsAre("猫", "🐕"));
}

TEST(LabelFile, NamesTheEncodingToSaveIn) {
  for (const std::string& file :
       {std::string("cat\ncaf\xe9"), utf16(u"\ufeffcat\ndog", false), utf16(u"cat\ndog", true)}) {
    EXPECT_THAT(error_of([&] { fitted(file, 2); }), HasSubstr("save it with the encoding UTF-8"));
  }
}

TEST(LabelFile, ReadsJsonAndTables) {
  const std::string files[] = {
      R"(["cat", "caf\u00e9, au lait", "dog"])",
      R"({"2": "dog", "0": "cat", "1": "café, au lait"})",
      R"({"model_type": "vit", "labels": 3, "id2label": {"0": "cat", "1": "café, au lait", "2": "dog"}})",
      R"({"dog": 2, "cat": 0, "café, au lait": 1})",
      R"({"0": ["n01440764", "cat"], "1": ["n01443537", "café, au lait"], "2": ["n01484850", "dog"]})",
      R"({"categories": [{"id": 3, "name": "dog"}, {"id": 1, "name": "cat"}, {"id": 2, "name": "café, au lait"}]})",
      "['cat', 'café, au lait', 'dog']",
      "{0: 'cat', 1: 'café, au lait', 2: 'dog'}",
      "cat,\"café, au lait\",dog\n",
      "label\ncat\ncafé, au lait\ndog",
      "index,mid,display_name\n0,/m/09x0r,cat\n1,/m/0ytgt,\"café, au lait\"\n2,/m/01h8n0,dog\n",
      "My classes\r\n\r\nName;Count;Class ID\r\ndog;7;2\r\ncat;9;0\r\ncafé, au lait;8;1\r\n;;\r\n",
      "name\tr\tg\tb\ncat\t2\t0\t0\ncafé, au lait\t1\t0\t0\ndog\t0\t0\t9",
      ",label,group\n0,cat,pet\n1,\"café, au lait\",drink\n2,dog,pet",
      "id,name\n0,cat\n1,café, au lait\n2,dog",
      "Nr;Kennung;Tier\n0;a1;cat\n1;a2;café, au lait\n2;a3;dog",
      "0,/m/09x0r,cat\n1,/m/0ytgt,\"café, au lait\"\n2,/m/01h8n0,dog\n",
      "sep=;\n0;/m/09x0r;cat\n1;/m/0ytgt;café, au lait\n2;/m/01h8n0;dog\n",
      "0,cat,pet,#ff0000\n1,\"café, au lait\",drink,#00ff00\n2,dog,pet,#0000ff",
      "dog,2\ncat,0\n\"café, au lait\",1"};
  for (const std::string& file : files)
    EXPECT_THAT(fitted(file, 3), ElementsAre("cat", "café, au lait", "dog")) << file;
  EXPECT_THAT(fitted("cat, Felis\ndog, Canis", 2), ElementsAre("cat, Felis", "dog, Canis"));
  EXPECT_THAT(fitted("0,cat, Felis\n1,dog, Canis", 2), ElementsAre("cat, Felis", "dog, Canis"));
  EXPECT_THAT(fitted("index,label\n0,5\n1,10", 2), ElementsAre("5", "10"));
  EXPECT_TRUE(fitted("index,name\n0,cat\n1,dog", 3).empty()) << "a heading is no label";
}

TEST(LabelFile, RefusesWhatItCouldMisread) {
  const std::pair<std::string, std::string> cases[] = {
      {"0,cat,Katze\n1,dog,Hund", "which of its 3 columns"},
      {"index,name\n0,cat\n0,dog", "class 0 is named twice"},
      {"index,name\n1,dog\n,emu\n0,cat", "line 3 has no class index"},
      {"index,name,group\n0,cat,pet\n1,café, au lait,drink", "line 3 has 4 cells"},
      {R"({"model_type": "vit", "layers": 2})", "no id2label"},
      {R"({"0": "cat", "99999999999": "dog"})", "not a class index"},
      {R"(["cat", "caf\u00e9",])", "not JSON"},
      {"[]", "no labels"}};
  for (const auto& row : cases) EXPECT_THAT(error_of([&] { fitted(row.first, 2); }), HasSubstr(row.second));
}

TEST(LabelFile, LetsTheCountDecideWhatIsAmbiguous) {
  EXPECT_THAT(fitted("cat\n\ndog", 3), ElementsAre("cat", "", "dog"));
  EXPECT_THAT(fitted("0 cat\n2 dog", 3), ElementsAre("cat", "", "dog"));
  EXPECT_THAT(fitted("1 cat\n2 dog", 3), ElementsAre("", "cat", "dog"));
  EXPECT_THAT(fitted("1 euro\n2 euro", 2), ElementsAre("1 euro", "2 euro"));
  EXPECT_THAT(fitted("0.5 l\n1.0 litre", 2), ElementsAre("0.5 l", "1.0 litre"));
  EXPECT_THAT(fitted("0\n1\n2", 3), ElementsAre("0", "1", "2"));
  EXPECT_THAT(fitted("none\n1 finger\n2 fingers", 3), ElementsAre("none", "1 finger", "2 fingers"));
}

TEST(LabelFile, ShiftsByOneOnlyKnowingly) {
  std::string imagenet = "tench\n";
  for (int i = 1; i < 1000; ++i) imagenet += "thing\n";
  Notes notes;
  EXPECT_EQ(LabelFile("f", imagenet).fit(1001, notes)->at(1), "tench");
  EXPECT_THAT(notes, Contains(HasSubstr("'background' put first")));
  EXPECT_EQ(LabelFile("f", "background\n" + imagenet).fit(1000, notes)->at(0), "tench");
  EXPECT_THAT(notes, Contains(HasSubstr("'background', left out")));
  EXPECT_TRUE(fitted(imagenet + "extra", 1000).empty());
  EXPECT_TRUE(fitted("cat\ndog", 3).empty());
  EXPECT_TRUE(fitted("", 2).empty());
}

TEST(Zip, ReadsStoredAndDeflatedMembersAndChecksThem) {
  const std::string content = "cat\ncat\ncat\ndog\n";
  EXPECT_EQ(ZipArchive(with_zip("model", "a.txt", content)).read("a.txt"), content);
  const std::string file =
      with_zip("model", "a.txt", content, bytes_of({75, 78, 44, 225, 74, 134, 226, 148, 252, 116, 46, 0}));
  EXPECT_EQ(ZipArchive(file).read("a.txt"), content);
  EXPECT_THAT(error_of([&] { ZipArchive(file).read("b.txt"); }), HasSubstr("not among"));
  for (size_t i = 0; i < file.size(); ++i) {
    std::string damaged = file;
    damaged[i] ^= 0x55;
    error_of([&] { EXPECT_EQ(ZipArchive(damaged).read("a.txt"), content) << i; });
  }
}

TEST(Zip, MovesItsMembersBehindAFileOfAnotherLength) {
  const std::string content = "cat\ncat\ncat\ndog\n";
  const std::string deflated = bytes_of({75, 78, 44, 225, 74, 134, 226, 148, 252, 116, 46, 0});
  for (const std::string& file : {with_zip("model", "a.txt", content), with_zip("model", "a.txt", content, deflated)}) {
    for (const std::string model : {"m", "a longer model"}) {
      const std::string moved = model + ZipArchive(file).moved_to(model.size());
      EXPECT_EQ(ZipArchive(moved).read("a.txt"), content);
      EXPECT_THAT(moved, HasSubstr(little_endian(model.size(), 4) + "a.txtPK\5\6")) << "the member's offset";
    }
  }
}

class Metadata : public ::testing::Test {
 protected:
  ModelMetadata read(const std::string& buffer, const std::string& file) {
    const SourceModel model{.graphs = {{.inputs = {4}, .outputs = {7}}},
                            .metadata = {{"TFLITE_METADATA", to_bytes(buffer)}}};
    return read_metadata(model, 0, to_bytes(file));
  }

  const std::string buffer_ = metadata_buffer({{.normalization = Normalization{{1, 2, 3}, {4}}, .sample_rate = 8000}},
                                              {{.name = "score", .labels_name = "labels.txt"}});
  const std::string file_ = with_zip("model", "labels.txt", "cat\ndog");
};

TEST_F(Metadata, DescribesEachTensor) {
  const ModelMetadata metadata = read(buffer_, file_);
  EXPECT_THAT(metadata.facts, ElementsAre(std::pair("name", "Sample")));
  EXPECT_THAT(metadata.of(4).normalization->mean, ElementsAre(1, 2, 3));
  EXPECT_EQ(metadata.of(4).sample_rate, 8000);
  EXPECT_EQ(metadata.of(7).labels, "cat\ndog");
  EXPECT_TRUE(metadata.faults.empty());
}

TEST_F(Metadata, ReportsDamageAndKeepsTheRest) {
  const ModelMetadata without_zip = read(buffer_, "model");
  EXPECT_THAT(without_zip.faults, ElementsAre(HasSubstr("'labels.txt'")));
  EXPECT_TRUE(without_zip.of(4).normalization);
  EXPECT_THAT(read(buffer_.substr(0, 40), file_).faults, ElementsAre(HasSubstr("ignored")));
  for (size_t i = 0; i < buffer_.size(); ++i) {
    std::string damaged = buffer_;
    damaged[i] = '\xf0';
    EXPECT_NO_THROW(read(damaged, file_));
  }
}

}  // namespace
}  // namespace edgewise::testing
