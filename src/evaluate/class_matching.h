#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "media/labels.h"

namespace edgewise {

/// What is known of the classes that a model tells apart.
struct ModelClasses {
  int64_t count = 0;  ///< 0 if the model gives a number, and does not say which there are.
  Labels labels;      ///< Empty, or one for each.
  /// The class that the data's number 0 means: 1 or -1 if the user's labels had to gain or lose a background.
  int64_t first = 0;
};

/// The model's class for each of the data's. They go by label if they can; else numbers are indices; else, for a model
/// without labels, the sorted names are its classes, as in PyTorch's and Keras's loaders. Says which in `notes`.
/// Throws, naming a class that has no match.
std::vector<int64_t> match_classes(const std::vector<std::string>& names, const ModelClasses& model, Notes& notes);

/// Wilson's 95% interval for a share.
std::pair<double, double> confidence_interval(int64_t right, int64_t total);

}  // namespace edgewise
