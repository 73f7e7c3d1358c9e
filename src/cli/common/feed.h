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
};

/// Some models, such as Silero's, are told the sample rate through an input.
bool takes_sample_rate(const FedInput& input);

/// Sources given by position go in order to the inputs that are neither named nor in `reserved`.
Feed feed_inputs(Runner& runner, const ModelMetadata& metadata, const ModelOptions& model, const InputOptions& options,
                 const std::vector<size_t>& reserved = {});

}  // namespace edgewise::cli
