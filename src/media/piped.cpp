#include "media/piped.h"

#include <algorithm>
#include <cctype>

#include "media/audio.h"
#include "media/byte_reader.h"

namespace edgewise {
namespace {

constexpr std::string_view kWhatAPipeTakes =
    "it takes PPM pictures (ffmpeg -f image2pipe -c:v ppm), bare RGB frames with --frames WIDTHxHEIGHT, or WAV";

}  // namespace

PipedMedia::PipedMedia(std::FILE* stream, std::optional<FrameSize> raw_frames)
    : stream_(stream), raw_frames_(raw_frames) {
  const int first = std::ungetc(std::getc(stream), stream);
  require_input(first != EOF, "it is empty");
  if (raw_frames || first == 'P') return;
  require_input(first == 'R', "{}", kWhatAPipeTakes);
  read_wav_header();
}

std::string PipedMedia::take(size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(std::fread(bytes.data(), 1, size, stream_));
  return bytes;
}

void PipedMedia::read_wav_header() {
  constexpr uint32_t kLongestChunk = 1 << 24;
  constexpr uint32_t kUnknownSize = 0x7fff0000;
  std::string header = take(12);
  require_input(header.starts_with("RIFF") && header.ends_with("WAVE"), "{}", kWhatAPipeTakes);
  for (;;) {
    const std::string start = take(8);
    require_input(start.size() == 8, "the WAV header is truncated");
    const uint32_t size = ByteReader(start).skip(4).u32();
    if (start.starts_with("data")) {
      require_input(frame_bytes_ > 0, "the WAV header does not say how the samples are stored");
      if (size > 0 && size < kUnknownSize) bytes_left_ = size;
      wav_header_ = header + "data" + std::string(4, '\0');
      return;
    }
    require_input(size <= kLongestChunk, "the WAV header is damaged");
    const std::string chunk = take(size + size % 2);
    if (!start.starts_with("fmt ")) continue;
    sample_rate_ = static_cast<int>(ByteReader(chunk).skip(4).u32());
    frame_bytes_ = ByteReader(chunk).skip(12).u16();
    header += start + chunk;
  }
}

std::vector<float> PipedMedia::next_samples(int64_t count) {
  const std::string bytes = take(std::min<uint64_t>(count * frame_bytes_, bytes_left_));
  bytes_left_ -= bytes.size();
  Notes unused;
  return bytes.size() < frame_bytes_ ? std::vector<float>() : decode_sound(wav_header_ + bytes, unused).samples;
}

/// Reads the blank after it too.
int PipedMedia::header_number() {
  constexpr int kLargest = 1'000'000;
  int letter = std::getc(stream_);
  for (bool in_comment = false; letter != EOF && (in_comment || letter == '#' || std::isspace(letter) != 0);
       letter = std::getc(stream_)) {
    in_comment = letter == '#' || (in_comment && letter != '\n');
  }
  int number = 0;
  for (; std::isdigit(letter) != 0 && number < kLargest; letter = std::getc(stream_))
    number = 10 * number + letter - '0';
  require_input(number > 0 && std::isspace(letter) != 0, "a PPM header is truncated or damaged");
  return number;
}

std::optional<Image> PipedMedia::next_frame() {
  if (std::ungetc(std::getc(stream_), stream_) == EOF) return std::nullopt;
  Image frame;
  if (raw_frames_) {
    frame = Image(raw_frames_->width, raw_frames_->height, 3);
  } else {
    const std::string mark = take(2);
    require_input(mark == "P6" || mark == "P5", "{}", kWhatAPipeTakes);
    const int width = header_number();
    const int height = header_number();
    require_input(header_number() == 255, "its pictures must have 8 bits (ffmpeg -pix_fmt rgb24)");
    frame = Image(width, height, mark == "P6" ? 3 : 1);
  }
  const size_t read = std::fread(frame.pixels.data(), 1, frame.pixels.size(), stream_);
  require_input(read == frame.pixels.size(), "it ends {} bytes into a frame of {}x{}", read, frame.width, frame.height);
  return frame;
}

}  // namespace edgewise
