#include "base/text.h"

#include <algorithm>
#include <numeric>

namespace edgewise {
namespace {

/// Counts letters added, dropped, replaced, or swapped with a neighbour.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
  }
  return parts;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlank);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kBlank) + 1 - first);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::optional<std::vector<std::string_view>> match_wildcards(std::string_view name, std::string_view pattern) {
  const std::vector<std::string> literals = split(pattern, '*');
  if (!name.starts_with(literals.front())) return std::nullopt;
  name.remove_prefix(literals.front().size());
  std::vector<std::string_view> parts;
  for (size_t i = 1; i < literals.size(); ++i) {
    const size_t length = i + 1 < literals.size() ? name.find(literals[i]) : name.rfind(literals[i]);
    if (length == std::string_view::npos) return std::nullopt;
    parts.push_back(name.substr(0, length));
    name.remove_prefix(length + literals[i].size());
  }
  return name.empty() ? std::optional(parts) : std::nullopt;
}

std::optional<std::string> renamed(std::string_view name, std::string_view from, std::string_view to) {
  const auto parts = match_wildcards(name, from);
  if (!parts) return std::nullopt;
  std::string result;
  size_t next = 0;
  for (const char& c : to) result += c == '*' && next < parts->size() ? (*parts)[next++] : std::string_view(&c, 1);
  return result;
}

std::string suggestion(std::string_view mistyped, const std::vector<std::string>& known) {
  constexpr size_t kMostEdits = 4;
  constexpr size_t kLongestName = 256;  // Comparing takes the square of the length.
  if (mistyped.size() > kLongestName) return "";
  const std::string typed = lower_case(mistyped);
  size_t too_far = std::min(typed.size() / 3, kMostEdits) + 1;
  std::string advice;
  for (const std::string& name : known) {
    if (name.size() >= typed.size() + too_far) continue;
    if (const size_t distance = edit_distance(typed, lower_case(name)); distance < too_far) {
      too_far = distance;
      advice = " (did you mean '" + name + "'?)";
    }
  }
  return advice;
}

}  // namespace edgewise
