#include "media/file_kind.h"

#include <algorithm>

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
};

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

}  // namespace edgewise
