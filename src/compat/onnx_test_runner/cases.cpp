#include "compat/onnx_test_runner/cases.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <set>

#include <strings.h>

#include "base/error.h"

namespace edgewise::compat::test_runner {
namespace {

namespace fs = std::filesystem;

struct Listing {
  std::vector<std::string> files;
  std::vector<std::string> folders;
};

/// Sorted, and without hidden entries.
Listing list(const fs::path& folder) {
  Listing listing;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) continue;
    std::error_code broken_link;
    (entry->is_directory(broken_link) ? listing.folders : listing.files).push_back(entry->path());
  }
  if (error) fail(ErrorKind::File, "cannot read the folder {}: {}", folder.string(), error.message());
  std::ranges::sort(listing.files);
  std::ranges::sort(listing.folders);
  return listing;
}

bool is_model(const fs::path& file) {
  return strcasecmp(file.extension().c_str(), ".onnx") == 0 || strcasecmp(file.extension().c_str(), ".ort") == 0;
}

std::string case_name(const fs::path& folder) {
  const fs::path full = (fs::absolute(folder) / "").lexically_normal();
  const std::string name = full.parent_path().filename();
  return name.starts_with("test_") ? name.substr(5) : name;
}

/// `seen` keeps a link from leading round in a circle.
void search(const fs::path& folder, std::set<fs::path>& seen, std::vector<Case>& cases) {
  const Listing listing = list(folder);
  if (!seen.insert(fs::canonical(folder)).second) return;
  for (const std::string& file : listing.files) {
    if (is_model(file)) cases.push_back({case_name(folder), folder, file, listing.folders});
  }
  for (const std::string& inner : listing.folders) search(inner, seen, cases);
}

}  // namespace

std::vector<Case> find_cases(const std::vector<std::string>& folders) {
  std::vector<Case> cases;
  std::set<fs::path> seen;
  for (const std::string& folder : folders) search(folder, seen, cases);
  return cases;
}

std::map<size_t, std::string> tensor_files(const std::string& data_set, std::string_view side) {
  std::map<size_t, std::string> files;
  const std::string prefix = std::string(side) + "_";
  for (const std::string& file : list(data_set).files) {
    const std::string name = fs::path(file).filename();
    if (!name.starts_with(prefix)) continue;
    size_t number = 0;
    const auto [rest, error] = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
    if (error == std::errc() && std::string_view(rest) == ".pb") files[number] = file;
  }
  return files;
}

}  // namespace edgewise::compat::test_runner
