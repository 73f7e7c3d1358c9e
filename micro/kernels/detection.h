// Non-maximum suppression, and the last stage of SSD detectors. Boxes are two opposite corners.
#ifndef EDGEWISE_MICRO_KERNELS_DETECTION_H_
#define EDGEWISE_MICRO_KERNELS_DETECTION_H_

#include <math.h>

#include "micro/kernels/common.h"

typedef struct {
  int32_t boxes;
  int32_t limit;            ///< The most to keep.
  float overlap_threshold;  ///< A box goes if its intersection over union with a better one is greater.
  float score_threshold;    ///< A box needs a greater score.
  float soft_sigma;         ///< If positive, each lesser overlap scales a score by exp(-overlap^2 / (2 * sigma)).
} ew_suppression;

EW_INLINE float ew_overlap_of(const float* a, const float* b) {
  float shared = 1, area_a = 1, area_b = 1;
  for (int32_t axis = 0; axis < 2; ++axis) {
    const int a_rises = a[axis] <= a[axis + 2], b_rises = b[axis] <= b[axis + 2];
    const float a_low = a[axis + 2 * !a_rises], a_high = a[axis + 2 * a_rises];
    const float b_low = b[axis + 2 * !b_rises], b_high = b[axis + 2 * b_rises];
    const float common = (a_high < b_high ? a_high : b_high) - (a_low > b_low ? a_low : b_low);
    shared = ew_rounded(shared * (common > 0 ? common : 0));
    area_a = ew_rounded(area_a * (a_high - a_low));
    area_b = ew_rounded(area_b * (b_high - b_low));
  }
  return shared > 0 ? shared / (area_a + area_b - shared) : 0;
}

/// Takes the best box that is left, the earliest of equals, and lowers the scores of those that it overlaps. Returns -1
/// if there is none.
EW_KERNEL int32_t ew_take_best_box(const ew_suppression* rule, const float* boxes, float* scores, float* score) {
  int32_t best = -1;
  *score = rule->score_threshold;
  for (int32_t i = 0; i < rule->boxes; ++i) {
    if (scores[i] > *score) *score = scores[best = i];
  }
  for (int32_t i = 0; best >= 0 && i < rule->boxes; ++i) {
    if (!(scores[i] > rule->score_threshold)) continue;
    const float overlap = ew_overlap_of(boxes + 4 * i, boxes + 4 * best);
    if (rule->soft_sigma > 0) scores[i] *= expf(-0.5F / rule->soft_sigma * overlap * overlap);
    if (i == best || overlap > rule->overlap_threshold) scores[i] = rule->score_threshold;
  }
  return best;
}

/// Gives the kept boxes' indices and scores, followed by zeros, and their number. The scratch has a float for each box.
EW_KERNEL void ew_suppress(const ew_suppression* rule, const float* boxes, const float* scores, int32_t* indices,
                           float* kept_scores, int32_t* count, float* scratch) {
  memcpy(scratch, scores, 4 * (size_t)rule->boxes);
  *count = 0;
  for (int32_t i = 0; i < rule->limit; ++i) {
    float score;
    const int32_t box = ew_take_best_box(rule, boxes, scratch, &score);
    indices[i] = ew_max(box, 0);
    if (kept_scores != NULL) kept_scores[i] = box >= 0 ? score : 0;
    *count += box >= 0;
  }
}

typedef struct {
  ew_suppression rule;
  int32_t offsets_per_box;
  int32_t classes, scores_per_box;  ///< The classes are the last of the scores.
  int32_t classes_per_box;
  int32_t limit_per_class;  ///< -1 to suppress by each box's best score.
  float scales[4];
} ew_detector;

/// Each has `rule.limit * classes_per_box` places.
typedef struct {
  float *boxes, *labels, *scores, *count;
} ew_detections;

EW_INLINE int32_t ew_detector_scratch_bytes(const ew_detector* detector) { return 20 * detector->rule.boxes; }

EW_INLINE void ew_set_detection(const ew_detections* found, int32_t place, const float* box, float label, float score) {
  memcpy(found->boxes + 4 * place, box, 16);
  found->labels[place] = label;
  found->scores[place] = score;
}

/// The label that comes after `latest` in the order of their scores, or the first for -1.
EW_INLINE int32_t ew_next_label(const float* scores, int32_t classes, int32_t latest) {
  int32_t next = -1;
  for (int32_t i = 0; i < classes; ++i) {
    const int follows = latest < 0 || scores[i] < scores[latest] || (scores[i] == scores[latest] && i > latest);
    if (follows && (next < 0 || scores[i] > scores[next])) next = i;
  }
  return ew_max(next, 0);
}

/// These two return how many they found.
EW_INLINE int32_t ew_detect_overall(const ew_detector* detector, const float* boxes, const float* scores, float* left,
                                    const ew_detections* found) {
  const int32_t step = detector->scores_per_box, each = detector->classes_per_box;
  for (int32_t i = 0; i < detector->rule.boxes; ++i) {
    left[i] = scores[i * step + ew_next_label(scores + i * step, detector->classes, -1)];
  }
  int32_t count = 0;
  float score;
  for (int32_t box; count < detector->rule.limit && (box = ew_take_best_box(&detector->rule, boxes, left, &score)) >= 0;
       ++count) {
    for (int32_t i = 0, label = -1; i < ew_min(each, detector->classes); ++i) {
      label = ew_next_label(scores + box * step, detector->classes, label);
      ew_set_detection(found, count * each + i, boxes + 4 * box, (float)label, scores[box * step + label]);
    }
  }
  return count;
}

EW_INLINE int32_t ew_detect_each_class(const ew_detector* detector, const float* boxes, const float* scores,
                                       float* left, const ew_detections* found) {
  const int32_t limit = detector->rule.limit;
  int32_t count = 0;
  for (int32_t label = 0; label < detector->classes; ++label) {
    for (int32_t i = 0; i < detector->rule.boxes; ++i) left[i] = scores[i * detector->scores_per_box + label];
    for (int32_t kept = 0; kept < ew_min(detector->limit_per_class, limit); ++kept) {
      float score;
      const int32_t box = ew_take_best_box(&detector->rule, boxes, left, &score);
      if (box < 0 || (count == limit && !(found->scores[limit - 1] < score))) break;
      count = ew_min(count + 1, limit);
      int32_t place = count - 1;
      for (; place > 0 && found->scores[place - 1] < score; --place) {
        ew_set_detection(found, place, found->boxes + 4 * (place - 1), found->labels[place - 1],
                         found->scores[place - 1]);
      }
      ew_set_detection(found, place, boxes + 4 * box, (float)label, score);
    }
  }
  return count;
}

/// Offsets and anchors are a centre and a size.
EW_KERNEL void ew_detect(const ew_detector* detector, const float* offsets, const float* scores, const float* anchors,
                         const ew_detections* found, float* scratch) {
  const size_t places = (size_t)detector->rule.limit * (size_t)detector->classes_per_box;
  memset(found->boxes, 0, 16 * places);
  memset(found->labels, 0, 4 * places);
  memset(found->scores, 0, 4 * places);
  float* box = scratch;
  for (int32_t i = 0; i < detector->rule.boxes; ++i, box += 4, anchors += 4, offsets += detector->offsets_per_box) {
    for (int32_t axis = 0; axis < 2; ++axis) {
      const float centre = offsets[axis] / detector->scales[axis] * anchors[axis + 2] + anchors[axis];
      const float half = 0.5F * expf(offsets[axis + 2] / detector->scales[axis + 2]) * anchors[axis + 2];
      box[axis] = centre - half;
      box[axis + 2] = centre + half;
    }
  }
  scores += detector->scores_per_box - detector->classes;
  *found->count = (float)(detector->limit_per_class < 0 ? ew_detect_overall(detector, scratch, scores, box, found)
                                                        : ew_detect_each_class(detector, scratch, scores, box, found));
}

#endif  // EDGEWISE_MICRO_KERNELS_DETECTION_H_
