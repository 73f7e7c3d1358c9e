#include "media/audio.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>

#include <speex/speex_resampler.h>

#include "media/byte_reader.h"
#include "media/compressed_sound.h"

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

Audio read_samples(ByteReader data, const WavFormat& format, size_t count) {
  Audio audio{static_cast<int>(format.sample_rate)};
  audio.samples.resize(count);
  for (float& sample : audio.samples) {
    double sum = 0;
    for (uint32_t channel = 0; channel < format.channels; ++channel) sum += read_sample(data, format);
    sample = static_cast<float>(sum / format.channels);
  }
  return audio;
}

/// How many samples a sound has at another rate.
double resampled_length(size_t samples, int from_rate, int to_rate) {
  return std::max(1.0, std::round(static_cast<double>(samples) * to_rate / from_rate));
}

Audio read_sound(std::string_view data, const WavFormat& format, int sample_rate, int64_t most_samples, Notes& notes) {
  const size_t stored = data.size() / format.sample_bytes / format.channels;
  require_input(stored > 0, "the file holds no sound");
  const auto own_rate = static_cast<int>(format.sample_rate);
  notes.push_back(fmt::format("{:.2f} s at {} Hz", static_cast<double>(stored) / own_rate, own_rate));
  if (format.channels > 1) notes.push_back(fmt::format("{} channels averaged", format.channels));

  constexpr double kFilterRadius = 128;  // At least that of the resampler, in samples at the lower rate.
  const int new_rate = sample_rate > 0 ? sample_rate : own_rate;
  const double step = static_cast<double>(own_rate) / new_rate;
  const double length = resampled_length(stored, own_rate, new_rate);
  const double kept = std::min(length, static_cast<double>(most_samples));
  const double needed = std::min(static_cast<double>(stored), kept * step + kFilterRadius * std::max(step, 1.0));
  Audio audio = read_samples(ByteReader(data), format, static_cast<size_t>(needed));
  if (new_rate != own_rate) {
    notes.push_back(fmt::format("resampled to {} Hz", sample_rate));
    audio = resample(audio, sample_rate);
  }
  if (kept < length) {
    notes.push_back(fmt::format("only the first {:.0f} of {:.0f} samples (--window takes them all)", kept, length));
    audio.samples.resize(most_samples);
  }
  return audio;
}

}  // namespace

Audio decode_sound(std::string_view file, Notes& notes, int sample_rate, int64_t most_samples) {
  constexpr uint32_t kUnknownSize = 0x7fff0000;  // A program that writes to a pipe leaves 0, or this much and more.
  if (!file.starts_with("RIFF")) {
    const InterleavedSound sound = decode_compressed_sound(file);
    const std::string_view bytes(reinterpret_cast<const char*>(sound.samples.data()),
                                 sound.samples.size() * sizeof(float));
    const WavFormat floats{true, static_cast<uint32_t>(sound.channels), static_cast<uint32_t>(sound.sample_rate),
                           sizeof(float)};
    return read_sound(bytes, floats, sample_rate, most_samples, notes);
  }
  ByteReader reader(file);
  std::optional<WavFormat> format;
  for (reader.skip(12);;) {
    const std::string_view id = reader.take(4);
    const uint32_t size = reader.u32();
    if (id == "data") {
      require_input(format.has_value(), "the WAV file does not say how its samples are stored");
      const bool to_the_end = size == 0 || (size >= kUnknownSize && size > reader.rest().size());
      return read_sound(to_the_end ? reader.rest() : reader.take(size), *format, sample_rate, most_samples, notes);
    }
    const std::string_view chunk = reader.take(uint64_t{size} + size % 2);
    if (id == "fmt ") format = read_format(ByteReader(chunk));
  }
}

Audio resample(const Audio& audio, int sample_rate) {
  constexpr int kQuality = 8;          // Of 10. It passes 96% of the band, and takes 100 dB off the rest.
  constexpr int kLargestRatio = 1024;  // The filter grows with it.
  constexpr float kFullScale = 32768;  // Speex's, even for floats.
  const double count = resampled_length(audio.samples.size(), audio.sample_rate, sample_rate);
  require_input(count <= kMostSamples && std::ssize(audio.samples) <= INT32_MAX,
                "at {} Hz the sound would have too many samples", sample_rate);
  const std::unique_ptr<SpeexResamplerState, decltype(&speex_resampler_destroy)> resampler(
      audio.sample_rate / sample_rate < kLargestRatio
          ? speex_resampler_init(1, audio.sample_rate, sample_rate, kQuality, nullptr)
          : nullptr,
      speex_resampler_destroy);
  require_input(resampler != nullptr, "cannot resample from {} Hz to {} Hz", audio.sample_rate, sample_rate);
  speex_resampler_skip_zeros(resampler.get());

  std::vector<float> input = audio.samples;
  for (float& sample : input) sample *= kFullScale;
  // Silence follows the sound, to push its end through the filter.
  input.resize(input.size() + speex_resampler_get_input_latency(resampler.get()) + kLargestRatio);
  Audio result{sample_rate, std::vector<float>(static_cast<size_t>(count))};
  auto read = static_cast<uint32_t>(input.size());
  auto written = static_cast<uint32_t>(result.samples.size());
  speex_resampler_process_float(resampler.get(), 0, input.data(), &read, result.samples.data(), &written);
  for (float& sample : result.samples) sample /= kFullScale;
  return result;
}

Audio standardized(Audio audio) {
  constexpr double kEpsilon = 1e-7;  // That of Wav2Vec2FeatureExtractor.
  const auto count = static_cast<double>(audio.samples.size());
  const double mean = std::accumulate(audio.samples.begin(), audio.samples.end(), 0.0) / count;
  double squares = 0;
  for (const float sample : audio.samples) squares += (sample - mean) * (sample - mean);
  const double deviation = std::sqrt(squares / count + kEpsilon);
  for (float& sample : audio.samples) sample = static_cast<float>((sample - mean) / deviation);
  return audio;
}

}  // namespace edgewise
