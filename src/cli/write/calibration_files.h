// Telling the samples in a calibration folder from what else lies there.
#pragma once

#include <string>
#include <vector>

namespace edgewise::cli {

enum class SampleKind { Sound, Arrays, Picture, Raw };

struct SampleFiles {
  SampleKind kind;
  std::vector<std::string> paths;  ///< In order of their names.
};

struct CalibrationFiles {
  /// In the order to read them: the commonest kind first, since its first sample settles any free dimensions, but raw
  /// files last, since they fit by their size alone.
  std::vector<SampleFiles> groups;
  std::vector<std::string> strays;  ///< Each with the reason that it is no sample.
};

/// Sorts the files of a folder, and of those inside it, but for hidden ones. With `raw`, files that are neither text
/// nor of a known format count as raw whatever their names.
CalibrationFiles find_calibration_files(const std::string& folder, bool raw);

}  // namespace edgewise::cli
