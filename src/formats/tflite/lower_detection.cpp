// The last stage of object detectors.
#include <cmath>
#include <limits>

#include "formats/tflite/custom_options.h"
#include "formats/tflite/lower.h"
#include "ops/detection.h"
#include "ops/suppression.h"

namespace edgewise::tflite {
namespace {

/// Turns "at least" into "more than".
float just_below(float value) { return std::nextafter(value, -std::numeric_limits<float>::infinity()); }

}  // namespace

void lower_non_max_suppression(Lowering& graph, const OperatorView&) {
  const auto number = [&](size_t index) { return static_cast<float>(graph.number(graph.input(index))); };
  const bool soft = graph.has_input(5);
  const Suppression rule{graph.integer(graph.input(2)), just_below(number(3)), number(4), soft ? number(5) : 0};
  std::vector<TensorId> results = graph.add_many(PaddedNonMaxSuppression{rule}, {graph.input(0), graph.input(1)});
  if (!soft) results.erase(results.begin() + 1);
  graph.set_outputs(results);
}

void lower_detection_postprocess(Lowering& graph, const OperatorView& op) {
  const CustomOptions options(op.custom_options());
  options.allow_only({"y_scale", "x_scale", "h_scale", "w_scale", "num_classes", "max_detections", "nms_iou_threshold",
                      "nms_score_threshold", "max_classes_per_detection", "use_regular_nms", "detections_per_class"});
  DetectionPostProcess detect{.scales = {options.number("y_scale"), options.number("x_scale"),
                                         options.number("h_scale"), options.number("w_scale")},
                              .classes = options.integer("num_classes"),
                              .rule = {options.integer("max_detections"), options.number("nms_iou_threshold"),
                                       just_below(options.number("nms_score_threshold", 0))},
                              .classes_per_box = options.integer("max_classes_per_detection", 1)};
  if (options.integer("use_regular_nms", 0) != 0) detect.limit_per_class = options.integer("detections_per_class", 100);
  const auto real = [&](size_t index) { return as_float(graph, graph.input(index)); };
  graph.set_outputs(graph.add_many(detect, {real(0), real(1), real(2)}));
}

}  // namespace edgewise::tflite
