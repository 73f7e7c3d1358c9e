#pragma once

#include <string_view>
#include <vector>

namespace edgewise {

struct InterleavedSound {
  int channels = 0;
  int sample_rate = 0;
  std::vector<float> samples;
};

/// FLAC, MP3 or Ogg, through the system's libsndfile, which is loaded when it is first needed.
InterleavedSound decode_compressed_sound(std::string_view file);

}  // namespace edgewise
