#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "media/finding.h"

namespace edgewise::cli {

/// What the model said of one file, or of one frame or window of it.
struct ResultRow {
  std::string source;
  std::optional<int64_t> frame;
  std::optional<double> start_seconds;
  std::vector<Finding> findings;
  std::string error;
};

enum class RowFormat : uint8_t { Text, Csv, Json, JsonLines };

/// Writes each row at once, and keeps none.
class RowWriter {
 public:
  RowWriter(std::ostream& out, RowFormat format, std::string model)
      : out_(out), format_(format), model_(std::move(model)) {}

  /// Throws if nobody reads the output any more.
  void write(const ResultRow& row);
  /// There must have been a row.
  void finish();

 private:
  std::string opening() const;

  std::ostream& out_;
  RowFormat format_;
  std::string model_;
  bool has_begun_ = false;
};

}  // namespace edgewise::cli
