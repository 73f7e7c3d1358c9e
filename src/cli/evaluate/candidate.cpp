#include "cli/evaluate/candidate.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/text.h"
#include "cli/common/model_setup.h"
#include "evaluate/names.h"
#include "graph/types.h"
#include "media/array_input.h"
#include "media/values.h"

namespace edgewise::cli {
namespace {

bool is_one_label(const Tensor* output) {
  return output->size() == 1 && is_one_of(output->element(), {DataType::Int32, DataType::Int64}) &&
         !is_quantized(output->type());
}

bool is_list_of_scores(const Tensor* output) {
  return squeezed(output->shape()).size() == 1 && output->size() > 1 &&
         (is_float(output->element()) || is_quantized(output->type()) || is_8_bit(output->element()));
}

/// Ties are settled as in scikit-learn: the first class for the best, and the last for a place among the five.
Answer answer_from_scores(std::vector<double> scores, int64_t truth) {
  constexpr int64_t kPlaces = 5;
  if (scores.size() == 1) scores.insert(scores.begin(), 1 - scores[0]);
  require_input(std::ranges::none_of(scores, [](double score) { return std::isnan(score); }), "a score is NaN");
  Answer answer{std::ranges::max_element(scores) - scores.begin()};
  answer.best_score = static_cast<float>(scores[answer.best]);
  if (truth < 0) return answer;
  answer.true_score = static_cast<float>(scores[truth]);
  int64_t ahead = 0;
  for (int64_t i = 0; i < std::ssize(scores); ++i)
    ahead += std::pair(scores[i], i) > std::pair(scores[truth], truth) ? 1 : 0;
  answer.has_truth_in_top5 = ahead < kPlaces;
  return answer;
}

/// A single score stands for two classes only if it is a probability: a logit would be cut at 0, not at a half.
bool ends_in_sigmoid(const FedModel& model, size_t output) {
  const std::vector<SourceNode>& nodes = model.runner->model().source().graphs[model.entry.graph].nodes;
  TensorId tensor = model.entry.outputs[output].tensor;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::count(node->outputs, tensor) == 0 || node->inputs.empty()) continue;
    const std::string op = lower_case(node->op);
    if (!is_one_of<std::string_view>(op, {"identity", "reshape", "squeeze", "flatten", "quantize", "dequantize",
                                          "quantizelinear", "dequantizelinear"})) {
      return op == "sigmoid" || op == "logistic";
    }
    tensor = node->inputs[0];
  }
  return false;
}

}  // namespace

std::string Reading::name_of(int64_t index) const {
  if (index >= 0 && index < std::ssize(classes.labels) && !classes.labels[index].empty()) return classes.labels[index];
  return std::to_string(index);
}

Candidate::Candidate(const ScoredModel& model, const Dataset& data, std::ostream& err)
    : data_(data),
      inputs_(model.inputs),
      model_(model.loaded, model.options, {}, err),
      open_(model_.open_inputs(inputs_)) {
  const size_t given = data.arrays.empty() ? 1 : data.arrays.size();
  require_input(open_.size() == given, "{}: it has {} inputs to fill, and the data {}: --input gives one a fixed value",
                model.name, open_.size(), given);
  if (given == 1 || data.arrays.front().first == "arr_0") return;
  for (size_t i = 0; i < given; ++i) open_[i] = model_.runner->input_index(data.arrays[i].first);
}

void Candidate::run(size_t index) {
  Runner& runner = *model_.runner;
  runner.reset_state();
  if (data_.arrays.empty()) {
    InputOptions inputs = inputs_;
    inputs.named.emplace_back(runner.inputs()[open_[0]].name, as_source(data_.files[index]));
    const Feed feed = model_.feed(inputs);
    placement_ = feed.picture ? std::optional(feed.picture->placement) : std::nullopt;
    preprocessing_ = feed.inputs[open_[0]].notes;
  } else {
    model_.feed(inputs_, open_);
    preprocessing_.clear();
    for (size_t i = 0; i < open_.size(); ++i) {
      runner.set_input(open_[i], array_to_tensor(data_.row(i, index), wanted_input(runner, open_[i], model_.options),
                                                 preprocessing_));
    }
  }
  model_.run();
}

void Candidate::find_classes(Reading& reading, const std::optional<LabelFile>& labels) const {
  const std::vector<const Tensor*> outputs = model_.shown_outputs();
  const auto first = [&](auto test) {
    return static_cast<size_t>(std::ranges::find_if(outputs, test) - outputs.begin());
  };
  ModelClasses& classes = reading.classes;
  // A classifier that gives its label knows best: an SVM's scores are those of pairs of classes.
  if (reading.output = first(is_one_label); reading.output < outputs.size()) {
    reading.kind = Reading::Kind::Label;
    classes.labels = reading.guide.outputs[reading.output].strings;
    if (classes.labels.empty() && labels) classes.labels = labels->unchecked(FirstClass::AsListed, reading.notes);
    classes.count = std::ssize(classes.labels);
    return;
  }
  const bool is_binary = outputs.size() == 1 && outputs[0]->size() == 1 && ends_in_sigmoid(model_, 0);
  reading.output = is_binary ? 0 : first(is_list_of_scores);
  if (reading.output == outputs.size()) return;
  reading.kind = Reading::Kind::Scores;
  classes.count = is_binary ? 2 : outputs[reading.output]->size();
  const std::optional<LabelFile>& file = labels ? labels : reading.guide.outputs[reading.output].labels;
  if (!file) return;
  classes.labels = file->fit(classes.count, reading.notes).value_or(Labels());
  require_input(!classes.labels.empty() || !labels, "{} has {} labels, but output '{}' has {} classes", file->name(),
                file->count(), reading.guide.outputs[reading.output].name, classes.count);
  Notes unused;
  const int64_t added = classes.count - std::ssize(file->unchecked(FirstClass::AsListed, unused));
  classes.first = labels && std::abs(added) == 1 ? added : 0;
}

void Candidate::match_categories(Reading& reading, const std::optional<LabelFile>& labels) const {
  const Detector& detector = reading.guide.detector.value_or(Detector());
  const std::optional<LabelFile>& file = labels ? labels : reading.guide.outputs[detector.classes].labels;
  if (!file) fail(ErrorKind::InvalidArgument, "it has no labels to match with the categories: give --labels");
  const std::optional<Labels> fitted =
      detector.class_count ? file->fit(*detector.class_count, reading.notes) : std::nullopt;
  const LabelIndex index(fitted ? *fitted : file->unchecked(detector.first_class, reading.notes));
  std::vector<std::string> unknown;
  for (const std::string& category : data_.annotations.value_or(CocoAnnotations()).categories) {
    reading.truths.push_back(index.find(category).value_or(-1));
    if (reading.truths.back() < 0) unknown.push_back(category);
  }
  require_input(unknown.size() < reading.truths.size(), "none of its labels is one of the data's categories");
  if (!unknown.empty())
    warn(fmt::format("{} has no label for these categories: {}", file->name(), join(unknown, ", ")));
}

Reading Candidate::find_reading(const std::optional<LabelFile>& labels) const {
  Reading reading{.guide = model_.guide(), .notes = preprocessing_};
  if (reading.guide.detector && placement_ && has_detections(*reading.guide.detector, model_.shown_outputs())) {
    reading.kind = Reading::Kind::Boxes;
    if (data_.annotations) match_categories(reading, labels);
  } else {
    find_classes(reading, labels);
  }
  require_input(!data_.annotations || reading.kind == Reading::Kind::Boxes, "it gives no finished boxes to score");
  if (data_.labels.empty()) return reading;
  require_input(
      reading.classifies(),
      "no output is one list of class scores: --outputs chooses one, and --no-labels only compares the models");
  reading.truths = match_classes(data_.classes, reading.classes, reading.notes);
  // The data's names serve where the model has none.
  if (reading.classes.labels.empty() && reading.classes.count > 0) {
    reading.classes.labels.resize(reading.classes.count);
    for (size_t i = 0; i < reading.truths.size(); ++i) reading.classes.labels[reading.truths[i]] = data_.classes[i];
  }
  return reading;
}

PictureBoxes Candidate::boxes(const Reading& reading) const {
  const Detector& detector = reading.guide.detector.value_or(Detector());
  require_input(placement_ && has_detections(detector, model_.shown_outputs()), "the model gave no list of boxes");
  PictureBoxes boxes;
  for (const Detection& box : read_detections(detector, model_.shown_outputs(), {}, 0, placement_).found) {
    const auto category = std::ranges::find(reading.truths, box.what.index);
    if (data_.annotations && category == reading.truths.end()) continue;
    const double width = box.right - box.left;
    const double height = box.bottom - box.top;
    boxes.push_back({data_.annotations ? category - reading.truths.begin() : box.what.index, box.left, box.top, width,
                     height, box.what.score, width * height});
  }
  return boxes;
}

Answer Candidate::answer(size_t index, const Reading& reading) const {
  if (reading.kind == Reading::Kind::Boxes) return {.boxes = boxes(reading)};
  if (reading.kind == Reading::Kind::Values) return {};
  const Tensor& output = *model_.shown_outputs()[reading.output];
  const int64_t wanted = reading.kind == Reading::Kind::Label ? 1 : reading.classes.count;
  require_input(output.size() == wanted || (wanted == 2 && output.size() == 1),
                "the output is {}, unlike the first input's", output.type());
  if (reading.kind == Reading::Kind::Label) return {integer_at(output, 0)};
  return answer_from_scores(real_values(output), data_.labels.empty() ? -1 : reading.truths[data_.labels[index]]);
}

}  // namespace edgewise::cli
