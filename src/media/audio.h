// Sound in memory, and in WAV files.
#pragma once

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

/// Takes 8, 16, 24 and 32-bit PCM and floats, in the plain or the extensible header. Channels are averaged.
Audio decode_wav(std::string_view file, Notes& notes);

/// Band-limited, so that what the new rate cannot carry is removed rather than folded down.
Audio resample(const Audio& audio, int sample_rate);

}  // namespace edgewise
