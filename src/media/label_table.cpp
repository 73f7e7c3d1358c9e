#include "media/label_table.h"

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "base/text.h"
#include "media/json.h"
#include "media/notes.h"
#include "media/table_rows.h"

namespace edgewise {
namespace {

// In lower case, without spaces or punctuation, and the likeliest first.
constexpr std::string_view kNameHeadings[] = {"displayname", "classname",   "labelname", "categoryname", "name",
                                              "label",       "class",       "category",  "names",        "labels",
                                              "classes",     "description", "commonname"};
constexpr std::string_view kIndexHeadings[] = {"index",   "idx",     "classindex", "labelindex", "classidx", "labelidx",
                                               "trainid", "classid", "labelid",    "categoryid", "id",       "label",
                                               "class",   "target",  "number",     "no",         ""};
constexpr std::string_view kListKeys[] = {"id2label", "label_names", "labels",     "class_names",
                                          "names",    "classes",     "categories", "label2id"};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// A number, a colour, or an identifier of WordNet's or Freebase's.
bool is_code(const std::string& cell) {
  const bool is_number = cell.find_first_not_of("0123456789+-.,e%() ") == std::string::npos;
  const bool is_synset = cell.size() == 9 && cell[0] == 'n' && class_index(cell.substr(1));
  const bool is_mid = cell.size() > 3 && cell[0] == '/' && cell[2] == '/';
  return is_number || is_synset || is_mid || cell.starts_with('#');
}

void add_label(LabelTable& table, size_t index, std::string name) {
  require_input(table.emplace(index, std::move(name)).second, "class {} is named twice", index);
}

/// Records of the same fields, as the rows of a table or the items of a JSON list are.
class Records {
 public:
  Records(Cells headings, std::vector<Cells> rows) : headings_(std::move(headings)), rows_(std::move(rows)) {}

  size_t width() const { return rows_.front().size(); }

  std::optional<size_t> index_column() const {
    const auto holds_indices = [&](size_t column) { return all_in(column, class_index); };
    if (const auto headed = headed_column(kIndexHeadings, holds_indices)) return headed;
    for (size_t column = 0; column < width(); ++column) {
      const bool is_usual_place = column == 0 || (width() == 2 && headings_.empty());
      if (!is_usual_place || !holds_indices(column)) continue;
      std::set<size_t> indices;
      for (const Cells& row : rows_) indices.insert(*class_index(row[column]));
      const bool is_dense = *indices.rbegin() - *indices.begin() + 1 == rows_.size();
      const bool may_have_gaps = column == 0 && headings_.empty();
      if (indices.size() == rows_.size() && *indices.begin() <= 1 && (is_dense || may_have_gaps)) return column;
    }
    return std::nullopt;
  }

  /// The columns that may hold the names: one, unless it is in doubt.
  std::vector<size_t> name_columns() const {
    const auto holds_words = [&](size_t column) { return !all_in(column, is_code); };
    if (const auto headed = headed_column(kNameHeadings, holds_words)) return {*headed};
    std::vector<size_t> columns;
    for (size_t column = 0; column < width(); ++column) {
      if (holds_words(column)) columns.push_back(column);
    }
    const auto rule_out = [&](auto is_unlikely) {
      if (!std::ranges::all_of(columns, is_unlikely)) std::erase_if(columns, is_unlikely);
    };
    rule_out([&](size_t column) {
      return all_in(column, [](const std::string& cell) { return std::ranges::any_of(cell, is_digit); });
    });
    rule_out([&](size_t column) {  // A group that classes share. Even ImageNet has a few names twice.
      std::set<std::string> values;
      for (const Cells& row : rows_) values.insert(row[column]);
      return 10 * values.size() < 9 * rows_.size();
    });
    // Digits and the like are named by numbers.
    const auto is_not_index = [&](size_t column) { return column != index_column(); };
    for (size_t column = 0; columns.empty() && column < width(); ++column) {
      if (is_not_index(column) && (width() <= 2 || (!headings_.empty() && heads_names(headings_[column]))))
        columns.push_back(column);
    }
    return columns;
  }

  LabelTable labels() const {
    const std::vector<size_t> names = name_columns();
    require_input(names.size() == 1, "it is not clear which of its {} columns has the names: head that one 'name'",
                  width());
    const std::optional<size_t> indices = index_column();
    LabelTable table;
    for (const Cells& row : rows_)
      add_label(table, indices ? *class_index(row[*indices]) : table.size(), row[names[0]]);
    return table;
  }

 private:
  template <typename Test>
  bool all_in(size_t column, Test test) const {
    return std::ranges::all_of(rows_, [&](const Cells& row) { return static_cast<bool>(test(row[column])); });
  }

  template <typename Fits>
  std::optional<size_t> headed_column(std::span<const std::string_view> keys, Fits fits) const {
    for (const std::string_view key : keys) {
      for (size_t column = 0; column < headings_.size(); ++column) {
        if (heading_key(headings_[column]) == key && fits(column)) return column;
      }
    }
    return std::nullopt;
  }

  Cells headings_;  ///< Empty if there are none.
  std::vector<Cells> rows_;
};

std::string cell_text(const Json& value) {
  if (value.is_null()) return "";
  return value.is_text() ? value.text() : value.is_array() || value.is_object() ? "" : value.dump();
}

/// The items are names, lists such as ["n01440764", "tench"], or objects. `keys` is a first column, if it has any.
LabelTable labels_in_items(const std::vector<Json>& items, const Cells& keys) {
  require_input(!items.empty(), "it has no labels");
  if (!items[0].is_array() && !items[0].is_object()) {
    const bool keys_are_indices =
        std::ranges::all_of(keys, [](const auto& key) { return class_index(key).has_value(); });
    LabelTable table;
    for (size_t i = 0; i < items.size(); ++i) {
      require_input(!items[i].is_array() && !items[i].is_object(), "its entry {} is not a name", i);
      const std::string text = cell_text(items[i]);
      if (keys_are_indices) {
        add_label(table, keys.empty() ? i : *class_index(keys[i]), text);
      } else {
        require_input(class_index(text).has_value(), "it has no id2label, and '{}' is no class index", keys[i]);
        add_label(table, *class_index(text), keys[i]);
      }
    }
    return table;
  }
  Cells headings;
  if (items[0].is_object())
    for (const auto& member : items[0].members()) headings.push_back(member.first);
  std::vector<Cells> rows;
  for (const Json& item : items) {
    Cells& row = rows.emplace_back();
    if (!keys.empty()) row.push_back(keys[rows.size() - 1]);
    for (const std::string& heading : headings) row.push_back(cell_text(item[heading]));
    if (headings.empty())
      for (const Json& value : item.items()) row.push_back(cell_text(value));
    require_input(!row.empty() && row.size() == rows[0].size(), "its entries are not all alike");
  }
  if (!keys.empty() && !headings.empty()) headings.insert(headings.begin(), "index");
  return Records(std::move(headings), std::move(rows)).labels();
}

LabelTable labels_in_value(const Json& value) {
  if (value.is_array()) return labels_in_items(value.items(), {});
  for (const std::string_view key : kListKeys) {
    if (const Json inner = value[key]; inner.is_array() || inner.is_object()) return labels_in_value(inner);
  }
  Cells keys;
  std::vector<Json> items;
  for (const auto& [key, item] : value.members()) {
    keys.push_back(key);
    items.push_back(item);
  }
  return labels_in_items(items, keys);
}

bool is_heading_row(const Cells& cells) {
  const auto heads_indices = [](const std::string& cell) {
    return !cell.empty() && std::ranges::count(kIndexHeadings, heading_key(cell)) > 0;
  };
  const auto is_number = [](const std::string& cell) { return class_index(cell).has_value(); };
  return cells.size() > 1 && std::ranges::none_of(cells, is_number) &&
         (std::ranges::any_of(cells, heads_names) || std::ranges::any_of(cells, heads_indices));
}

std::optional<LabelTable> labels_under_headings(const Cells& headings, std::span<const TableRow> rows, char delimiter) {
  const auto is_lone = [](const TableRow& row) { return row.cells.size() == 1; };
  if (2 * std::ranges::count_if(rows, is_lone) > std::ssize(rows)) return std::nullopt;
  std::vector<Cells> records;
  for (const auto& [line, cells] : rows) {
    if (cells == headings || (cells.size() == 1 && cells[0].starts_with('#'))) continue;
    require_input(cells.size() > 1 || heads_names(headings[0]), "line {}, '{}', is not a row of the table", line,
                  cells[0]);
    require_input(cells.size() <= headings.size() || heads_names(headings.back()),
                  "line {} has {} cells under {} headings: put quotes around a name that holds a '{}'", line,
                  cells.size(), headings.size(), delimiter);
    Cells& record = records.emplace_back(cells);
    for (size_t i = headings.size(); i < cells.size(); ++i) record[headings.size() - 1] += ", " + cells[i];
    record.resize(headings.size());
  }
  if (records.empty()) return std::nullopt;
  const Records table(headings, std::move(records));
  // Their order might not be that of the classes, so rows may not go by it if most have an index.
  for (size_t column = 0; column < headings.size() && !table.index_column(); ++column) {
    const auto has_index = [&](const TableRow& row) {
      return column < row.cells.size() && class_index(row.cells[column]);
    };
    if (std::ranges::count(kIndexHeadings, heading_key(headings[column])) == 0) continue;
    if (2 * std::ranges::count_if(rows, has_index) <= std::ssize(rows)) continue;
    fail(ErrorKind::InvalidArgument, "line {} has no class index under '{}'",
         std::ranges::find_if_not(rows, has_index)->line, headings[column]);
  }
  return table.labels();
}

/// A plain list may have commas too, as in "tench, Tinca tinca". So some column must be evidently not of names.
std::optional<LabelTable> labels_without_headings(std::span<const TableRow> rows, bool is_prose) {
  std::vector<Cells> records;
  for (const TableRow& row : rows) {
    if (row.cells.size() != rows[0].cells.size()) return std::nullopt;
    records.push_back(row.cells);
  }
  if (records.size() < 2 || records[0].size() < 2) return std::nullopt;
  const auto is_code_column = [&](size_t column) {
    return std::ranges::all_of(records, [&](const Cells& row) { return is_code(row[column]); });
  };
  if (!is_code_column(0) && !is_code_column(records[0].size() - 1)) return std::nullopt;
  const Records table({}, std::move(records));
  if (is_prose && table.name_columns().size() > 1) return std::nullopt;
  return table.labels();
}

}  // namespace

bool heads_names(std::string_view text) { return std::ranges::count(kNameHeadings, heading_key(text)) > 0; }

std::optional<LabelTable> labels_in_json(std::string_view text) {
  Json document;
  try {
    document = Json::parse_sorted(text);
  } catch (const Error&) {
    // A program's list or dictionary can be read line by line, but not JSON with escapes or with other settings.
    const bool is_bracketed = trimmed(text).starts_with('[') || trimmed(text).starts_with('{');
    if (is_bracketed && (text.find("\\u") != std::string::npos || text.find("id2label") != std::string::npos)) throw;
    return std::nullopt;
  }
  return document.is_array() || document.is_object() ? std::optional(labels_in_value(document)) : std::nullopt;
}

std::optional<LabelTable> labels_in_columns(std::string_view text) {
  constexpr size_t kMostTitleRows = 10;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    const std::vector<TableRow> all = split_rows(text, delimiter);
    const std::span<const TableRow> rows = all;
    if (rows.size() < 2) continue;
    // Titles may come first, but no row of data.
    for (size_t i = 0; i < std::min(kMostTitleRows, rows.size() - 1); ++i) {
      if (is_heading_row(rows[i].cells)) {
        if (auto table = labels_under_headings(rows[i].cells, rows.subspan(i + 1), delimiter)) return table;
      }
      if (rows[i].cells.size() >= std::max<size_t>(2, rows.back().cells.size())) break;
    }
    const bool is_prose = delimiter == ',' && text.find(", ") != std::string_view::npos;
    if (auto table = labels_without_headings(rows, is_prose)) return table;
    // Titles, and headings in another language, show by standing over a column of indices from 0.
    const auto first =
        std::ranges::find_if(rows, [](const TableRow& row) { return class_index(row.cells[0]).has_value(); });
    const auto skipped = static_cast<size_t>(first - rows.begin());
    if (skipped > 0 && skipped <= kMostTitleRows && first != rows.end() && class_index(first->cells[0]) == 0) {
      if (auto table = labels_without_headings(rows.subspan(skipped), is_prose)) return table;
    }
  }
  return std::nullopt;
}

}  // namespace edgewise
