#include "cli/common/json.h"
#include "cli/run/run.h"

namespace edgewise::cli {
namespace {

Json class_json(const ScoredClass& entry, const char* score_name) {
  return {
      {"index", entry.index}, {"label", entry.label.empty() ? Json() : Json(entry.label)}, {score_name, entry.score}};
}

Json content_json(const Classification& classification) {
  const auto entry_json = [](const ScoredClass& entry) { return class_json(entry, "score"); };
  return {{"kind", "classes"}, {"classes", array_of(classification.top, entry_json)}};
}

Json content_json(const Detections& detections) {
  const auto box_json = [](const Detection& box) {
    Json json = class_json(box.what, "score");
    json.update(Json{{"left", box.left}, {"top", box.top}, {"right", box.right}, {"bottom", box.bottom}});
    return json;
  };
  return {
      {"kind", "boxes"}, {"in_image_pixels", detections.in_picture}, {"boxes", array_of(detections.found, box_json)}};
}

Json content_json(const Segmentation& segmentation) {
  const auto share_json = [](const ScoredClass& entry) { return class_json(entry, "share"); };
  return {{"kind", "segmentation"}, {"classes", array_of(segmentation.shares, share_json)}};
}

Json content_json(const Summary& summary) {
  Json json = {{"kind", "summary"}, {"finite", summary.finite}};
  if (summary.finite > 0) {
    json.update(Json{{"min", summary.min}, {"mean", summary.mean}, {"max", summary.max}, {"max_at", summary.max_at}});
  }
  if (!summary.values.empty()) json.set("values", summary.values);
  if (!summary.strings.empty()) json.set("strings", summary.strings);
  return json;
}

Json window_json(const WindowFindings& window) {
  return {{"start_seconds", window.start_seconds}, {"outputs", array_of(window.findings, finding_json)}};
}

Json activity_json(const Activity& activity) {
  return {{"name", activity.output},
          {"highest", activity.highest},
          {"highest_at_seconds", activity.highest_at_seconds},
          {"threshold", activity.threshold},
          {"windows_above", activity.windows_above}};
}

}  // namespace

Json finding_json(const Finding& finding) {
  Json json = tensor_json(finding.output, finding.type);
  json.set("notes", finding.notes);
  json.update(std::visit([](const auto& content) { return content_json(content); }, finding.content));
  return json;
}

Json to_json(const RunResult& result) {
  Json json = {{"model", result.model}, {"inputs", array_of(result.inputs, input_json)}};
  if (result.windows.empty()) {
    json.set("outputs", array_of(result.findings, finding_json));
  } else {
    json.set("windows", array_of(result.windows, window_json));
    json.set("activity", array_of(result.activities, activity_json));
  }
  json.set("files", result.files);
  return json;
}

}  // namespace edgewise::cli
