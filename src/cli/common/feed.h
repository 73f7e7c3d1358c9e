// Filling a runner's inputs from what the command line names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/options.h"
#include "media/audio_input.h"
#include "media/image_input.h"
#include "runtime/runner.h"

namespace edgewise::cli {

struct FedInput {
  std::string name;
  TensorType type;
  std::optional<std::string> source;  ///< The file or the numbers, as typed. Without one the input is left alone.
  Notes notes;
};

/// The kinds of file that have been read, to which some flags apply.
struct KindsRead {
  bool picture = false;
  bool sound = false;
  bool raw = false;
};

struct Feed {
  struct Picture {
    Image image;
    ImagePlacement placement;
  };
  struct Stream {
    size_t input;
    Windows windows;
  };

  std::vector<FedInput> inputs;    ///< One for each of the runner's.
  std::optional<Picture> picture;  ///< The first, if there are several.
  std::optional<Stream> stream;    ///< With --window.
  int assumed_rate = 0;            ///< That of a sound, if nothing says which the model takes.
};

/// Some models, such as Silero's, are told the sample rate through an input.
bool takes_sample_rate(const FedInput& input);

/// By the flags, by another input, or else by the metadata. 0 if none says.
int wanted_sample_rate(const std::vector<FedInput>& inputs, const InputOptions& options,
                       const TensorMetadata& metadata);

/// Sources given by position go in order to the inputs that are neither named nor in `reserved`.
Feed feed_inputs(Runner& runner, const ModelMetadata& metadata, const ModelOptions& model, const InputOptions& options,
                 const std::vector<size_t>& reserved = {});

/// The two halves of that, for a command that feeds several times.
Feed feed_and_record(Runner& runner, const ModelMetadata& metadata, const ModelOptions& model,
                     const InputOptions& options, const std::vector<size_t>& reserved, KindsRead& kinds);
/// A flag that did nothing would let the user believe that it had.
void require_flags_used(const InputOptions& options, const KindsRead& kinds);

}  // namespace edgewise::cli
