// Saving a run's results.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "edgewise/tensor.h"

namespace edgewise::cli {

/// A tensor's name may hold anything. These are plain, stay inside their folder, and differ even ignoring case.
std::vector<std::string> safe_file_names(std::span<const TensorInfo> outputs);

/// Writes each output as .npy, making the folder if need be. Returns the paths.
std::vector<std::string> save_outputs(const std::string& folder, std::span<const TensorInfo> outputs,
                                      std::span<const Tensor* const> values);

}  // namespace edgewise::cli
