// Sound in memory, and in files.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "media/notes.h"

namespace edgewise {

inline constexpr int kHighestSampleRate = 10'000'000;

/// One channel, with full scale from -1 to 1.
struct Audio {
  int sample_rate = 0;
  std::vector<float> samples;
};

/// Takes FLAC, MP3, Ogg, and WAV of 8 to 32-bit PCM or floats, in the plain or the extensible header. Channels are
/// averaged. Resamples to `sample_rate`, unless that is 0. Of a long sound it reads only what the first `most_samples`
/// need.
Audio decode_sound(std::string_view file, Notes& notes, int sample_rate = 0, int64_t most_samples = INT64_MAX);

/// Band-limited, so that what the new rate cannot carry is removed rather than folded down.
Audio resample(const Audio& audio, int sample_rate);

/// With a mean of 0 and a variance of 1, as wav2vec 2.0 and its relatives take it.
Audio standardized(Audio audio);

}  // namespace edgewise
