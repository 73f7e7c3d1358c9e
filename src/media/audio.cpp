#include "media/audio.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <optional>

#include "media/byte_reader.h"

namespace edgewise {
namespace {

constexpr double kMostSamples = 1 << 29;  // Nine hours at 16 kHz.

struct WavFormat {
  bool is_float = false;
  uint32_t channels = 0;
  uint32_t sample_rate = 0;
  uint32_t sample_bytes = 0;
};

WavFormat read_format(ByteReader chunk) {
  constexpr uint32_t kPcm = 1;
  constexpr uint32_t kFloat = 3;
  constexpr uint32_t kExtensible = 0xfffe;
  uint32_t encoding = chunk.u16();
  WavFormat format{.channels = chunk.u16(), .sample_rate = chunk.u32()};
  const uint32_t frame_bytes = chunk.skip(4).u16();
  const uint32_t bits = chunk.u16();
  if (encoding == kExtensible) encoding = chunk.skip(8).u16();
  require_input(encoding == kPcm || encoding == kFloat, "the sound is compressed (WAV format {}); save it as PCM",
                encoding);
  format.is_float = encoding == kFloat;
  format.sample_bytes = (bits + 7) / 8;
  require_input(format.is_float ? bits == 32 || bits == 64 : bits >= 8 && bits <= 32,
                "{}-bit samples are not supported", bits);
  require_input(format.channels > 0 && frame_bytes == format.channels * format.sample_bytes,
                "the WAV header is damaged: {} channels of {} bits in {} bytes", format.channels, bits, frame_bytes);
  require_input(format.sample_rate > 0 && format.sample_rate <= kHighestSampleRate,
                "the WAV header is damaged: its sample rate is {} Hz", format.sample_rate);
  return format;
}

double read_sample(ByteReader& data, const WavFormat& format) {
  if (format.is_float && format.sample_bytes == 4) return std::bit_cast<float>(data.u32());
  if (format.is_float) return std::bit_cast<double>(data.number(8));
  if (format.sample_bytes == 1) return static_cast<double>(data.number(1)) / 128 - 1;  // Only 8-bit PCM is unsigned.
  return static_cast<int32_t>(data.number(format.sample_bytes) << (32 - 8 * format.sample_bytes)) * 0x1p-31;
}

Audio read_samples(ByteReader data, const WavFormat& format) {
  Audio audio{static_cast<int>(format.sample_rate)};
  audio.samples.resize(data.rest().size() / format.sample_bytes / format.channels);
  require_input(!audio.samples.empty(), "the WAV file holds no sound");
  for (float& sample : audio.samples) {
    double sum = 0;
    for (uint32_t channel = 0; channel < format.channels; ++channel) sum += read_sample(data, format);
    sample = static_cast<float>(sum / format.channels);
  }
  return audio;
}

/// A sinc under a Blackman window, tabulated.
class LowPass {
 public:
  static constexpr int kZeroCrossings = 24;

  LowPass() : table_(kZeroCrossings * kSteps + 2) {
    table_[0] = 1;
    for (int i = 1; i < kZeroCrossings * kSteps; ++i) {
      const double x = std::numbers::pi * i / kSteps;
      const double window = 0.42 + 0.5 * std::cos(x / kZeroCrossings) + 0.08 * std::cos(2 * x / kZeroCrossings);
      table_[i] = window * std::sin(x) / x;
    }
  }

  double operator()(double distance) const {
    const double position = std::min<double>(std::abs(distance), kZeroCrossings) * kSteps;
    const auto below = static_cast<size_t>(position);
    return table_[below] + (table_[below + 1] - table_[below]) * (position - static_cast<double>(below));
  }

 private:
  static constexpr int kSteps = 256;
  std::vector<double> table_;
};

}  // namespace

Audio decode_wav(std::string_view file, Notes& notes) {
  constexpr uint32_t kUnknownSize = 0x7fff0000;  // A program that writes to a pipe leaves 0, or this much and more.
  ByteReader reader(file);
  std::optional<WavFormat> format;
  for (reader.skip(12);;) {
    const std::string_view id = reader.take(4);
    const uint32_t size = reader.u32();
    if (id == "data") {
      require_input(format.has_value(), "the WAV file does not say how its samples are stored");
      const bool to_the_end = size == 0 || (size >= kUnknownSize && size > reader.rest().size());
      Audio audio = read_samples(ByteReader(to_the_end ? reader.rest() : reader.take(size)), *format);
      notes.push_back(fmt::format("{:.2f} s at {} Hz", static_cast<double>(audio.samples.size()) / audio.sample_rate,
                                  audio.sample_rate));
      if (format->channels > 1) notes.push_back(fmt::format("{} channels averaged", format->channels));
      return audio;
    }
    const std::string_view chunk = reader.take(uint64_t{size} + size % 2);
    if (id == "fmt ") format = read_format(ByteReader(chunk));
  }
}

Audio resample(const Audio& audio, int sample_rate) {
  constexpr double kPassband = 0.95;  // Leaves the filter room to fall before half the lower rate.
  const double step = static_cast<double>(audio.sample_rate) / sample_rate;
  const double count = std::max(1.0, std::round(static_cast<double>(audio.samples.size()) / step));
  require_input(count <= kMostSamples, "at {} Hz the sound would have too many samples", sample_rate);
  const double cutoff = kPassband * std::min(1.0, 1 / step);
  const double radius = LowPass::kZeroCrossings / cutoff;
  const LowPass filter;

  Audio result{sample_rate, std::vector<float>(static_cast<size_t>(count))};
  for (size_t i = 0; i < result.samples.size(); ++i) {
    const double centre = static_cast<double>(i) * step;
    const size_t end = std::min(audio.samples.size(), static_cast<size_t>(centre + radius) + 1);
    double sum = 0;
    for (auto j = static_cast<size_t>(std::max(0.0, centre - radius)); j < end; ++j) {
      sum += audio.samples[j] * filter((static_cast<double>(j) - centre) * cutoff);
    }
    result.samples[i] = static_cast<float>(sum * cutoff);
  }
  return result;
}

}  // namespace edgewise
