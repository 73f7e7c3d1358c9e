#include "media/labels.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/text.h"
#include "media/label_table.h"
#include "media/text_encoding.h"

namespace edgewise {
namespace {

using namespace std::string_view_literals;

std::string_view trim(std::string_view text, std::string_view unwanted) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

/// Without the quotes and punctuation that a spreadsheet or a program's source puts around it.
std::string bare(std::string_view label) {
  const std::string_view inner = trim(label, " \t,;[]{}");
  const bool quoted = inner.size() >= 2 && inner.front() == inner.back() && (inner[0] == '"' || inner[0] == '\'');
  return std::string(quoted ? inner.substr(1, inner.size() - 2) : label);
}

/// Trimmed, and without the blank ones at the end or the brackets of a JSON list.
std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  const char ending = text.find('\n') != std::string_view::npos ? '\n' : '\r';
  while (!text.empty()) {
    const size_t end = std::min(text.find(ending), text.size());
    const std::string_view line = trim(text.substr(0, end), " \t\r\x1a\0"sv);
    const bool encloses = (lines.empty() && (line == "[" || line == "{")) ||
                          ((line == "]" || line == "}") && trim(text, " \t\r\n") == line);
    if (!encloses) lines.push_back(line);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

/// The items of one line such as `cat, dog` or `{0: 'cat', 1: 'dog'}`, split at the commas outside quotes.
std::vector<std::string_view> items_in_line(std::string_view line) {
  std::vector<std::string_view> items;
  line = trim(line, "[]{}, ");
  char quote = 0;
  for (size_t start = 0, i = 0; i <= line.size(); ++i) {
    if (i == line.size() || (line[i] == ',' && quote == 0)) {
      items.push_back(trim(line.substr(start, i - start), " "));
      start = i + 1;
    } else if (quote != 0) {
      if (line[i] == quote && line[i - 1] != '\\') quote = 0;
    } else if ((line[i] == '"' || line[i] == '\'') && (i == start || line[i - 1] == ' ' || line[i - 1] == ':')) {
      quote = line[i];
    }
  }
  return items;
}

Labels listed(const LabelTable& table) {
  constexpr size_t kLargestGaps = 1000;
  const size_t last = table.rbegin()->first;
  require_input(last <= 4 * table.size() + kLargestGaps, "{} is not a class index among {} labels", last, table.size());
  Labels labels(last + 1);
  for (const auto& [index, name] : table) labels[index] = name;
  return labels;
}

std::optional<std::pair<size_t, std::string>> split_index(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of("{\"'"), line.size()));
  size_t index = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), index);
  line.remove_prefix(end - line.data());
  if (line.starts_with('"') || line.starts_with('\'')) line.remove_prefix(1);
  const size_t start = line.find_first_not_of(" \t:,;.=)|");
  const bool is_decimal = start == 1 && line[0] == '.' && line[1] >= '0' && line[1] <= '9';
  if (error != std::errc() || is_decimal || start == 0 || start == std::string_view::npos) return std::nullopt;
  return std::pair(index, bare(trim(line.substr(start), ",;")));
}

/// Nothing unless every line, but perhaps a heading, starts with a plausible index. "1 euro, 2 euro" is not a table.
std::optional<Labels> read_by_index(const std::vector<std::string_view>& lines) {
  LabelTable table;
  std::set<std::string> names;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (trim(lines[i], ",;").empty()) continue;
    const auto entry = split_index(lines[i]);
    if (!entry && i == 0) continue;
    if (!entry || !table.insert(*entry).second) return std::nullopt;
    names.insert(entry->second);
  }
  if (table.empty() || table.begin()->first > 1) return std::nullopt;
  const bool has_heading = !split_index(lines[0]) && !lines[0].empty();
  const size_t last = table.rbegin()->first;
  if ((has_heading && table.begin()->first != 0) || last > 4 * table.size() || 2 * names.size() <= table.size()) {
    return std::nullopt;
  }
  return listed(table);
}

bool means_background(std::string_view label) {
  constexpr std::string_view kWords[] = {"", "???", "background", "bg", "dummy", "unlabeled", "unlabelled"};
  std::string word(trim(label, "_"));
  for (char& letter : word) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return std::ranges::count(kWords, word) > 0;
}

/// TensorFlow's ImageNet models put a background class before the usual thousand.
bool is_imagenet(const Labels& labels) {
  return labels.size() == 1000 && (labels[0].find("tench") != std::string::npos || labels[0].starts_with("n01440764"));
}

}  // namespace

LabelFile::LabelFile(std::string name, std::string_view content) : name_(std::move(name)) {
  try {
    const std::string_view text = utf8_text(content);
    std::optional<LabelTable> table = labels_in_json(text);
    const bool is_source_code = trimmed(text).starts_with('[') || trimmed(text).starts_with('{');
    if (!table && !is_source_code) table = labels_in_columns(text);
    if (!table) {
      read_lines(text, is_source_code);
      return;
    }
    count_ = table->size();
    readings_.push_back(listed(*table));
  } catch (const Error& error) {
    throw with_context(error, name_);
  }
}

void LabelFile::read_lines(std::string_view text, bool is_source_code) {
  std::vector<std::string_view> lines = lines_of(text);
  if (lines.size() == 1 && is_source_code) lines = items_in_line(lines[0]);
  if (std::optional<Labels> indexed = read_by_index(lines)) readings_.push_back(std::move(*indexed));
  Labels with_blanks;
  for (const std::string_view line : lines) with_blanks.push_back(bare(line));
  Labels without_blanks = with_blanks;
  std::erase(without_blanks, "");
  count_ = without_blanks.size();
  if (count_ > 1 && heads_names(without_blanks[0]))
    readings_.emplace_back(without_blanks.begin() + 1, without_blanks.end());
  readings_.push_back(std::move(without_blanks));
  readings_.push_back(std::move(with_blanks));
  if (lines.size() != 1) return;
  Labels& in_one_row = readings_.emplace_back();
  for (const std::string_view item : items_in_line(lines[0])) in_one_row.push_back(bare(item));
}

std::optional<Labels> LabelFile::fit(int64_t classes, Notes& notes) const {
  for (const Labels& labels : readings_) {
    const int64_t surplus = std::ssize(labels) - classes;
    const bool drop_background = surplus == 1 && !labels.empty() && means_background(labels[0]);
    const bool add_background = surplus == -1 && is_imagenet(labels);
    if (surplus != 0 && !drop_background && !add_background) continue;

    notes.push_back(fmt::format("{} labels from {}", std::ssize(labels) - std::ranges::count(labels, ""), name_));
    Labels fitted = labels;
    if (drop_background) {
      notes.push_back(labels[0].empty()
                          ? "its entry 1 is the model's class 0"
                          : fmt::format("its first, '{}', left out: the model has no such class", labels[0]));
      fitted.erase(fitted.begin());
    } else if (add_background) {
      notes.emplace_back("'background' put first, as in ImageNet models with 1001 classes");
      fitted.insert(fitted.begin(), "background");
    }
    if (const auto unnamed = std::ranges::count(fitted, ""); unnamed > 0) {
      notes.push_back(fmt::format("{} of the classes unnamed", unnamed));
    }
    return fitted;
  }
  return std::nullopt;
}

Labels LabelFile::unchecked(FirstClass first, Notes& notes) const {
  Labels labels = readings_.front();
  require_input(count_ > 0, "{} has no labels", name_);
  const bool has_background = labels.size() > 1 && means_background(labels[0]);
  if (first == FirstClass::Object && has_background) labels.erase(labels.begin());
  if (first == FirstClass::Background && !has_background) labels.insert(labels.begin(), "background");
  notes.push_back(fmt::format("labels from {}, with '{}' as class 0", name_, labels[0]));
  notes.emplace_back("their count unchecked, since the model does not give it");
  return labels;
}

}  // namespace edgewise
