#include "cli/common/output_files.h"

#include <cctype>
#include <set>

#include "base/error.h"
#include "base/os/path.h"
#include "base/os/write_file.h"
#include "cli/common/text.h"
#include "media/npy.h"

namespace edgewise::cli {
namespace {

std::string safe_stem(std::string name) {
  constexpr size_t kLongest = 120;
  if (name.size() > kLongest) name.erase(0, name.size() - kLongest);  // Long names differ at their ends.
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '.' && letter != '-') letter = '_';
  }
  name.erase(0, name.find_first_not_of("._-"));
  return name.empty() ? "output" : name;
}

}  // namespace

std::vector<std::string> safe_file_names(std::span<const TensorInfo> outputs) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const TensorInfo& output : outputs) {
    std::string stem = safe_stem(output.name);
    while (!taken.insert(lower_case(stem)).second) stem += fmt::format("_{}", names.size());
    names.push_back(stem + ".npy");
  }
  return names;
}

OutputFolder::OutputFolder(std::string folder, std::span<const TensorInfo> outputs, OverwriteGuard& guard)
    : folder_(std::move(folder)) {
  guard.makes_folder(folder_);
  for (const std::string& name : safe_file_names(outputs))
    guard.writes(paths_.emplace_back(path_in(folder_, name)), Written::Npy);
}

const std::vector<std::string>& OutputFolder::save(std::span<const Tensor* const> values) const {
  std::vector<std::string> contents;
  for (const Tensor* value : values) contents.push_back(encode_npy(*value));
  std::vector<FileToWrite> files;
  for (size_t i = 0; i < paths_.size(); ++i) files.push_back({paths_[i], contents[i]});
  make_folder(folder_);
  write_files(files);
  return paths_;
}

}  // namespace edgewise::cli
