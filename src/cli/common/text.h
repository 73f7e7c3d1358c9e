// Laying out text for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "edgewise/tensor.h"

namespace edgewise::cli {

/// Indented columns. Cells may hold any bytes, such as names from a model: they are made printable.
class Table {
 public:
  /// One letter per column: 'r' aligns it right. Other columns align left.
  explicit Table(std::string_view alignment = "") : alignment_(alignment) {}

  void add(std::vector<std::string> cells);
  std::string text() const;
  /// The table under a heading, or nothing if it has no rows.
  std::string section(std::string_view heading) const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

/// Gives the first few reasons, and the number of the rest.
void warn_of_skipped(const std::vector<std::string>& skipped);

/// "a + b + c", or "a + 7 more + z".
std::string abridged(const std::vector<std::string>& names);
/// "3,504,872"
std::string with_commas(int64_t number);
/// "3.34 MiB"
std::string byte_count(int64_t bytes);
/// "12.345 ms", with more decimals when it is small.
std::string duration(double milliseconds);
/// "85.9%"
std::string percentage(double share);
/// "float32 [batch, 3, ?, ?]"
std::string declared_type(const TensorInfo& info);

}  // namespace edgewise::cli
