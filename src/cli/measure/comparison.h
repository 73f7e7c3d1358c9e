// The rows of `compare`: each sums up several results of `bench`, in the same fields.
#pragma once

#include <string>
#include <vector>

#include "media/json.h"

namespace edgewise::cli {

struct Combination {
  std::string model;
  std::string board;  ///< Blank for this machine.
  std::string backends;
  int threads = 1;

  /// Of a row, or of a result of `bench`.
  static Combination of(const Json& result);
  /// With the model's file name, not its path.
  std::string label() const;
};

/// If `failure` is not blank, the row has only that and what was to be measured.
Json comparison_row(const Combination& combination, const std::vector<Json>& rounds, const std::string& failure);

/// The headings, and then the cells of each row.
std::vector<std::vector<std::string>> comparison_cells(const std::vector<Json>& rows);
std::string comparison_text(const std::vector<Json>& rows);

}  // namespace edgewise::cli
