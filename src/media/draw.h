// Showing findings on the picture that they came from.
#pragma once

#include <optional>
#include <span>

#include "media/finding.h"
#include "media/fit.h"

namespace edgewise {

/// The picture with the first finding that is boxes or a segmentation drawn on it. Nothing, if there is no such
/// finding.
std::optional<Image> draw(const Image& picture, const ImagePlacement& placement, std::span<const Finding> findings);

}  // namespace edgewise
