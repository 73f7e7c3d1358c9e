// The names of a model's classes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "media/notes.h"

namespace edgewise {

/// By class index. A class with no name has a blank one.
using Labels = std::vector<std::string>;

/// What a model's class 0 is.
enum class FirstClass { AsListed, Object, Background };

/// JSON, a table such as CSV, or a label on each line, which may start with its index ("7 truck", "7: truck").
///
/// Lines can be read in several ways: a blank line may be a gap or an unnamed class, and a leading number an
/// index or part of the name. The number of classes decides.
class LabelFile {
 public:
  /// `name` is how notes and errors refer to it. Throws for JSON or a table that does not plainly give the labels.
  LabelFile(std::string name, std::string_view content);

  const std::string& name() const { return name_; }
  /// The number of entries or lines that hold a label.
  size_t count() const { return count_; }

  /// Exactly `classes` labels, or nothing. A background class is dropped or added only where that is evidently right.
  std::optional<Labels> fit(int64_t classes, Notes& notes) const;
  /// For when the number of classes is not known. Drops or adds a background class to suit `first`.
  Labels unchecked(FirstClass first, Notes& notes) const;

 private:
  void read_lines(std::string_view text, bool is_source_code);

  std::string name_;
  size_t count_ = 0;
  std::vector<Labels> readings_;  ///< The likeliest first.
};

}  // namespace edgewise
