// One model's answers to the inputs of a dataset.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/fed_model.h"
#include "evaluate/class_matching.h"
#include "evaluate/dataset.h"

namespace edgewise::cli {

struct ScoredModel {
  std::string name;
  std::shared_ptr<const LoadedModel> loaded;
  ModelOptions options;
  InputOptions inputs;
};

struct Answer {
  int64_t best = -1;  ///< The class that it puts first.
  float best_score = 0;
  float true_score = 0;
  bool has_truth_in_top5 = false;
  PictureBoxes boxes;
};

/// How a model's outputs are read. It follows from the first run, and then holds for all.
struct Reading {
  enum class Kind : uint8_t {
    Scores,  ///< One for each class, or a single one for the second of two.
    Label,   ///< The class itself.
    Boxes,
    Values,  ///< None of those, so the model can only be compared with another.
  };

  Kind kind = Kind::Values;
  size_t output = 0;
  ModelClasses classes;
  std::vector<int64_t> truths;  ///< The model's class for each of the data's.
  OutputGuide guide;
  Notes notes;

  bool classifies() const { return kind == Kind::Scores || kind == Kind::Label; }
  std::string name_of(int64_t index) const;
};

/// For one thread.
class Candidate {
 public:
  Candidate(const ScoredModel& model, const Dataset& data, std::ostream& err);

  /// From fresh state. Throws Error if this input cannot be read or run.
  void run(size_t index);
  /// After a run. Throws if the data's labels do not suit the model.
  Reading find_reading(const std::optional<LabelFile>& labels) const;
  Answer answer(size_t index, const Reading& reading) const;
  FedModel& model() { return model_; }

 private:
  void find_classes(Reading& reading, const std::optional<LabelFile>& labels) const;
  void match_categories(Reading& reading, const std::optional<LabelFile>& labels) const;
  PictureBoxes boxes(const Reading& reading) const;

  const Dataset& data_;
  InputOptions inputs_;
  FedModel model_;
  std::vector<size_t> open_;
  std::optional<ImagePlacement> placement_;
  Notes preprocessing_;
};

}  // namespace edgewise::cli
