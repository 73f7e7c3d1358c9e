#include "evaluate/file_table.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/os/path.h"
#include "base/text.h"
#include "evaluate/names.h"
#include "media/array_input.h"
#include "media/table_rows.h"

namespace edgewise {
namespace {

/// The likeliest first. Names are preferred to numbers, since they can be checked against the model's labels.
constexpr std::string_view kLabelHeadings[] = {"labelname", "classname",  "label",     "class", "category",
                                               "target",    "labels",     "truth",     "y",     "labelid",
                                               "classid",   "labelindex", "classindex"};

struct FileColumn {
  std::vector<TableRow> rows;
  size_t column = 0;
  std::pair<int64_t, int64_t> merit;  ///< Among the first rows: how many name a file, and how many cells those have.
};

FileColumn find_file_column(std::string_view text, FileFinder& finder) {
  constexpr size_t kRowsTried = 50;
  constexpr size_t kColumnsTried = 20;
  FileColumn best;
  // A space divides the two columns of Caffe's lists. It comes last, and is believed only if it finds more files.
  for (const char delimiter : {',', ';', '\t', '|', ' '}) {
    const std::vector<TableRow> rows = split_rows(text, delimiter);
    for (size_t column = 0; column < kColumnsTried; ++column) {
      std::pair<int64_t, int64_t> merit;
      for (const TableRow& row : std::span(rows).first(std::min(rows.size(), kRowsTried))) {
        if (column >= row.cells.size() || !is_file(finder.path_of(row.cells[column]))) continue;
        merit = {merit.first + 1, merit.second + (delimiter == ' ' ? 0 : std::ssize(row.cells))};
      }
      if (merit > best.merit) best = {rows, column, merit};
    }
  }
  require_input(best.merit.first > 0,
                "none of its columns names files that are beside it: --images says where they are");
  return best;
}

std::optional<size_t> find_label_column(const Cells& headings, std::span<const TableRow> rows, size_t file_column) {
  size_t width = headings.size();
  for (const TableRow& row : rows) width = std::max(width, row.cells.size());
  if (width == 1) return std::nullopt;
  for (const std::string_view wanted : kLabelHeadings) {
    const auto found = static_cast<size_t>(std::ranges::find(headings, wanted, heading_key) - headings.begin());
    if (found < headings.size() && found != file_column) return found;
  }
  // A data frame writes its row numbers first, under no heading.
  const size_t first = width == 3 && file_column > 0 && !headings.empty() && headings[0].empty() ? 1 : 0;
  require_input(width - first == 2, "it is not clear which of its {} columns has the labels: head that one 'label'",
                width);
  return file_column == first ? first + 1 : first;
}

/// "7" for "7.0" or "7.000e+00", as pandas and NumPy write it.
std::string plain_label(const std::string& cell) {
  const std::optional<std::vector<double>> numbers = parse_numbers(cell);
  const bool is_real = numbers && numbers->size() == 1 && cell.find_first_of(".+") != std::string::npos;
  return is_real && numbers->front() == std::floor(numbers->front()) ? fmt::format("{:.0f}", numbers->front()) : cell;
}

}  // namespace

std::string FileFinder::entry_like(const std::string& folder, const std::string& name) {
  const auto [listing, is_new] = listings_.try_emplace(folder);
  if (const std::string place = path_in(folder, "."); is_new && is_folder(place)) {
    for (const std::string& entry : names_in_folder(place)) listing->second.emplace(without_case(entry), entry);
  }
  const std::string key = without_case(name);
  return listing->second.count(key) == 1 ? listing->second.find(key)->second : "";
}

std::string FileFinder::path_of(std::string name) {
  std::string as_written = path_in(folder_, name);
  if (path_exists(as_written)) return as_written;
  std::ranges::replace(name, '\\', '/');
  std::string path = folder_;
  for (const std::string& part : parts_of(name)) {
    const std::string entry = path_exists(path_in(path, part)) ? part : entry_like(path, part);
    if (entry.empty()) return as_written;
    path = path_in(path, entry);
  }
  return path;
}

Dataset dataset_of_table(std::string_view text, const std::string& folder) {
  FileFinder finder(folder);
  const FileColumn table = find_file_column(text, finder);
  const size_t file_column = table.column;
  // What comes before the first row that names a file is titles, and then the headings.
  const auto first = std::ranges::find_if(table.rows, [&](const TableRow& row) {
    if (file_column >= row.cells.size()) return false;
    const std::string& cell = row.cells[file_column];
    return is_file(finder.path_of(cell)) || is_meant_as_input(cell, false);
  });
  const Cells headings = first != table.rows.begin() ? first[-1].cells : Cells();
  const std::span<const TableRow> rows(first, table.rows.end());
  const std::optional<size_t> label_column = find_label_column(headings, rows, file_column);

  Dataset data;
  for (const auto& [line, cells] : rows) {
    if (cells == headings || (cells.size() == 1 && cells[0].starts_with('#'))) continue;
    const auto cell = [&row = cells](size_t column) { return column < row.size() ? row[column] : ""; };
    if (cell(file_column).empty() || (label_column && cell(*label_column).empty())) {
      data.skipped.push_back(fmt::format("line {}: it has no {}", line, cell(file_column).empty() ? "file" : "label"));
      continue;
    }
    data.files.push_back(finder.path_of(cell(file_column)));
    if (!label_column) continue;
    data.add_label(plain_label(cell(*label_column)));
  }
  if (data.files.empty() && !data.skipped.empty()) fail(ErrorKind::InvalidArgument, "{}", data.skipped.front());
  return data;
}

}  // namespace edgewise
