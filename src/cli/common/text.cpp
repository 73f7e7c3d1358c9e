#include "cli/common/text.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/log.h"

namespace edgewise::cli {
namespace {

size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  constexpr size_t kWidestColumn = 64;  // One very long name pushes only its own row aside.
  std::vector<size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::clamp(characters_in(row[i]), widths[i], kWidestColumn);
  }
  std::string text;
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - std::min(widths[i], characters_in(row[i])), ' ');
      text += "  " + (i < alignment_.size() && alignment_[i] == 'r' ? padding + row[i] : row[i] + padding);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string Table::section(std::string_view heading) const {
  return rows_.empty() ? "" : fmt::format("\n{}\n{}", printable(heading), text());
}

std::string abridged(const std::vector<std::string>& names) {
  constexpr size_t kMostNames = 3;
  if (names.size() <= kMostNames) return join(names, " + ");
  return fmt::format("{} + {} more + {}", names.front(), names.size() - 2, names.back());
}

void warn_of_skipped(const std::vector<std::string>& skipped) {
  constexpr size_t kMostNamed = 10;
  for (const std::string& reason : std::span(skipped).first(std::min(kMostNamed, skipped.size())))
    warn("skipped " + reason);
  if (skipped.size() > kMostNamed)
    warn(fmt::format("skipped {} more, which --json lists", skipped.size() - kMostNamed));
}

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  const size_t sign = number < 0 ? 1 : 0;
  for (size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string byte_count(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (std::abs(size) < 0x1p10) return fmt::format("{} bytes", bytes);
  if (std::abs(size) < 0x1p20) return fmt::format("{:.1f} KiB", size / 0x1p10);
  return fmt::format("{:.2f} MiB", size / 0x1p20);
}

std::string duration(double milliseconds) {
  return fmt::format("{:.{}f} ms", milliseconds, milliseconds < 0.1 ? 5 : 3);
}

std::string percentage(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string declared_type(const TensorInfo& info) {
  if (!info.has_shape) return std::string(name_of(info.type.element));
  std::vector<std::string> dimensions;
  for (size_t i = 0; i < info.type.shape.size(); ++i) {
    const bool named = i < info.dimension_names.size() && !info.dimension_names[i].empty();
    const int64_t size = info.type.shape[i];
    dimensions.push_back(size >= 0 ? std::to_string(size) : named ? info.dimension_names[i] : "?");
  }
  return fmt::format("{} [{}]", name_of(info.type.element), join(dimensions, ", "));
}

}  // namespace edgewise::cli
