#include "compat/onnx_test_runner/cases.h"

#include <charconv>
#include <set>

#include "base/os/path.h"
#include "base/text.h"

namespace edgewise::compat::test_runner {
namespace {

struct Listing {
  std::vector<std::string> files;
  std::vector<std::string> folders;
};

/// Sorted, and without hidden entries.
Listing list(const std::string& folder) {
  Listing listing;
  for (const std::string& name : names_in_folder(folder)) {
    const std::string path = path_in(folder, name);
    (is_folder(path) ? listing.folders : listing.files).push_back(path);
  }
  return listing;
}

bool is_model(const std::string& file) {
  const std::string extension = lower_case(extension_of(file));
  return extension == ".onnx" || extension == ".ort";
}

std::string case_name(const std::string& folder) {
  const std::string name = file_name_of(folder_of(normal_path(path_in(absolute_path(folder), ""))));
  return name.starts_with("test_") ? name.substr(5) : name;
}

/// `seen` keeps a link from leading round in a circle.
void search(const std::string& folder, std::set<std::string>& seen, std::vector<Case>& cases) {
  const Listing listing = list(folder);
  if (!seen.insert(real_path(folder)).second) return;
  for (const std::string& file : listing.files) {
    if (is_model(file)) cases.push_back({case_name(folder), folder, file, listing.folders});
  }
  for (const std::string& inner : listing.folders) search(inner, seen, cases);
}

}  // namespace

std::vector<Case> find_cases(const std::vector<std::string>& folders) {
  std::vector<Case> cases;
  std::set<std::string> seen;
  for (const std::string& folder : folders) search(folder, seen, cases);
  return cases;
}

std::map<size_t, std::string> tensor_files(const std::string& data_set, std::string_view side) {
  std::map<size_t, std::string> files;
  const std::string prefix = std::string(side) + "_";
  for (const std::string& file : list(data_set).files) {
    const std::string name = file_name_of(file);
    if (!name.starts_with(prefix)) continue;
    size_t number = 0;
    const auto [rest, error] = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
    if (error == std::errc() && std::string_view(rest) == ".pb") files[number] = file;
  }
  return files;
}

}  // namespace edgewise::compat::test_runner
