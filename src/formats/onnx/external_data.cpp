#include "formats/onnx/external_data.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/os/snapshot.h"

namespace edgewise::onnx {
namespace {

namespace fs = std::filesystem;

/// Empty if the file does not exist.
fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

bool contains(const fs::path& folder, const fs::path& file) {
  return !folder.empty() && std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

fs::path locate(const fs::path& model, const std::string& location) {
  const auto require_inside = [&](bool inside) {
    require(inside, "the external data '{}' lies outside the model's folder", location);
  };
  const fs::path relative = fs::path(location).lexically_normal();
  require(!relative.empty() && location.find('\0') == std::string::npos, "the external data has no valid file name");
  require_inside(relative.is_relative() && *relative.begin() != "..");

  const fs::path folder = resolved(model.has_parent_path() ? model.parent_path() : ".");
  const fs::path target_folder = resolved(model).parent_path();
  fs::path file = resolved(folder / relative);
  if (file.empty()) file = resolved(target_folder / relative);
  if (file.empty()) fail(ErrorKind::File, "the external data '{}' is missing from the model's folder", location);
  require_inside(contains(folder, file) || file.parent_path() == target_folder);
  std::error_code ignored;
  require(fs::is_regular_file(file, ignored), "the external data '{}' is not a regular file", location);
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
