// `quantize --max-drop --eval`.
#pragma once

#include <optional>
#include <string>

#include "cli/evaluate/eval.h"
#include "cli/write/convert.h"

namespace edgewise::cli {

struct TargetOptions {
  std::optional<double> most_drop;
  std::string path;
  DataOptions data;

  void add_flags(Parser& parser);
};

/// Scores quantised files beside their float model, as `eval` does.
class AccuracyTarget {
 public:
  AccuracyTarget(std::shared_ptr<const LoadedModel> model, const WritingOptions& writing, const TargetOptions& options,
                 std::ostream& err);

  /// Also says the file's score on `err`.
  bool is_met_by(const std::string& file);
  /// The scores of the float model and of this file, as text and as JSON fields.
  FileSummary summary_of(const std::string& file);

 private:
  double score_of(const std::string& file);

  ScoredModel float_model_;
  Dataset data_;
  ScoringOptions scoring_;
  double most_drop_;
  std::ostream& err_;
  std::string measure_ = "agreement";
  double float_score_ = 1;
  int64_t inputs_ = 0;  ///< How many the float model was scored on.
};

}  // namespace edgewise::cli
