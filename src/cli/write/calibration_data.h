// Reading calibration samples from files.
#pragma once

#include <string>
#include <vector>

#include "cli/write/convert.h"
#include "quantize/samples.h"

namespace edgewise::cli {

struct CalibrationOptions {
  std::string path;  ///< A folder, with those inside it, or one file.
  std::vector<Assignment> carry;
  int64_t most_samples = 1000;  ///< Of more, an even selection is kept.
};

struct CalibrationData {
  std::vector<Sample> samples;
  int64_t files = 0;  ///< Those that gave samples.
  bool is_selection = false;
  Notes notes;                       ///< What was done to the first.
  std::vector<std::string> skipped;  ///< Each with its reason.
};

/// Throws if no file gives a sample. Tells `guard` and `kinds` of those that it reads.
CalibrationData read_calibration_data(const std::shared_ptr<const LoadedModel>& model, const ModelMetadata& metadata,
                                      const WritingOptions& options, const ConvertOptions& conversion,
                                      const CalibrationOptions& calibration, OverwriteGuard& guard, KindsRead& kinds);

}  // namespace edgewise::cli
