// Frames and samples that arrive through a pipe, from ffmpeg or arecord. Nothing is kept once it has been handed on.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "media/image.h"

namespace edgewise {

struct FrameSize {
  int width = 0;
  int height = 0;
};

/// The stream holds bare RGB frames of a given size; or else binary PPM or PGM pictures end to end; or one WAV sound.
class PipedMedia {
 public:
  /// Throws, saying what it takes, if the stream starts otherwise.
  PipedMedia(std::FILE* stream, std::optional<FrameSize> raw_frames);

  bool is_sound() const { return !wav_header_.empty(); }
  int sample_rate() const { return sample_rate_; }

  /// Nothing at the end. Throws if that comes within a frame.
  std::optional<Image> next_frame();
  /// As one channel. Fewer only at the end.
  std::vector<float> next_samples(int64_t count);

 private:
  std::string take(size_t size);
  int header_number();
  void read_wav_header();

  std::FILE* stream_;
  std::optional<FrameSize> raw_frames_;
  std::string wav_header_;  ///< With a length of 0, which stands for "to the end".
  int sample_rate_ = 0;
  size_t frame_bytes_ = 0;
  uint64_t bytes_left_ = UINT64_MAX;
};

}  // namespace edgewise
