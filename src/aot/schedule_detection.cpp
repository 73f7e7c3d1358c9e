// The last stages of detectors.
#include "aot/schedulers.h"
#include "micro/kernels/detection.h"
#include "ops/detection.h"

namespace edgewise::aot {
namespace {

std::vector<Field> rule_of(const Suppression& rule, int64_t boxes) {
  return {{"boxes", boxes},
          {"limit", rule.limit},
          {"overlap_threshold", rule.overlap_threshold},
          {"score_threshold", rule.score_threshold},
          {"soft_sigma", rule.soft_sigma}};
}

}  // namespace

void schedule_suppression(ScheduleBuilder& builder, const Node& node) {
  const int64_t boxes = builder.type(node.input(1)).size();
  std::vector<Argument> arguments = {
      Record{"ew_suppression", rule_of(node.op.as<PaddedNonMaxSuppression>()->rule, boxes)}};
  for (const TensorId id : node.inputs) arguments.emplace_back(builder.read(id));
  for (const TensorId id : node.outputs) arguments.emplace_back(builder.write(id));
  arguments.emplace_back(builder.scratch(4 * boxes));
  builder.call("detection.h", "ew_suppress", arguments);
}

void schedule_detection(ScheduleBuilder& builder, const Node& node) {
  const DetectionPostProcess& op = *node.op.as<DetectionPostProcess>();
  const Shape& offsets = builder.type(node.input(0)).shape;
  Record scales;
  for (const float scale : op.scales) scales.fields.push_back({"", scale});
  std::vector<Argument> arguments = {
      Record{"ew_detector",
             {{"rule", Record{.fields = rule_of(op.rule, offsets[1])}},
              {"offsets_per_box", offsets[2]},
              {"classes", op.classes},
              {"scores_per_box", builder.type(node.input(1)).shape[2]},
              {"classes_per_box", op.classes_per_box},
              {"limit_per_class", std::min(op.limit_per_class.value_or(-1), op.rule.limit)},
              {"scales", scales}}}};
  for (const TensorId id : node.inputs) arguments.emplace_back(builder.read(id));
  Record found{"ew_detections"};
  for (const char* name : {"boxes", "labels", "scores", "count"})
    found.fields.push_back({name, builder.write(node.outputs[found.fields.size()])});
  const ew_detector sizes{.rule = {.boxes = static_cast<int32_t>(offsets[1])}};
  arguments.insert(arguments.end(), {found, builder.scratch(ew_detector_scratch_bytes(&sizes))});
  builder.call("detection.h", "ew_detect", arguments);
}

}  // namespace edgewise::aot
