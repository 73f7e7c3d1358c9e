#include "media/interpret.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/types.h"
#include "media/json.h"
#include "media/segmentation.h"
#include "media/values.h"

namespace edgewise {
namespace {

constexpr size_t kFewValues = 64;
constexpr double kMostClasses = 200;  // ADE20K has 150. Bytes that go higher are more likely a grey picture.

Summary summarise(std::vector<double> values, const Shape& shape) {
  Summary summary;
  int64_t highest = 0;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (!std::isfinite(values[i])) continue;
    const bool first = summary.finite++ == 0;
    if (first || values[i] > values[highest]) highest = i;
    summary.min = first ? values[i] : std::min(summary.min, values[i]);
    summary.mean += (values[i] - summary.mean) / static_cast<double>(summary.finite);
  }
  if (summary.finite > 0) {
    summary.max = values[highest];
    const Index strides = strides_of(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) summary.max_at.push_back(highest / strides[axis] % shape[axis]);
  }
  if (values.size() <= kFewValues) summary.values = std::move(values);
  return summary;
}

Classification classify(const std::vector<double>& scores, const Labels& labels, int64_t top) {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t index) { return scores[index]; });
  order.resize(std::min<int64_t>(top, std::ssize(order)));
  Classification result;
  for (const int64_t index : order) result.top.push_back(scored_class(index, labels, scores[index]));
  return result;
}

bool all_within(const std::vector<double>& values, double lowest, double highest) {
  return std::ranges::all_of(values, [&](double value) { return value >= lowest && value <= highest; });
}

/// Whether each cell's values are from 0 to 1 and add up to 1, as nearly as their type allows.
bool are_probabilities(const std::vector<double>& values, const Grid& grid, const TensorType& type) {
  const double rounding = is_quantized(type) ? std::abs(type.quantization.scale()) / 2 : 0;
  const double tolerance = std::min(0.5, 0.01 + rounding * static_cast<double>(grid.channels));
  for (int64_t cell = 0; cell < grid.cells(); ++cell) {
    double sum = 0;
    for (int64_t channel = 0; channel < grid.channels; ++channel) sum += values[grid.index(cell, channel)];
    if (std::abs(sum - 1) > tolerance) return false;
  }
  return all_within(values, 0, 1.001);
}

class Interpreter {
 public:
  Interpreter(const OutputGuide& guide, std::span<const Tensor* const> outputs) : guide_(guide), outputs_(outputs) {}

  std::vector<Finding> findings() {
    const bool detects = guide_.detector && has_detections(*guide_.detector, outputs_);
    std::vector<Finding> result;
    if (detects) result.push_back(detect(*guide_.detector));
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (!detects || !guide_.detector->uses(i)) result.push_back(examine(i));
    }
    if (guide_.labels && !labels_used_) {
      require_input(misfit_.empty(), "{} has {} labels, but {}", guide_.labels->name(), guide_.labels->count(),
                    misfit_);
      if (!result.empty()) result[0].notes.emplace_back("the labels were not used: no output is one list of classes");
    }
    return result;
  }

 private:
  const std::optional<LabelFile>& label_file(size_t output) const {
    return guide_.labels ? guide_.labels : guide_.outputs[output].labels;
  }

  /// The user's if they fit, else the metadata's, else none.
  Labels labels_for(size_t output, int64_t classes, Notes& notes) {
    if (guide_.labels) {
      if (std::optional<Labels> labels = guide_.labels->fit(classes, notes)) {
        labels_used_ = true;
        return *labels;
      }
      if (misfit_.empty()) misfit_ = fmt::format("output '{}' has {} classes", guide_.outputs[output].name, classes);
    }
    const std::optional<LabelFile>& packed = guide_.outputs[output].labels;
    if (!packed) return {};
    if (std::optional<Labels> labels = packed->fit(classes, notes)) return *labels;
    notes.push_back(fmt::format("{} ignored: {} labels for {} classes", packed->name(), packed->count(), classes));
    return {};
  }

  Labels unchecked_labels(size_t output, FirstClass first, Notes& notes) {
    labels_used_ = true;
    return label_file(output) ? label_file(output)->unchecked(first, notes) : Labels();
  }

  /// A mask's file may name both sides, or only what the mask shows.
  Labels mask_labels(size_t output, Notes& notes) {
    Labels labels = labels_for(output, label_file(output) && label_file(output)->count() == 1 ? 1 : 2, notes);
    if (labels.empty()) labels = {fmt::format("above {:g}", guide_.threshold)};
    if (labels.size() == 1) labels.insert(labels.begin(), "background");
    return labels;
  }

  Finding detect(const Detector& detector) {
    Finding finding{guide_.outputs[detector.boxes].name, outputs_[detector.boxes]->type()};
    const Labels labels = detector.class_count
                              ? labels_for(detector.classes, *detector.class_count, finding.notes)
                              : unchecked_labels(detector.classes, detector.first_class, finding.notes);
    Detections detections = read_detections(detector, outputs_, labels, guide_.threshold, guide_.placement);
    if (guide_.top && *guide_.top < std::ssize(detections.found)) detections.found.resize(*guide_.top);
    finding.notes.push_back(fmt::format("boxes that score at least {:g}", guide_.threshold));
    finding.content = std::move(detections);
    return finding;
  }

  Finding examine(size_t output) {
    const Tensor& tensor = *outputs_[output];
    Finding finding{guide_.outputs[output].name, tensor.type()};
    std::vector<double> values = real_values(tensor);
    const bool has_nan = std::ranges::any_of(values, [](double value) { return std::isnan(value); });
    if (tensor.element() == DataType::Complex64) {
      finding.notes.emplace_back("magnitudes");
    } else if (!has_nan && (try_classes(output, values, finding) || try_segmentation(output, values, finding))) {
      return finding;
    }
    Summary summary = summarise(std::move(values), tensor.shape());
    if (const Labels& strings = guide_.outputs[output].strings; !strings.empty()) {
      for (const double index : summary.values) summary.strings.push_back(strings.at(static_cast<size_t>(index)));
    }
    finding.content = std::move(summary);
    return finding;
  }

  bool try_classes(size_t output, const std::vector<double>& scores, Finding& finding) {
    const TensorType& type = finding.type;
    const bool holds_scores = is_float(type.element) || is_quantized(type) || is_8_bit(type.element);
    if (!holds_scores || squeezed(type.shape).size() != 1 || scores.empty()) return false;
    const Labels labels = labels_for(output, std::ssize(scores), finding.notes);
    const bool probabilities = are_probabilities(scores, {1, 1, std::ssize(scores)}, type);
    if (labels.empty() && !probabilities && !guide_.top) {
      if (outputs_.size() == 1) finding.notes.emplace_back("if these are class scores, --labels or --top ranks them");
      return false;
    }
    if (!all_within(scores, 0, 1.001)) finding.notes.emplace_back("the scores are not probabilities");
    finding.content = classify(scores, labels, guide_.top.value_or(guide_.default_top));
    return true;
  }

  bool try_segmentation(size_t output, const std::vector<double>& values, Finding& finding) {
    const std::optional<Grid> grid = guide_.placement ? find_grid(finding.type.shape, *guide_.placement) : std::nullopt;
    if (!grid) return false;
    const ImagePlacement& placement = *guide_.placement;
    const bool full_size = grid->width == placement.x.input_size && grid->height == placement.y.input_size;
    const bool likely =
        (full_size && !guide_.outputs[output].is_inner) || (guide_.wants_drawing && outputs_.size() == 1);
    const DataType element = finding.type.element;

    CellMeaning meaning = CellMeaning::ClassScores;
    Labels labels;
    if (grid->channels > 1) {
      // Up to four channels may be a picture or a flow field.
      labels = labels_for(output, grid->channels, finding.notes);
      if (labels.empty() && !(likely && grid->channels > 4) && !are_probabilities(values, *grid, finding.type))
        return false;
    } else if (likely && all_within(values, 0, 1.001) && (is_float(element) || is_quantized(finding.type))) {
      meaning = CellMeaning::Mask;
      labels = mask_labels(output, finding.notes);
    } else if (likely && !is_float(element) && !is_quantized(finding.type) && all_within(values, 0, kMostClasses)) {
      meaning = CellMeaning::ClassIndex;
      labels = unchecked_labels(output, FirstClass::AsListed, finding.notes);
    } else {
      return false;
    }
    finding.content = segment(values, *grid, meaning, guide_.threshold, labels, placement);
    return true;
  }

  const OutputGuide& guide_;
  std::span<const Tensor* const> outputs_;
  bool labels_used_ = false;
  std::string misfit_;  ///< The first output with classes that the user's labels did not fit.
};

}  // namespace

void OutputGuide::Output::decode_as(const EncodedValue& value) {
  if (value.kind == EncodedValue::Kind::Strings) strings = value.texts;
  if (value.kind != EncodedValue::Kind::Maps) return;
  std::vector<std::string> keys = value.texts;
  for (const int64_t key : value.integers) keys.push_back(std::to_string(key));
  labels.emplace("the model's keys", Json(keys).dump());
}

std::vector<Finding> interpret(const OutputGuide& guide, std::span<const Tensor* const> outputs) {
  return Interpreter(guide, outputs).findings();
}

}  // namespace edgewise
