#include "cli/common/feed.h"

#include <algorithm>

#include "base/os/file.h"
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

int scalings_asked(const ImageOptions& image) {
  return (image.scaling.named != nullptr ? 1 : 0) + (image.scaling.normalization ? 1 : 0) + (image.raw_pixels ? 1 : 0);
}

class Feeder {
 public:
  Feeder(const InputOptions& options, Feed& feed, KindsRead& kinds) : options_(options), feed_(feed), kinds_(kinds) {}

  Tensor read(size_t index, const TensorInfo& wanted, const TensorMetadata& metadata) {
    FedInput& input = feed_.inputs[index];
    if (const auto numbers = parse_numbers(*input.source)) return numbers_to_tensor(*numbers, wanted, input.notes);
    const Bytes file = map_file(*input.source);
    try {
      switch (kind_of(file.text())) {
        case FileKind::Image:
          return read_image(file.text(), wanted, metadata, input.notes);
        case FileKind::Sound:
          return read_sound(index, file.text(), wanted, metadata);
        case FileKind::Npy:
          return array_to_tensor(decode_npy(file.text()), wanted, input.notes, options_.image.scaling.any_will_do);
        case FileKind::Other:
          break;
      }
      kinds_.raw = true;
      return raw_to_tensor(file.text(), *input.source, options_.raw, wanted, input.notes);
    } catch (const UnknownScaling& error) {
      throw UsageError(fmt::format("input '{}': {}", input.name, error.what()));
    } catch (const Error& error) {
      throw with_context(error, *input.source);
    }
  }

 private:
  Tensor read_image(std::string_view file, const TensorInfo& wanted, const TensorMetadata& metadata, Notes& notes) {
    Image image = decode_image(file, notes);
    ImageInput result = image_to_tensor(image, wanted, metadata, options_.image, notes);
    kinds_.picture = true;
    if (!feed_.picture) feed_.picture = {std::move(image), result.placement};
    return std::move(result.tensor);
  }

  Tensor read_sound(size_t index, std::string_view file, const TensorInfo& wanted, const TensorMetadata& metadata) {
    Notes& notes = feed_.inputs[index].notes;
    kinds_.sound = true;
    const int rate = wanted_sample_rate(feed_.inputs, options_, metadata);
    Audio audio = decode_sound(file, notes, rate, options_.window ? INT64_MAX : most_samples_for(wanted));
    if (rate == 0) {
      feed_.assumed_rate = audio.sample_rate;
      notes.emplace_back("at its own rate, since the model gives none (--sample-rate resamples)");
    }
    if (metadata.standardizes_sound) {
      notes.emplace_back("brought to mean 0 and variance 1, as the model's configuration says");
      audio = standardized(std::move(audio));
    }
    if (!options_.window) return audio_to_tensor(audio, wanted, notes);
    if (feed_.stream) throw UsageError("--window takes one sound, not several");
    const int64_t length = *options_.window;
    feed_.stream = {index, Windows(std::move(audio), length, options_.hop.value_or(length), wanted, notes)};
    return feed_.stream->windows.at(0);
  }

  const InputOptions& options_;
  Feed& feed_;
  KindsRead& kinds_;
};

}  // namespace

bool takes_sample_rate(const FedInput& input) {
  return input.name == "sr" || input.name == "sample_rate" || input.name == "sampling_rate";
}

int wanted_sample_rate(const std::vector<FedInput>& inputs, const InputOptions& options,
                       const TensorMetadata& metadata) {
  const std::optional<int> told = rate_given_as_input(inputs);
  const int rate = options.sample_rate.value_or(told.value_or(metadata.sample_rate));
  if (told && rate != told) throw UsageError(fmt::format("--sample-rate {}, but the model is told {}", rate, *told));
  if (rate == 0 && !metadata.config_fault.empty() && !options.image.scaling.any_will_do)
    throw UsageError(metadata.config_fault + ": give --sample-rate");
  return rate;
}

Feed feed_inputs(Runner& runner, const ModelMetadata& metadata, const ModelOptions& model, const InputOptions& options,
                 const std::vector<size_t>& reserved) {
  KindsRead kinds;
  Feed feed = feed_and_record(runner, metadata, model, options, reserved, kinds);
  require_flags_used(options, kinds);
  return feed;
}

void require_flags_used(const InputOptions& options, const KindsRead& kinds) {
  const ImageOptions& image = options.image;
  if (!kinds.picture && (scalings_asked(image) > 0 || image.bgr || image.fit != Fit::Stretch)) {
    throw UsageError(
        "--normalize, --mean, --std, --raw-pixels, --bgr, --crop and --letterbox apply to images, and no input is one");
  }
  if (!kinds.sound && (options.sample_rate || options.window))
    throw UsageError("--sample-rate and --window apply to sounds, and no input is one");
  if (!kinds.raw && options.raw) throw UsageError("--raw applies to files of no known format, and no input is one");
}

Feed feed_and_record(Runner& runner, const ModelMetadata& metadata, const ModelOptions& model,
                     const InputOptions& options, const std::vector<size_t>& reserved, KindsRead& kinds) {
  if (scalings_asked(options.image) > 1)
    throw UsageError("choose one of --normalize, --mean with --std, and --raw-pixels");
  const EntryPoint entry = EntryPoint::of_options(runner.model(), model.session);
  Feed feed{assign_sources(runner, options, reserved)};
  Feeder feeder(options, feed, kinds);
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
  return feed;
}

}  // namespace edgewise::cli
