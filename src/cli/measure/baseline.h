// An earlier result of `compare` or `bench`, as a gate against regressions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/measure/comparison.h"

namespace edgewise::cli {

class Baseline {
 public:
  /// Throws, naming the file, unless it holds at least one measurement in a format that this version knows.
  explicit Baseline(std::string path);

  /// Adds `baseline` to each row that has a counterpart. Returns a line for each that is more than `percent` slower,
  /// beyond its own confidence interval; and one if no row has a counterpart, since the gate would then pass anything.
  std::vector<std::string> judge(std::vector<Json>& rows, std::optional<double> percent) const;

 private:
  struct Entry {
    Combination combination;
    std::string model_hash;
    std::string cpu;
    double median_ms = 0;
  };

  void read(const Json& document);
  const Entry* counterpart(const Json& row) const;

  std::string path_;
  std::vector<Entry> entries_;
};

}  // namespace edgewise::cli
