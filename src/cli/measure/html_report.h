#pragma once

#include <string>
#include <vector>

#include "media/json.h"

namespace edgewise::cli {

/// One page, with no scripts and nothing to fetch, from results of `bench` or rows of `compare`.
std::string html_report(const std::vector<Json>& results);

}  // namespace edgewise::cli
