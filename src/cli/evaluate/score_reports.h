// The result of `eval`, for people.
#pragma once

#include <string>
#include <vector>

#include "media/json.h"

namespace edgewise::cli {

/// The headings, and then a row for each model.
std::vector<std::vector<std::string>> score_cells(const Json& result);
/// The same for the inputs on which the models disagree.
std::vector<std::vector<std::string>> disagreement_cells(const Json& result, size_t most);

std::string scores_text(const Json& result);
/// One page with nothing to fetch. It reads the worst pictures again, to show them.
std::string scores_page(const Json& result);

}  // namespace edgewise::cli
