// The result of `eval`. Its JSON is what the text and the page are made from; docs/evaluating.md lists the fields.
#pragma once

#include "cli/evaluate/answers.h"
#include "media/json.h"

namespace edgewise::cli {

Json score_models(const std::vector<ScoredModel>& models, const Dataset& data, const ScoringOptions& options,
                  std::ostream& err);

/// What a gate judges one of the result's models by: its top-1, else its mAP, else its agreement with the first.
std::optional<double> main_figure(const Json& model);

}  // namespace edgewise::cli
