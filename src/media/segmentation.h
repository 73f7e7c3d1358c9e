// Outputs that say something about each part of a picture.
#pragma once

#include <optional>
#include <span>

#include "media/finding.h"
#include "media/fit.h"

namespace edgewise {

/// An output seen as a grid over the input, with `channels` values in each cell.
struct Grid {
  int64_t width = 0;
  int64_t height = 0;
  int64_t channels = 1;
  bool channels_first = false;

  int64_t cells() const { return width * height; }
  size_t index(int64_t cell, int64_t channel) const {
    return static_cast<size_t>(channels_first ? channel * cells() + cell : cell * channels + channel);
  }
};

/// Nothing unless two neighbouring axes have the input's proportions.
std::optional<Grid> find_grid(const Shape& shape, const ImagePlacement& placement);

enum class CellMeaning {
  ClassScores,  ///< One for each class.
  ClassIndex,
  Mask,  ///< The probability of class 1 rather than class 0.
};

Segmentation segment(std::span<const double> values, const Grid& grid, CellMeaning meaning, double threshold,
                     const Labels& labels, const ImagePlacement& placement);

}  // namespace edgewise
