// Saving a run's results.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "edgewise/tensor.h"
#include "media/overwrite_guard.h"

namespace edgewise::cli {

/// A tensor's name may hold anything. These are plain, stay inside their folder, and differ even ignoring case.
std::vector<std::string> safe_file_names(std::span<const TensorInfo> outputs);

/// A .npy file for each output.
class OutputFolder {
 public:
  /// Throws if the guard refuses any of the files.
  OutputFolder(std::string folder, std::span<const TensorInfo> outputs, OverwriteGuard& guard);

  /// Makes the folder if need be. Returns the paths.
  const std::vector<std::string>& save(std::span<const Tensor* const> values) const;

 private:
  std::string folder_;
  std::vector<std::string> paths_;
};

}  // namespace edgewise::cli
