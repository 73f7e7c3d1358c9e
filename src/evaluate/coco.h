// COCO's annotations, and its mean average precision for boxes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "media/labels.h"

namespace edgewise {

/// In pixels, with the class as an index.
struct CocoBox {
  int64_t category = 0;
  double left = 0, top = 0, width = 0, height = 0;
  double score = 0;  ///< Of a detection.
  double area = 0;   ///< Of an annotated object's outline, by which it is small, medium or large.
  bool is_crowd = false;
};
using PictureBoxes = std::vector<CocoBox>;

struct CocoAnnotations {
  Labels categories;  ///< In the order of their ids, as are the pictures.
  std::vector<std::string> files;
  std::vector<PictureBoxes> boxes;  ///< For each file.
};

/// Throws ErrorKind::File or InvalidArgument.
CocoAnnotations parse_coco(std::string_view text);

/// Each is absent if no annotated object counts towards it.
struct CocoPrecision {
  std::optional<double> overall;  ///< Over overlaps from 0.5 to 0.95.
  std::optional<double> at_50;
  std::optional<double> at_75;
  std::optional<double> small;
  std::optional<double> medium;
  std::optional<double> large;
};

/// As pycocotools gives it, with up to 100 detections of a class in a picture. The two lists go picture by picture.
CocoPrecision coco_precision(const std::vector<PictureBoxes>& annotated, const std::vector<PictureBoxes>& detected);

}  // namespace edgewise
