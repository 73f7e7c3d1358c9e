#include "media/table_rows.h"

#include <charconv>

#include "base/text.h"

namespace edgewise {
namespace {

bool would_be_a_formula(std::string_view cell) {
  const bool is_numbers = cell.find_first_not_of("0123456789+-.e ") == std::string_view::npos && !cell.starts_with('+');
  return !is_numbers && std::string_view("=+-@\t\r").find(cell.front()) != std::string_view::npos;
}

}  // namespace

std::vector<TableRow> split_rows(std::string_view text, char delimiter) {
  std::vector<TableRow> rows;
  TableRow row{1, {""}};
  size_t line = 1;
  bool quoted = false;
  for (size_t i = 0; i <= text.size(); ++i) {
    const char letter = i < text.size() ? text[i] : '\n';
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    const bool ends_line = letter == '\n' || (letter == '\r' && next != '\n');
    if (ends_line) ++line;
    if (letter == '"' && quoted && next == '"') {
      row.cells.back() += text[++i];
    } else if (letter == '"' && (quoted || trimmed(row.cells.back()).empty())) {
      quoted = !quoted;
    } else if (letter == delimiter && !quoted) {
      row.cells.emplace_back();
    } else if (ends_line && (!quoted || i == text.size())) {
      for (std::string& cell : row.cells) cell = std::string(trimmed(cell));
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) rows.push_back(std::move(row));
      row = {line, {""}};
    } else if (letter != '\x1a' && letter != '\0') {
      row.cells.back() += letter;
    }
  }
  return rows;
}

std::string heading_key(std::string_view text) {
  std::string key = lower_case(text);
  std::erase_if(key, [](char letter) { return std::string_view(" \t_-.#\"'").find(letter) != std::string::npos; });
  return key;
}

std::optional<size_t> class_index(std::string_view text) {
  size_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  const std::string_view rest = text.substr(end - text.data());
  const bool is_whole = rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) == std::string::npos);
  return error == std::errc() && is_whole ? std::optional(index) : std::nullopt;
}

std::string csv_row(const Cells& cells) {
  Cells written;
  for (const std::string& cell : cells) {
    std::string& text = written.emplace_back(would_be_a_formula(cell) ? "'" + cell : cell);
    if (text.find_first_of("\",;\t\r\n") != std::string::npos) text = '"' + join(split(text, '"'), "\"\"") + '"';
  }
  return join(written, ",") + "\n";
}

}  // namespace edgewise
