#include "media/file_kind.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/file.h"
#include "base/text.h"
#include "formats/reader.h"
#include "media/text_encoding.h"

namespace edgewise {
namespace {

using namespace std::string_view_literals;

/// In a pattern, '?' stands for any byte.
bool matches(std::string_view content, std::string_view pattern) {
  const auto same = [](char wanted, char found) { return wanted == '?' || wanted == found; };
  return std::ranges::equal(pattern, content.substr(0, pattern.size()), same);
}

struct ReadableFormat {
  std::string_view pattern;
  FileKind kind;
  std::string_view name;
};

constexpr ReadableFormat kMp3{"ID3", FileKind::Sound, "an MP3 file"};
constexpr ReadableFormat kReadable[] = {
    {"\x89PNG\r\n\x1a\n", FileKind::Image, "a PNG image"},
    {"\xff\xd8\xff", FileKind::Image, "a JPEG image"},
    {"BM?????????????\0\0\0"sv, FileKind::Image, "a BMP image"},  // Two letters alone would match raw data too often.
    {"RIFF????WEBP", FileKind::Image, "a WebP image"},
    {"RIFF????WAVE", FileKind::Sound, "a WAV file"},
    {"fLaC", FileKind::Sound, "a FLAC file"},
    {"OggS", FileKind::Sound, "an Ogg file"},
    kMp3,
    {"\x93NUMPY", FileKind::Npy, "a .npy array"},
};

/// The length of the MPEG Layer III frame that starts the content, or 0 if none does.
size_t mp3_frame_length(std::string_view content) {
  constexpr int kKilobits[2][16] = {{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0},
                                    {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0}};
  constexpr int kRates[4][4] = {{11025, 12000, 8000, 0}, {}, {22050, 24000, 16000, 0}, {44100, 48000, 32000, 0}};
  const auto byte = [&](size_t index) { return static_cast<uint8_t>(content[index]); };
  if (content.size() < 4 || byte(0) != 0xff || (byte(1) & 0xe6) != 0xe2) return 0;
  const int version = byte(1) >> 3 & 3;
  const bool is_mpeg_1 = version == 3;
  const int bits = 1000 * kKilobits[is_mpeg_1 ? 1 : 0][byte(2) >> 4];
  const int rate = kRates[version][byte(2) >> 2 & 3];
  return bits > 0 && rate > 0 ? (is_mpeg_1 ? 144 : 72) * bits / rate + (byte(2) >> 1 & 1) : 0;
}

const ReadableFormat* readable_format(std::string_view content) {
  for (const ReadableFormat& format : kReadable) {
    if (matches(content, format.pattern)) return &format;
  }
  // An MP3 file without tags has no signature. Raw data could start like a frame, but hardly go on with another.
  const size_t second = mp3_frame_length(content);
  return second > 0 && second < content.size() && mp3_frame_length(content.substr(second)) > 0 ? &kMp3 : nullptr;
}

constexpr std::pair<std::string_view, std::string_view> kUnreadable[] = {
    {"GIF8?a", "a GIF image"},
    {"II*\0"sv, "a TIFF image"},
    {"MM\0*"sv, "a TIFF image"},
    {"????ftyp", "a HEIC, AVIF or MP4 file"},
    {"RF64????WAVE", "an RF64 sound file"},
    {"RIFX????WAVE", "a big-endian WAV file"},
    {"FORM????AIF", "an AIFF file"},
    {"PK\3\4", "a zip or .npz archive"},
    {"%PDF", "a PDF document"},
    {"<!DOCTYPE html", "a web page"},
    {"<!doctype html", "a web page"},
    {"version https://git-lfs", "a Git LFS pointer"},
    {"????TFL3", "a TFLite model"},
    {"\177ELF", "a program or a library"},
    {"\x1f\x8b\x08", "a gzip archive"},
    {"\x89HDF", "an HDF5 file"},
    {"GGUF", "a GGUF model"},
    {"??\0\0\0\0\0\0{\""sv, "a safetensors file"},
    {"SQLite format", "a database"},
};

constexpr std::pair<std::string_view, DataType> kTypeExtensions[] = {
    {"float16", DataType::Float16}, {"f16", DataType::Float16},     {"float32", DataType::Float32},
    {"f32", DataType::Float32},     {"float64", DataType::Float64}, {"f64", DataType::Float64},
    {"int8", DataType::Int8},       {"i8", DataType::Int8},         {"uint8", DataType::UInt8},
    {"u8", DataType::UInt8},        {"int16", DataType::Int16},     {"i16", DataType::Int16},
    {"uint16", DataType::UInt16},   {"u16", DataType::UInt16},      {"int32", DataType::Int32},
    {"i32", DataType::Int32},       {"int64", DataType::Int64},     {"i64", DataType::Int64}};

constexpr size_t kFileStartBytes = 4096;

std::string extension_of(std::string_view path) {
  const size_t dot = path.find_last_of("./");
  return dot != std::string_view::npos && path[dot] == '.' ? lower_case(path.substr(dot + 1)) : "";
}

}  // namespace

FileKind kind_of(std::string_view content) {
  const ReadableFormat* format = readable_format(content);
  return format != nullptr ? format->kind : FileKind::Other;
}

std::string_view unreadable_format(std::string_view content) {
  for (const auto& [pattern, name] : kUnreadable) {
    if (matches(content, pattern)) return name;
  }
  return "";
}

std::string_view format_of(std::string_view content) {
  if (const ReadableFormat* format = readable_format(content)) return format->name;
  if (const std::string_view name = unreadable_format(content); !name.empty()) return name;
  const std::string_view start = content.substr(0, kFileStartBytes);
  return onnx::recognises(Bytes::copy_of(start.data(), start.size())) ? "an ONNX model" : "";
}

bool looks_like_text(std::string_view content) {
  const std::string_view text = content.substr(0, kFileStartBytes);
  const auto is_control = [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' '); };
  const auto is_ascii = [](unsigned char byte) { return byte < 0x80; };
  return std::ranges::none_of(text, is_control) &&
         (2 * std::ranges::count_if(text, is_ascii) > std::ssize(text) || is_utf8(text));
}

bool has_raw_extension(std::string_view path) {
  return extension_of(path) == "raw" || extension_of(path) == "bin" || type_in_extension(path);
}

std::optional<DataType> type_in_extension(std::string_view path) {
  const std::string wanted = extension_of(path);
  for (const auto& [extension, type] : kTypeExtensions) {
    if (extension == wanted) return type;
  }
  return std::nullopt;
}

std::string read_file_start(const std::string& path) { return read_up_to(path, kFileStartBytes); }

}  // namespace edgewise
