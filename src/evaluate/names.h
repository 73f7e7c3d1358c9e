// Matching the names that people give to classes and files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "media/labels.h"

namespace edgewise {

/// In Unicode's composed form, since macOS stores an accent apart from its letter.
std::string composed(std::string_view text);
/// The same without letter case.
std::string without_case(std::string_view text);
/// That, with underscores and hyphens as spaces.
std::string loosely(std::string_view text);

/// Finds a class by its label, by the same loosely, or else by one of the label's parts, such as "n01440764", "tench"
/// and "Tinca tinca" in "n01440764 tench, Tinca tinca".
class LabelIndex {
 public:
  explicit LabelIndex(const Labels& labels);

  /// Throws if the name suits several classes equally well.
  std::optional<int64_t> find(std::string_view name) const;

 private:
  std::multimap<std::string, int64_t> exact_;
  std::multimap<std::string, int64_t> loose_;
  std::multimap<std::string, int64_t> parts_;
};

}  // namespace edgewise
