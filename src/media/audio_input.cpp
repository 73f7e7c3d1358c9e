#include "media/audio_input.h"

#include <algorithm>
#include <cmath>

#include "graph/types.h"
#include "media/values.h"

namespace edgewise {
namespace {

bool takes_pcm(const TensorType& type) { return type.element == DataType::Int16 && !is_quantized(type); }

/// Many sound models take a spectrogram. Samples would fit its tensor just as well, and give nonsense.
void require_waveform(const TensorInfo& input) {
  constexpr double kLoudest = 8;  // A quantised waveform was calibrated on values within about -1 to 1.
  const TensorType& type = input.type;
  bool is_waveform = is_float(type.element) || takes_pcm(type);
  if (is_quantized(type)) {
    const auto [lowest, highest] = real_range(type);
    is_waveform = lowest < 0 && highest > 0 && std::max(-lowest, highest) <= kLoudest;
  }
  const auto long_axes = std::ranges::count_if(type.shape, [](int64_t size) { return size > 1; });
  require_input(is_waveform && long_axes <= 1,
                "the input, {}, does not take one channel of sound; if it takes features, give those as .npy", type);
}

/// 0 if it is free.
int64_t fixed_length(const TensorInfo& input) {
  const Shape& shape = input.type.shape;
  const int64_t longest = shape.empty() ? 1 : std::ranges::max(shape);
  return longest > 1 || (input.has_shape && std::ranges::count(shape, -1) == 0) ? longest : 0;
}

TensorType type_holding(const TensorInfo& input, int64_t length) {
  const std::optional<Shape> shape = shape_holding(input, length);
  require_input(shape.has_value(), "{} samples do not make {}", length, input.type);
  const TensorType type = ElementType(input.type).with_shape(*shape);
  validate(type);
  return type;
}

/// The samples from `first` on, with silence before and after the sound.
Tensor excerpt(const Audio& audio, int64_t first, const TensorType& type) {
  Tensor tensor(type);
  const double step = takes_pcm(type) ? 0x1p-15 : type.quantization.scale();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const bool inside = first + i >= 0 && first + i < std::ssize(audio.samples);
    store_number(tensor, i, (inside ? audio.samples[first + i] : 0) / step + type.quantization.zero_point());
  }
  return tensor;
}

std::string sample_note(const TensorType& type) {
  if (takes_pcm(type)) return "as 16-bit samples";
  return is_quantized(type) ? fmt::format("scaled to -1..1; quantised to {}", type.element) : "scaled to -1..1";
}

}  // namespace

int64_t most_samples_for(const TensorInfo& input) { return fixed_length(input) > 0 ? fixed_length(input) : INT64_MAX; }

Tensor audio_to_tensor(const Audio& audio, const TensorInfo& input, Notes& notes) {
  require_waveform(input);
  const int64_t available = std::ssize(audio.samples);
  const int64_t length = fixed_length(input) > 0 ? fixed_length(input) : available;
  if (length > available) notes.push_back(fmt::format("{} samples of silence added", length - available));
  notes.push_back(sample_note(input.type));
  return excerpt(audio, 0, type_holding(input, length));
}

Windows::Windows(Audio audio, int64_t length, int64_t hop, const TensorInfo& input, Notes& notes)
    : audio_(std::move(audio)), hop_(hop), count_(std::max<int64_t>(1, std::ssize(audio_.samples) / hop)) {
  require_waveform(input);
  require_input(fixed_length(input) == 0 || fixed_length(input) == length,
                "the input takes {} samples, not --window {}", fixed_length(input), length);
  type_ = type_holding(input, length);
  notes.push_back(sample_note(type_));
  notes.push_back(fmt::format("{} windows of {} samples, {} apart", count_, length, hop));
  if (length > hop) notes.push_back(fmt::format("{} samples of silence in front", length - hop));
  const int64_t remainder = std::ssize(audio_.samples) - count_ * hop;
  if (remainder > 0)
    notes.push_back(fmt::format("the last {} of {} samples left out", remainder, audio_.samples.size()));
  if (remainder < 0) notes.push_back(fmt::format("{} samples of silence added", -remainder));
}

Tensor Windows::at(int64_t index) const { return excerpt(audio_, (index + 1) * hop_ - type_.size(), type_); }

}  // namespace edgewise
