#include "cli/common/feed.h"

#include <algorithm>

#include "base/file.h"
#include "cli/common/model_setup.h"
#include "graph/types.h"
#include "media/array_input.h"
#include "media/file_kind.h"
#include "media/npy.h"

namespace edgewise::cli {
namespace {

std::vector<FedInput> assign_sources(const Runner& runner, const InputOptions& options,
                                     const std::vector<size_t>& reserved) {
  std::vector<FedInput> inputs;
  for (const TensorInfo& info : runner.inputs()) inputs.push_back({info.name});
  for (const auto& [name, source] : options.named) {
    FedInput& input = inputs[runner.input_index(name)];
    if (input.source) throw UsageError(fmt::format("input '{}' is given twice", name));
    input.source = source;
  }
  auto source = options.by_position.begin();
  for (size_t i = 0; i < inputs.size() && source != options.by_position.end(); ++i) {
    if (!inputs[i].source && std::ranges::count(reserved, i) == 0) inputs[i].source = *source++;
  }
  if (source != options.by_position.end()) {
    throw UsageError(fmt::format("no input is left for '{}': the model has {}", *source, inputs.size()));
  }
  return inputs;
}

std::optional<int> rate_given_as_input(const std::vector<FedInput>& inputs) {
  for (const FedInput& input : inputs) {
    if (!input.source || !takes_sample_rate(input)) continue;
    const std::vector<double> numbers = parse_numbers(*input.source).value_or(std::vector<double>());
    if (numbers.size() == 1 && numbers[0] >= 1 && numbers[0] <= kHighestSampleRate) return static_cast<int>(numbers[0]);
  }
  return std::nullopt;
}

class Feeder {
 public:
  Feeder(const InputOptions& options, Feed& feed) : options_(options), feed_(feed) {}

  Tensor read(size_t index, const TensorInfo& wanted, const TensorMetadata& metadata) {
    FedInput& input = feed_.inputs[index];
    if (const auto numbers = parse_numbers(*input.source)) return numbers_to_tensor(*numbers, wanted, input.notes);
    const Bytes file = map_file(*input.source);
    try {
      switch (kind_of(file.text())) {
        case FileKind::Image:
          return read_image(file.text(), wanted, metadata, input.notes);
        case FileKind::Wav:
          return read_sound(index, decode_wav(file.text(), input.notes), wanted, metadata);
        case FileKind::Npy:
          return array_to_tensor(decode_npy(file.text()), wanted, input.notes);
        case FileKind::Other:
          break;
      }
      return raw_to_tensor(file.text(), wanted, input.notes);
    } catch (const Error& error) {
      throw with_context(error, *input.source);
    }
  }

  /// A flag that did nothing would let the user believe that it had.
  void require_flags_used() const {
    const ImageOptions& image = options_.image;
    if (!feed_.picture && (image.normalization || image.raw_pixels || image.bgr || image.fit != Fit::Stretch)) {
      throw UsageError(
          "--mean, --std, --raw-pixels, --bgr, --crop and --letterbox apply to images, and no input is one");
    }
    if (image.normalization && image.raw_pixels) throw UsageError("--raw-pixels cannot be used with --mean or --std");
    if (!heard_sound_ && (options_.sample_rate || options_.window)) {
      throw UsageError("--sample-rate and --window apply to WAV files, and no input is one");
    }
  }

 private:
  Tensor read_image(std::string_view file, const TensorInfo& wanted, const TensorMetadata& metadata, Notes& notes) {
    Image image = decode_image(file, notes);
    ImageInput result = image_to_tensor(image, wanted, metadata, options_.image, notes);
    if (!feed_.picture) feed_.picture = {std::move(image), result.placement};
    return std::move(result.tensor);
  }

  Tensor read_sound(size_t index, Audio audio, const TensorInfo& wanted, const TensorMetadata& metadata) {
    Notes& notes = feed_.inputs[index].notes;
    heard_sound_ = true;
    const std::optional<int> told = rate_given_as_input(feed_.inputs);
    const int rate = options_.sample_rate.value_or(told.value_or(metadata.sample_rate));
    if (told && rate != told) throw UsageError(fmt::format("--sample-rate {}, but the model is told {}", rate, *told));
    if (rate == 0) {
      notes.emplace_back("that rate assumed because the model does not give one (--sample-rate resamples)");
    } else if (rate != audio.sample_rate) {
      notes.push_back(fmt::format("resampled to {} Hz", rate));
      audio = resample(audio, rate);
    }
    if (!options_.window) return audio_to_tensor(audio, wanted, notes);
    if (feed_.stream) throw UsageError("--window takes one WAV input, not several");
    const int64_t length = *options_.window;
    feed_.stream = {index, Windows(std::move(audio), length, options_.hop.value_or(length), wanted, notes)};
    return feed_.stream->windows.at(0);
  }

  const InputOptions& options_;
  Feed& feed_;
  bool heard_sound_ = false;
};

}  // namespace

bool takes_sample_rate(const FedInput& input) {
  return input.name == "sr" || input.name == "sample_rate" || input.name == "sampling_rate";
}

Feed feed_inputs(Runner& runner, const ModelMetadata& metadata, const ModelOptions& model, const InputOptions& options,
                 const std::vector<size_t>& reserved) {
  const EntryPoint entry = EntryPoint::of_options(runner.model(), model.session);
  Feed feed{assign_sources(runner, options, reserved)};
  Feeder feeder(options, feed);
  for (size_t i = 0; i < feed.inputs.size(); ++i) {
    FedInput& input = feed.inputs[i];
    try {
      const TensorMetadata& known = metadata.of(entry.inputs[i].tensor);
      if (input.source) runner.set_input(i, feeder.read(i, wanted_input(runner, i, model), known));
    } catch (const Error& error) {
      throw with_context(error, fmt::format("input '{}'", input.name));
    }
    input.type = runner.input(i).type();
  }
  feeder.require_flags_used();
  return feed;
}

}  // namespace edgewise::cli
