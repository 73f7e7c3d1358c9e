#include "media/finding.h"

namespace edgewise {

ScoredClass scored_class(int64_t index, const Labels& labels, double score) {
  if (labels.empty()) return {index, "", score};
  require_input(index >= 0 && index < std::ssize(labels), "the model gave class {}, but the labels run from 0 to {}",
                index, labels.size() - 1);
  return {index, labels[index], score};
}

}  // namespace edgewise
