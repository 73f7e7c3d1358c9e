// Deciding what each output is. An output is taken for classes or a segmentation only on evidence: labels that fit it,
// values that are probabilities, or the user's word. Anything else is summarised.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "edgewise/encoded_value.h"
#include "media/detector.h"
#include "media/finding.h"

namespace edgewise {

/// What is known about a model's outputs before it runs.
struct OutputGuide {
  struct Output {
    std::string name;
    std::optional<LabelFile> labels;  ///< From the model's metadata.
    bool is_inner = false;            ///< The graph was cut here, so this is more likely features than an answer.
    Labels strings;                   ///< Those that the values are indices of, if the file declares strings.

    void decode_as(const EncodedValue& value);
  };

  std::vector<Output> outputs;
  std::optional<Detector> detector;
  std::optional<ImagePlacement> placement;  ///< If an input was a picture.

  int64_t default_top = 5;

  // The user's word.
  std::optional<LabelFile> labels;
  std::optional<int64_t> top;  ///< How many classes to list. Also says that a list of numbers is class scores.
  bool wants_drawing = false;  ///< Says that a grid over the picture is a segmentation.
  double threshold = 0.5;
};

/// One finding for each output, or for a detector's together. Throws if the user's labels fit no output.
std::vector<Finding> interpret(const OutputGuide& guide, std::span<const Tensor* const> outputs);

}  // namespace edgewise
