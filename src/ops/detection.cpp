#include "ops/detection.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/checked.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

struct Detection {
  int32_t box;
  int32_t label;
  float score;
};

/// One run, with its working memory cut from the scratch.
class Detector {
 public:
  static size_t scratch_bytes(const DetectionPostProcess& op, int64_t boxes) {
    return boxes * (5 * sizeof(float) + sizeof(ScoredBox)) + op.classes * sizeof(int32_t) +
           (op.rule.limit + 1) * sizeof(Detection);
  }

  Detector(const DetectionPostProcess& op, const Operands& operands)
      : op_(op),
        operands_(operands),
        count_(operands.input(1).shape()[1]),
        columns_(operands.input(1).shape()[2]),
        corners_(reinterpret_cast<float*>(operands.scratch)),
        best_scores_(corners_ + 4 * count_),
        workspace_(reinterpret_cast<ScoredBox*>(best_scores_ + count_), count_),
        labels_(reinterpret_cast<int32_t*>(workspace_.data() + count_), op.classes),
        ranking_(reinterpret_cast<Detection*>(labels_.data() + op.classes)) {}

  void run() {
    for (Tensor* output : operands_.outputs) std::ranges::fill(output->values<float>(), 0.0F);
    if (count_ == 0) return;
    *operands_.output(3).data<float>() =
        static_cast<float>(op_.limit_per_class ? select_per_class() : select_overall());
  }

 private:
  const float* scores_of(int64_t box) const {
    return operands_.input(1).data<float>() + (box + 1) * columns_ - op_.classes;
  }

  void decode(int64_t box) {
    const float* offsets = operands_.input(0).data<float>() + box * operands_.input(0).shape()[2];
    const float* anchor = operands_.input(2).data<float>() + box * 4;
    for (int axis = 0; axis < 2; ++axis) {
      const double size = anchor[axis + 2];
      const auto centre = static_cast<float>(double{offsets[axis]} / op_.scales[axis] * size + anchor[axis]);
      const auto half = static_cast<float>(0.5 * std::exp(double{offsets[axis + 2]} / op_.scales[axis + 2]) * size);
      corners_[box * 4 + axis] = centre - half;
      corners_[box * 4 + axis + 2] = centre + half;
    }
  }

  /// Four at a time, since a detector has thousands of boxes and dozens of classes.
  float best_score(int64_t box) const {
    using Four = float __attribute__((vector_size(16)));
    const float* scores = scores_of(box);
    Four best = scores[0] - Four{};
    int64_t label = 0;
    for (Four next; label + 4 <= op_.classes; label += 4) {
      std::memcpy(&next, scores + label, sizeof next);
      best = best < next ? next : best;
    }
    float result = std::max({best[0], best[1], best[2], best[3]});
    for (; label < op_.classes; ++label) result = std::max(result, scores[label]);
    return result;
  }

  /// Decodes only the boxes that come up.
  std::span<const ScoredBox> select(const Suppression& rule, const float* scores, int64_t score_stride) {
    return rule.select(corners_, scores, score_stride, workspace_, [this](int32_t box) { decode(box); });
  }

  int64_t select_overall() {
    for (int64_t box = 0; box < count_; ++box) best_scores_[box] = best_score(box);
    const std::span<const ScoredBox> kept = select(op_.rule, best_scores_, 1);
    for (int64_t i = 0; i < std::ssize(kept); ++i) {
      const float* scores = scores_of(kept[i].index);
      std::iota(labels_.begin(), labels_.end(), 0);
      for (int64_t place = 0; place < std::min(op_.classes_per_box, op_.classes); ++place) {
        const auto rest = labels_.subspan(place);
        const auto best = std::ranges::max_element(rest, {}, [&](int32_t label) { return scores[label]; });
        std::rotate(rest.begin(), best, best + 1);
        write(i * op_.classes_per_box + place, {kept[i].index, rest.front(), scores[rest.front()]});
      }
    }
    return std::ssize(kept);
  }

  int64_t select_per_class() {
    Suppression rule = op_.rule;
    rule.limit = std::min(*op_.limit_per_class, rule.limit);
    int64_t ranked = 0;
    for (int32_t label = 0; label < op_.classes; ++label) {
      for (const ScoredBox& box : select(rule, scores_of(0) + label, columns_)) {
        int64_t place = ranked;
        for (; place > 0 && ranking_[place - 1].score < box.score; --place) ranking_[place] = ranking_[place - 1];
        ranking_[place] = {box.index, label, box.score};
        ranked = std::min(ranked + 1, op_.rule.limit);
      }
    }
    for (int64_t i = 0; i < ranked; ++i) write(i, ranking_[i]);
    return ranked;
  }

  void write(int64_t place, const Detection& detection) const {
    std::copy_n(corners_ + int64_t{detection.box} * 4, 4, operands_.output(0).data<float>() + place * 4);
    operands_.output(1).data<float>()[place] = static_cast<float>(detection.label);
    operands_.output(2).data<float>()[place] = detection.score;
  }

  const DetectionPostProcess& op_;
  const Operands& operands_;
  int64_t count_;
  int64_t columns_;
  float* corners_;
  float* best_scores_;
  std::span<ScoredBox> workspace_;
  std::span<int32_t> labels_;
  Detection* ranking_;  ///< Has room for one more than the limit.
};

}  // namespace

void DetectionPostProcess::infer(Inference& inference) const {
  for (size_t i = 0; i < 3; ++i)
    require_type(inference.input(i).element == DataType::Float32, kName, inference.input(i));
  const Shape& offsets = inference.input(0).shape;
  const Shape& scores = inference.input(1).shape;
  require(offsets.size() == 3 && scores.size() == 3 && offsets[0] == 1 && scores[0] == 1 && offsets[1] == scores[1] &&
              offsets[2] >= 4,
          "boxes of shape {} and scores of shape {} are not those of one image", Dims{offsets}, Dims{scores});
  require_shape("anchors", inference.input(2), {offsets[1], 4});
  require(classes > 0 && (scores[2] == classes || scores[2] - 1 == classes), "{} scores do not fit {} classes",
          scores[2], classes);
  require(rule.limit >= 0 && classes_per_box > 0, "cannot report {} boxes with {} classes each", rule.limit,
          classes_per_box);
  const int64_t places = checked_multiply(rule.limit, classes_per_box);
  for (const Shape& shape : {Shape{1, places, 4}, Shape{1, places}, Shape{1, places}, Shape{1}}) {
    inference.add_output(shape, DataType::Float32);
  }
  inference.scratch_bytes = Detector::scratch_bytes(*this, offsets[1]);
}

void DetectionPostProcess::run(const Operands& operands) const { Detector(*this, operands).run(); }

}  // namespace edgewise
