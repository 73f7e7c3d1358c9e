// Reading and writing the cells of CSV and its relatives.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

using Cells = std::vector<std::string>;

struct TableRow {
  size_t line = 0;
  Cells cells;
};

/// As RFC 4180 has it, with any line endings. Cells are trimmed; blank rows and blank cells at a row's end are left
/// out.
std::vector<TableRow> split_rows(std::string_view text, char delimiter);

/// A heading in lower case, without spaces or punctuation.
std::string heading_key(std::string_view text);
/// "7", or "7.0" as a data frame writes it.
std::optional<size_t> class_index(std::string_view text);

/// With its line ending. A cell that a spreadsheet would take for a formula gets an apostrophe before it.
std::string csv_row(const Cells& cells);

}  // namespace edgewise
