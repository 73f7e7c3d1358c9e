// Sound as a model's input. In `input`, a dimension of -1 is free.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "edgewise/tensor.h"
#include "media/audio.h"

namespace edgewise {

/// How much of a sound `audio_to_tensor` uses.
int64_t most_samples_for(const TensorInfo& input);

/// An input of fixed length takes the start of the sound, or the sound and then silence; a free one takes it all.
Tensor audio_to_tensor(const Audio& audio, const TensorInfo& input, Notes& notes);

/// Cuts a sound up as a live stream would arrive. Each window ends with `hop` new samples, so the first starts with
/// `length - hop` of silence, and a remainder shorter than a hop is left out.
class Windows {
 public:
  /// Needs 0 < hop <= length.
  Windows(Audio audio, int64_t length, int64_t hop, const TensorInfo& input, Notes& notes);

  int64_t count() const { return count_; }
  Tensor at(int64_t index) const;
  /// When the window's new samples begin.
  double start_seconds(int64_t index) const { return static_cast<double>(index * hop_) / audio_.sample_rate; }

 private:
  Audio audio_;
  int64_t hop_;
  int64_t count_;
  TensorType type_;
};

}  // namespace edgewise
