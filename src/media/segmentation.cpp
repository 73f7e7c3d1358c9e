#include "media/segmentation.h"

#include <algorithm>
#include <map>

namespace edgewise {
namespace {

/// Allows for strides that round a size up or down.
bool has_proportions(const Grid& grid, const ImagePlacement& placement) {
  constexpr int64_t kSmallestSide = 8;
  const int64_t width = placement.x.input_size;
  const int64_t height = placement.y.input_size;
  const bool same = grid.width == width && grid.height == height;
  return same || (std::min(grid.width, grid.height) >= kSmallestSide &&
                  std::abs(grid.width * height - grid.height * width) < std::max(width, height));
}

int32_t class_of(std::span<const double> values, const Grid& grid, int64_t cell, CellMeaning meaning,
                 double threshold) {
  if (meaning == CellMeaning::Mask) return values[cell] > threshold ? 1 : 0;
  if (meaning == CellMeaning::ClassIndex)
    return static_cast<int32_t>(std::clamp<double>(values[cell], INT32_MIN, INT32_MAX));
  int32_t best = 0;
  for (int32_t channel = 1; channel < grid.channels; ++channel) {
    if (values[grid.index(cell, channel)] > values[grid.index(cell, best)]) best = channel;
  }
  return best;
}

bool shows_picture(int64_t cell, int64_t cells, const PictureSize& extent) {
  const double pixel = extent.to_picture((static_cast<double>(cell) + 0.5) / static_cast<double>(cells));
  return pixel >= 0 && pixel <= extent.picture_size;
}

}  // namespace

std::optional<Grid> find_grid(const Shape& shape, const ImagePlacement& placement) {
  std::span<const int64_t> axes = shape;
  while (axes.size() > 2 && axes[0] == 1) axes = axes.subspan(1);
  std::vector<Grid> candidates;
  if (axes.size() == 2) candidates = {{axes[1], axes[0]}};
  if (axes.size() == 3) candidates = {{axes[1], axes[0], axes[2]}, {axes[2], axes[1], axes[0], true}};
  for (const Grid& grid : candidates) {
    if (grid.channels > 0 && has_proportions(grid, placement)) return grid;
  }
  return std::nullopt;
}

Segmentation segment(std::span<const double> values, const Grid& grid, CellMeaning meaning, double threshold,
                     const Labels& labels, const ImagePlacement& placement) {
  Segmentation result{grid.width, grid.height};
  std::map<int32_t, int64_t> counts;
  int64_t total = 0;
  for (int64_t cell = 0; cell < grid.cells(); ++cell) {
    result.classes.push_back(class_of(values, grid, cell, meaning, threshold));
    if (shows_picture(cell % grid.width, grid.width, placement.x) &&
        shows_picture(cell / grid.width, grid.height, placement.y)) {
      ++counts[result.classes.back()];
      ++total;
    }
  }
  for (const auto& [index, count] : counts) {
    result.shares.push_back(scored_class(index, labels, static_cast<double>(count) / static_cast<double>(total)));
  }
  std::ranges::stable_sort(result.shares, std::greater(), &ScoredClass::score);
  return result;
}

}  // namespace edgewise
