// What a model's outputs say.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "edgewise/tensor.h"
#include "media/labels.h"

namespace edgewise {

struct ScoredClass {
  int64_t index = 0;
  std::string label;  ///< Blank if it has none.
  double score = 0;

  /// The label, or else "class 7".
  std::string name() const { return label.empty() ? "class " + std::to_string(index) : label; }
};

/// With the class's label, if `labels` is not empty. Throws if they do not reach that far.
ScoredClass scored_class(int64_t index, const Labels& labels, double score);

struct Classification {
  std::vector<ScoredClass> top;  ///< The best first.
};

struct Detection {
  ScoredClass what;
  double left = 0, top = 0, right = 0, bottom = 0;
};

struct Detections {
  std::vector<Detection> found;  ///< The best first.
  bool in_picture = false;  ///< The boxes are in the original picture's pixels, rather than as the model gave them.
};

struct Segmentation {
  int64_t width = 0;
  int64_t height = 0;
  std::vector<int32_t> classes;     ///< Of each cell of a grid that covers the input.
  std::vector<ScoredClass> shares;  ///< Of the cells that show the picture. The largest first.
};

/// Of the finite values, for an output whose meaning is not known.
struct Summary {
  double min = 0;
  double max = 0;
  double mean = 0;
  Shape max_at;
  int64_t finite = 0;
  std::vector<double> values;  ///< All of them, if they are few.
  Labels strings;              ///< What those stand for, if the model declares strings.
};

struct Finding {
  std::string output;  ///< A detector's is that of its boxes.
  TensorType type;
  Notes notes;
  std::variant<Summary, Classification, Detections, Segmentation> content;
};

}  // namespace edgewise
