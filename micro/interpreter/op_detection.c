// The last stage of object detectors.
#define EW_NO_HELIUM 1
#include "micro/interpreter/node.h"
#include "micro/kernels/detection.h"

/// Turns "at least" into "more than".
static float just_below(float value) { return nextafterf(value, -3.4e38F); }

/// An input or an output of this type and size.
static ew_ref operand_at(ew_node* node, int is_output, int32_t position, int32_t type, int64_t elements) {
  ew_operand operand;
  if (is_output) {
    ew_node_output(node, position, &operand);
  } else {
    ew_node_input(node, position, 1, &operand);
  }
  ew_types_fit(node, operand.tensor.type == type);
  ew_shapes_fit(node, operand.elements == elements);
  return operand.place;
}

typedef struct {
  ew_detector detector;
  ew_ref offsets, scores, anchors, outputs[4], scratch;
} detect_step;

static void prepare_detection(ew_node* node) {
  static const char* const kScales[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
  static const double kZero = 0, kOne = 1, kUsualLimit = 100;
  detect_step* step = (detect_step*)ew_node_step(node, sizeof(detect_step));
  ew_detector* detector = &step->detector;
  ew_operand scores;
  ew_node_input(node, 1, 1, &scores);
  const int64_t boxes = detector->rule.boxes = node->input.tensor.shape[1];
  detector->rule.limit = ew_custom_integer(node, "max_detections", NULL);
  detector->rule.overlap_threshold = (float)ew_custom_option(node, "nms_iou_threshold", NULL);
  detector->rule.score_threshold = just_below((float)ew_custom_option(node, "nms_score_threshold", &kZero));
  detector->offsets_per_box = ew_depth(&node->input);
  detector->classes = ew_custom_integer(node, "num_classes", NULL);
  detector->scores_per_box = ew_depth(&scores);
  detector->classes_per_box = ew_custom_integer(node, "max_classes_per_detection", &kOne);
  detector->limit_per_class = ew_custom_integer(node, "use_regular_nms", &kZero)
                                  ? ew_max(ew_custom_integer(node, "detections_per_class", &kUsualLimit), 0)
                                  : -1;
  for (int32_t i = 0; i < 4; ++i) detector->scales[i] = (float)ew_custom_option(node, kScales[i], NULL);
  if (!ew_shapes_fit(node, detector->offsets_per_box >= 4 && detector->classes > 0 &&
                               detector->classes <= detector->scores_per_box && detector->rule.limit > 0 &&
                               detector->classes_per_box > 0 && detector->rule.limit <= EW_MAX_BYTES))
    return;
  const int64_t places = (int64_t)detector->rule.limit * detector->classes_per_box;
  step->offsets = operand_at(node, 0, 0, EW_FLOAT32, boxes * detector->offsets_per_box);
  step->scores = operand_at(node, 0, 1, EW_FLOAT32, boxes * detector->scores_per_box);
  step->anchors = operand_at(node, 0, 2, EW_FLOAT32, boxes * 4);
  for (int32_t i = 0; i < 4; ++i)
    step->outputs[i] = operand_at(node, 1, i, EW_FLOAT32, i == 0 ? 4 * places : i == 3 ? 1 : places);
  if (node->reader->status == EW_OK) step->scratch = ew_node_scratch(node, ew_detector_scratch_bytes(detector));
}

static void run_detection(const void* data, ew_memory* memory) {
  const detect_step* step = (const detect_step*)data;
  const ew_detections found = {(float*)ew_at(memory, step->outputs[0]), (float*)ew_at(memory, step->outputs[1]),
                               (float*)ew_at(memory, step->outputs[2]), (float*)ew_at(memory, step->outputs[3])};
  ew_detect(&step->detector, (const float*)ew_at(memory, step->offsets), (const float*)ew_at(memory, step->scores),
            (const float*)ew_at(memory, step->anchors), &found, (float*)ew_at(memory, step->scratch));
}

typedef struct {
  int32_t boxes, limit;
  ew_ref corners, scores, thresholds[3], indices, kept_scores, count, scratch;
} suppress_step;

static void prepare_suppression(ew_node* node) {
  suppress_step* step = (suppress_step*)ew_node_step(node, sizeof(suppress_step));
  ew_operand limit;
  ew_node_input(node, 2, 1, &limit);
  step->boxes = node->input.elements / 4;
  step->limit = ew_node_integer(node, &limit, 0);
  step->corners = operand_at(node, 0, 0, EW_FLOAT32, 4 * (int64_t)step->boxes);
  step->scores = operand_at(node, 0, 1, EW_FLOAT32, step->boxes);
  for (int32_t i = 0; i < 3; ++i) step->thresholds[i] = operand_at(node, 0, 3 + i, EW_FLOAT32, 1);
  step->indices = operand_at(node, 1, 0, EW_INT32, step->limit);
  step->kept_scores = operand_at(node, 1, 1, EW_FLOAT32, step->limit);
  step->count = operand_at(node, 1, 2, EW_INT32, 1);
  step->scratch = ew_node_scratch(node, 4 * step->boxes);
}

static void run_suppression(const void* data, ew_memory* memory) {
  const suppress_step* step = (const suppress_step*)data;
  const ew_suppression rule = {step->boxes, step->limit, *(const float*)ew_at(memory, step->thresholds[0]),
                               just_below(*(const float*)ew_at(memory, step->thresholds[1])),
                               *(const float*)ew_at(memory, step->thresholds[2])};
  ew_suppress(&rule, (const float*)ew_at(memory, step->corners), (const float*)ew_at(memory, step->scores),
              (int32_t*)ew_at(memory, step->indices), (float*)ew_at(memory, step->kept_scores),
              (int32_t*)ew_at(memory, step->count), (float*)ew_at(memory, step->scratch));
}

EW_OPERATOR(ew_detection_postprocess, EW_CUSTOM, "TFLite_Detection_PostProcess", EW_ANY_TYPE, 0, EW_SEVERAL_OUTPUTS,
            prepare_detection, run_detection, NULL, NULL)
EW_OPERATOR(ew_non_max_suppression_v5, 121, "NON_MAX_SUPPRESSION_V5", EW_ANY_TYPE, 0, EW_SEVERAL_OUTPUTS,
            prepare_suppression, run_suppression, NULL, NULL)
