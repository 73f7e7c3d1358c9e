#include "cli/evaluate/scores.h"

#include <algorithm>
#include <cmath>

#include "evaluate/names.h"

namespace edgewise::cli {
namespace {

constexpr size_t kWorstListed = 24;
constexpr size_t kDisagreementsListed = 1000;

void set_share(Json& json, const std::string& key, int64_t right, size_t total) {
  const auto [low, high] = confidence_interval(right, static_cast<int64_t>(total));
  json.set(key, static_cast<double>(right) / static_cast<double>(total));
  json.set(key + "_interval", std::vector{low, high});
}

class Scorer {
 public:
  Scorer(const Dataset& data, AllAnswers all) : data_(data), all_(std::move(all)), first_(all_.models.front()) {}

  Json result(const std::vector<ScoredModel>& models) const {
    Json rows = Json::array();
    for (size_t m = 0; m < models.size(); ++m) {
      const ModelAnswers& model = all_.models[m];
      Json row = {{"model", models[m].name}};
      if (!data_.labels.empty()) add_accuracy(row, model);
      if (data_.annotations) add_precision(row, model);
      if (m > 0) add_agreement(row, model);
      row.update({{"latency_ms", model.latency_ms},
                  {"file_bytes", file_bytes(*models[m].loaded)},
                  {"notes", model.reading.notes}});
      if (!data_.labels.empty()) row.update({{"confusion", confusion(model)}, {"worst", worst(model)}});
      rows.push_back(row);
    }
    std::vector<std::string> skipped = data_.skipped;
    skipped.insert(skipped.end(), all_.skipped.begin(), all_.skipped.end());
    Json json = {{"inputs", all_.scored.size()}, {"skipped", skipped}, {"other_files", data_.strays}, {"models", rows}};
    add_disagreements(json);
    return json;
  }

 private:
  static size_t file_bytes(const LoadedModel& model) {
    size_t bytes = model.file().size();
    for (const auto& [name, content] : model.external_files()) bytes += content.size();
    return bytes;
  }

  int64_t truth(const ModelAnswers& model, size_t index) const { return model.reading.truths[data_.labels[index]]; }

  template <typename Test>
  int64_t count_where(Test test) const {
    return std::ranges::count_if(all_.scored, test);
  }

  void add_accuracy(Json& row, const ModelAnswers& model) const {
    set_share(row, "top1", count_where([&](size_t i) { return model.answers[i].best == truth(model, i); }),
              all_.scored.size());
    if (model.reading.kind != Reading::Kind::Scores) return;
    set_share(row, "top5", count_where([&](size_t i) { return model.answers[i].has_truth_in_top5; }),
              all_.scored.size());
  }

  template <typename Boxes>
  CocoPrecision precision_against(const ModelAnswers& model, Boxes objects_in) const {
    std::vector<PictureBoxes> annotated;
    std::vector<PictureBoxes> detected;
    for (const size_t index : all_.scored) {
      annotated.push_back(objects_in(index));
      detected.push_back(model.answers[index].boxes);
    }
    return coco_precision(annotated, detected);
  }

  void add_precision(Json& row, const ModelAnswers& model) const {
    if (!data_.annotations) return;
    const CocoPrecision precision =
        precision_against(model, [&boxes = data_.annotations->boxes](size_t index) { return boxes[index]; });
    row.update({{"map", precision.overall},
                {"map50", precision.at_50},
                {"map75", precision.at_75},
                {"map_small", precision.small},
                {"map_medium", precision.medium},
                {"map_large", precision.large}});
  }

  /// Models may number their classes differently, as with and without a background, if both have labels.
  bool can_be_compared(const Reading& reading) const {
    const ModelClasses& first = first_.reading.classes;
    return reading.classifies() && first_.reading.classifies() &&
           (reading.classes.count == first.count || (!reading.classes.labels.empty() && !first.labels.empty()));
  }

  bool agrees(const ModelAnswers& model, size_t index) const {
    const int64_t own = model.answers[index].best;
    const int64_t first = first_.answers[index].best;
    const bool both_named = !model.reading.classes.labels.empty() && !first_.reading.classes.labels.empty();
    if (!both_named) return own == first;
    const bool same_numbering = model.reading.classes.labels == first_.reading.classes.labels;
    return same_numbering ? own == first
                          : loosely(model.reading.name_of(own)) == loosely(first_.reading.name_of(first));
  }

  void add_agreement(Json& row, const ModelAnswers& model) const {
    constexpr double kSureScore = 0.5;
    if (can_be_compared(model.reading)) {
      set_share(row, "agreement", count_where([&](size_t i) { return agrees(model, i); }), all_.scored.size());
    } else if (model.reading.kind == Reading::Kind::Boxes && first_.reading.kind == Reading::Kind::Boxes) {
      const auto sure_boxes = [&](size_t index) {
        PictureBoxes boxes = first_.answers[index].boxes;
        std::erase_if(boxes, [](const CocoBox& box) { return box.score < kSureScore; });
        return boxes;
      };
      row.set("agreement", precision_against(model, sure_boxes).overall);
    }
    if (model.squares.empty()) return;
    double noise = 0;
    double signal = 0;
    for (const size_t index : all_.scored) {
      noise += model.squares[index].first;
      signal += model.squares[index].second;
    }
    row.set("difference", noise == 0 ? 0 : std::sqrt(noise / signal));
  }

  /// The cells of the matrix that are not 0, the largest first.
  Json confusion(const ModelAnswers& model) const {
    std::map<std::pair<int64_t, int64_t>, int64_t> counts;
    for (const size_t index : all_.scored) ++counts[{truth(model, index), model.answers[index].best}];
    std::vector<std::pair<std::pair<int64_t, int64_t>, int64_t>> cells(counts.begin(), counts.end());
    std::ranges::stable_sort(cells, std::greater(), [](const auto& cell) { return cell.second; });
    return array_of(cells, [&](const auto& cell) {
      const auto [real, predicted] = cell.first;
      return Json{{"truth", model.reading.name_of(real)},
                  {"predicted", model.reading.name_of(predicted)},
                  {"truth_index", real},
                  {"predicted_index", predicted},
                  {"count", cell.second}};
    });
  }

  /// The mistakes that it was surest of.
  Json worst(const ModelAnswers& model) const {
    std::vector<size_t> wrong = all_.scored;
    std::erase_if(wrong, [&](size_t i) { return model.answers[i].best == truth(model, i); });
    std::ranges::stable_sort(wrong, std::greater(),
                             [&](size_t i) { return model.answers[i].best_score - model.answers[i].true_score; });
    wrong.resize(std::min(wrong.size(), kWorstListed));
    return array_of(wrong, [&](size_t index) {
      const Answer& answer = model.answers[index];
      return Json{{"input", data_.name(index)},
                  {"truth", model.reading.name_of(truth(model, index))},
                  {"predicted", model.reading.name_of(answer.best)},
                  {"score", model.reading.kind == Reading::Kind::Scores ? Json(answer.best_score) : Json()}};
    });
  }

  void add_disagreements(Json& json) const {
    const auto is_comparable = [&](const ModelAnswers& model) { return can_be_compared(model.reading); };
    if (all_.models.size() == 1 || !std::ranges::all_of(all_.models, is_comparable)) return;
    std::vector<size_t> disputed = all_.scored;
    std::erase_if(disputed, [&](size_t index) {
      return std::ranges::all_of(all_.models, [&](const ModelAnswers& model) { return agrees(model, index); });
    });
    json.set("disagreement_count", disputed.size());
    disputed.resize(std::min(disputed.size(), kDisagreementsListed));
    json.set("disagreements", array_of(disputed, [&](size_t index) {
               const auto answer_of = [&](const ModelAnswers& model) {
                 return model.reading.name_of(model.answers[index].best);
               };
               return Json{
                   {"input", data_.name(index)},
                   {"truth", data_.labels.empty() ? Json() : Json(first_.reading.name_of(truth(first_, index)))},
                   {"predicted", array_of(all_.models, answer_of)}};
             }));
  }

  const Dataset& data_;
  AllAnswers all_;
  const ModelAnswers& first_;
};

}  // namespace

Json score_models(const std::vector<ScoredModel>& models, const Dataset& data, const ScoringOptions& options,
                  std::ostream& err) {
  require_input(models.size() > 1 || !data.labels.empty() || data.annotations,
                "the data has no labels, so there must be a second model to compare with the first");
  return Scorer(data, collect_answers(models, data, options, err)).result(models);
}

std::optional<double> main_figure(const Json& model) {
  for (const char* key : {"top1", "map", "agreement"}) {
    if (const Json figure = model[key]; !figure.is_null()) return figure.number();
  }
  return std::nullopt;
}

}  // namespace edgewise::cli
