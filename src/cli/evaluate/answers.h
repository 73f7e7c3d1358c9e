// Running every model on every input, on all the cores.
#pragma once

#include <functional>
#include <iosfwd>

#include "cli/evaluate/candidate.h"

namespace edgewise::cli {

struct ScoringOptions {
  std::optional<LabelFile> labels;
  bool measures_latency = true;
  /// Called on the caller's thread. It may throw to stop the work.
  std::function<void(size_t done, size_t total)> progress;
};

struct ModelAnswers {
  Reading reading;
  std::vector<Answer> answers;  ///< For each input.
  /// Against the first model's outputs, for each input: the squared norms of the difference and of those. Empty for the
  /// first, and for a model whose outputs have other sizes.
  std::vector<std::pair<double, double>> squares;
  std::optional<double> latency_ms;
};

struct AllAnswers {
  std::vector<ModelAnswers> models;
  std::vector<size_t> scored;        ///< The inputs that every model answered, in order.
  std::vector<std::string> skipped;  ///< The others, each with the reason.
};

/// Throws if no input can be scored.
AllAnswers collect_answers(const std::vector<ScoredModel>& models, const Dataset& data, const ScoringOptions& options,
                           std::ostream& err);

}  // namespace edgewise::cli
