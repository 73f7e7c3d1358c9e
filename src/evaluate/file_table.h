// Tables that name files, and finding those files.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "evaluate/dataset.h"

namespace edgewise {

/// Finds the files that a list names, although the list was made where letter case does not matter, accents are stored
/// otherwise, or folders are divided by backslashes.
class FileFinder {
 public:
  explicit FileFinder(std::string folder) : folder_(std::move(folder)) {}

  /// Where it would be, if it cannot be found.
  std::string path_of(std::string name);

 private:
  /// Blank unless exactly one of the folder's entries is the name but for case and accents' form.
  std::string entry_like(const std::string& folder, const std::string& name);

  std::string folder_;
  std::map<std::string, std::multimap<std::string, std::string>> listings_;
};

/// The column of files is the one whose cells exist. That of labels is the only other, or the one headed as such.
Dataset dataset_of_table(std::string_view text, const std::string& folder);

}  // namespace edgewise
