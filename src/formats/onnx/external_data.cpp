#include "formats/onnx/external_data.h"

#include "base/error.h"
#include "base/os/path.h"
#include "base/os/snapshot.h"

namespace edgewise::onnx {
namespace {

bool contains(const std::string& folder, const std::string& file) {
  return !folder.empty() && file.starts_with(path_in(folder, ""));
}

std::string locate(const std::string& model, const std::string& location) {
  const auto require_inside = [&](bool inside) {
    require(inside, "the external data '{}' lies outside the model's folder", location);
  };
  const std::string relative = normal_path(location);
  require(!relative.empty() && location.find('\0') == std::string::npos, "the external data has no valid file name");
  require_inside(is_relative(relative) && parts_of(relative).front() != "..");

  const std::string folder = real_path(path_in(folder_of(model), "."));
  const std::string target_folder = folder_of(real_path(model));
  std::string file = real_path(path_in(folder, relative));
  if (file.empty()) file = real_path(path_in(target_folder, relative));
  if (file.empty()) fail(ErrorKind::File, "the external data '{}' is missing from the model's folder", location);
  require_inside(contains(folder, file) || folder_of(file) == target_folder);
  require(is_file(file), "the external data '{}' is not a regular file", location);
  return file;
}

}  // namespace

const Bytes& ExternalData::file(const std::string& location) {
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  require_supported(!model_path_.empty(), "the external data '{}' needs the model to be loaded from a file", location);
  const std::string path = locate(model_path_, location);
  if (!snapshots_.contains(path)) snapshots_.emplace(path, snapshot_file(path));
  return files_[location] = snapshots_[path];
}

std::vector<std::string> ExternalData::locations() const {
  std::vector<std::string> names;
  for (const auto& entry : files_) names.push_back(entry.first);
  return names;
}

}  // namespace edgewise::onnx
