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

constexpr std::pair<std::string_view, FileKind> kReadable[] = {
    {"\x89PNG\r\n\x1a\n", FileKind::Image},
    {"\xff\xd8\xff", FileKind::Image},
    {"BM?????????????\0\0\0"sv, FileKind::Image},  // Two letters alone would match raw data too often.
    {"RIFF????WAVE", FileKind::Wav},
    {"\x93NUMPY", FileKind::Npy},
};

constexpr std::pair<std::string_view, std::string_view> kUnreadable[] = {
    {"GIF8?a", "a GIF image"},
    {"RIFF????WEBP", "a WebP image"},
    {"II*\0"sv, "a TIFF image"},
    {"MM\0*"sv, "a TIFF image"},
    {"????ftyp", "a HEIC, AVIF or MP4 file"},
    {"ID3", "an MP3 file"},
    {"fLaC", "a FLAC file"},
    {"OggS", "an Ogg file"},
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
  for (const auto& [pattern, kind] : kReadable) {
    if (matches(content, pattern)) return kind;
  }
  return FileKind::Other;
}

std::string_view unreadable_format(std::string_view content) {
  for (const auto& [pattern, name] : kUnreadable) {
    if (matches(content, pattern)) return name;
  }
  return "";
}

std::string_view format_of(std::string_view content) {
  switch (kind_of(content)) {
    case FileKind::Image:
      return content[0] == 'B' ? "a BMP image" : content[1] == 'P' ? "a PNG image" : "a JPEG image";
    case FileKind::Wav:
      return "a WAV file";
    case FileKind::Npy:
      return "a .npy array";
    case FileKind::Other:
      break;
  }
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
