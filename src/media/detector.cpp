#include "media/detector.h"

#include <algorithm>
#include <cmath>

#include "formats/tflite/custom_options.h"
#include "graph/types.h"
#include "media/values.h"

namespace edgewise {
namespace {

using Ports = std::span<const SourceSignature::Port>;

constexpr BoxFormat kTensorFlowBoxes{.positions = {1, 0, 3, 2}};

/// From what each output is called, and what a convention calls the boxes, classes, scores and count.
template <typename Name>
std::optional<Detector> find_roles(const std::vector<Name>& outputs, const std::array<Name, 4>& roles) {
  std::array<size_t, 4> at{};
  for (size_t i = 0; i < at.size(); ++i) at[i] = std::ranges::find(outputs, roles[i]) - outputs.begin();
  if (std::max({at[0], at[1], at[2]}) == outputs.size()) return std::nullopt;
  return Detector{at[0], at[1], at[2], at[3] < outputs.size() ? std::optional(at[3]) : std::nullopt};
}

/// The tensor that an output is a quantised or dequantised copy of, or else the output itself.
TensorId before_conversion(const SourceGraph& graph, TensorId output) {
  for (const SourceNode& node : graph.nodes) {
    const bool converts = (node.op == "QUANTIZE" || node.op == "DEQUANTIZE") && node.inputs.size() == 1;
    if (converts && node.outputs == std::vector{output}) return node.inputs[0];
  }
  return output;
}

std::optional<Detector> by_operator(const SourceGraph& graph, Ports outputs) {
  const auto node = std::ranges::find(graph.nodes, "TFLite_Detection_PostProcess", &SourceNode::op);
  if (node == graph.nodes.end() || node->outputs.size() != 4) return std::nullopt;
  std::vector<TensorId> tensors;
  for (const SourceSignature::Port& port : outputs) tensors.push_back(before_conversion(graph, port.tensor));
  const std::vector<TensorId>& made = node->outputs;
  std::optional<Detector> detector = find_roles(tensors, {made[0], made[1], made[2], made[3]});
  if (!detector) return std::nullopt;
  detector->format = kTensorFlowBoxes;
  detector->class_count = tflite::CustomOptions(node->options).integer("num_classes");
  return detector;
}

std::optional<Detector> by_metadata(Ports outputs, const ModelMetadata& metadata) {
  std::vector<std::string_view> names;
  for (const SourceSignature::Port& port : outputs) names.push_back(metadata.of(port.tensor).name);
  std::optional<Detector> detector = find_roles(names, {"location", "category", "score", "number of detections"});
  if (!detector) return std::nullopt;
  const std::optional<BoxFormat>& format = metadata.of(outputs[detector->boxes].tensor).box_format;
  if (!format) return std::nullopt;
  detector->format = *format;
  detector->first_class = FirstClass::AsListed;
  return detector;
}

std::optional<Detector> by_names(const SourceGraph& graph, Ports outputs) {
  std::vector<std::string_view> names;
  for (const SourceSignature::Port& port : outputs) {
    names.push_back(std::string_view(port.name).substr(0, port.name.rfind(":0")));
  }
  std::optional<Detector> detector =
      find_roles(names, {"detection_boxes", "detection_classes", "detection_scores", "num_detections"});
  if (detector) {
    detector->format = kTensorFlowBoxes;
  } else {
    // Other exporters use these names too, with a batch axis and other conventions.
    detector = find_roles(names, {"boxes", "labels", "scores", "num_detections"});
    if (!detector || graph.tensors[outputs[detector->boxes].tensor].info.type.rank() != 2) return std::nullopt;
    detector->format.in_pixels = true;
  }
  detector->first_class = FirstClass::Background;
  return detector;
}

/// Clipped to the picture.
double edge_in_picture(double edge, bool in_pixels, const PictureSize& extent) {
  const double pixel = extent.to_picture(in_pixels ? edge / extent.input_size : edge);
  return std::clamp<double>(pixel, 0, extent.picture_size);
}

}  // namespace

std::optional<Detector> recognise_detector(const SourceGraph& graph, Ports outputs, const ModelMetadata& metadata) {
  if (auto detector = by_operator(graph, outputs)) return detector;
  if (auto detector = by_metadata(outputs, metadata)) return detector;
  return by_names(graph, outputs);
}

bool has_detections(const Detector& detector, std::span<const Tensor* const> outputs) {
  const Tensor& scores = *outputs[detector.scores];
  const Tensor& boxes = *outputs[detector.boxes];
  return squeezed(scores.shape()).size() <= 1 && outputs[detector.classes]->size() == scores.size() &&
         boxes.size() == 4 * scores.size() && boxes.shape().back() == 4 &&
         (!detector.count || outputs[*detector.count]->size() == 1);
}

Detections read_detections(const Detector& detector, std::span<const Tensor* const> outputs, const Labels& labels,
                           double threshold, const std::optional<ImagePlacement>& placement) {
  const std::vector<double> boxes = real_values(*outputs[detector.boxes]);
  const std::vector<double> classes = real_values(*outputs[detector.classes]);
  const std::vector<double> scores = real_values(*outputs[detector.scores]);
  const double count = detector.count ? std::round(real_values(*outputs[*detector.count])[0]) : HUGE_VAL;

  Detections result{.in_picture = placement.has_value()};
  for (size_t i = 0; i < scores.size() && static_cast<double>(i) < count; ++i) {
    std::array<double, 4> edges{};
    for (size_t side = 0; side < edges.size(); ++side) {
      const double edge = boxes[4 * i + detector.format.positions[side]];
      edges[side] = !placement
                        ? edge
                        : edge_in_picture(edge, detector.format.in_pixels, side % 2 == 0 ? placement->x : placement->y);
    }
    const bool is_box = edges[0] < edges[2] && edges[1] < edges[3] && std::abs(classes[i]) <= kMaxElements;
    if (!is_box || !(scores[i] >= threshold)) continue;
    result.found.push_back(
        {scored_class(std::llround(classes[i]), labels, scores[i]), edges[0], edges[1], edges[2], edges[3]});
  }
  std::ranges::stable_sort(result.found, std::greater(), [](const Detection& box) { return box.what.score; });
  return result;
}

}  // namespace edgewise
