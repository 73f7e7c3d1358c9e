#include "cli/write/calibration_files.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <set>

#include <dirent.h>
#include <sys/stat.h>

#include "media/file_kind.h"
#include "media/notes.h"

namespace edgewise::cli {
namespace {

/// In order of their names, and without hidden ones. `seen` keeps links from leading in a circle.
void list_files(const std::string& path, std::vector<std::string>& files, std::set<std::pair<dev_t, ino_t>>& seen) {
  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists || !S_ISDIR(status.st_mode)) {
    if (!exists || S_ISREG(status.st_mode)) files.push_back(path);  // Reading a stray pipe would hang.
    return;
  }
  if (!seen.emplace(status.st_dev, status.st_ino).second) return;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) fail(ErrorKind::File, "cannot read the folder {}: {}", path, std::strerror(errno));
  std::set<std::string> names;
  while (const dirent* entry = readdir(folder.get())) {
    if (entry->d_name[0] != '.') names.insert(entry->d_name);
  }
  const std::string prefix = path.ends_with('/') ? path : path + "/";
  for (const std::string& name : names) list_files(prefix + name, files, seen);
}

/// Throws the reason if the file is no sample.
SampleKind sample_kind(const std::string& path, bool raw) {
  const std::string start = read_file_start(path);
  switch (kind_of(start)) {
    case FileKind::Image:
      return SampleKind::Picture;
    case FileKind::Wav:
      return SampleKind::Sound;
    case FileKind::Npy:
      return SampleKind::Arrays;
    case FileKind::Other:
      break;
  }
  if (start.starts_with("PK\3\4") && (path.ends_with(".npz") || start.find(".npy") != std::string::npos))
    return SampleKind::Arrays;
  if (has_raw_extension(path)) return SampleKind::Raw;
  const std::string_view format = looks_like_text(start) ? "text" : format_of(start);
  require_input(format.empty(), "{}: it is {}, not a sample", path, format);
  require_input(raw, "{}: it is not PNG, JPEG, BMP, WAV, .npy or .npz; if it holds raw values, give --raw", path);
  return SampleKind::Raw;
}

}  // namespace

CalibrationFiles find_calibration_files(const std::string& folder, bool raw) {
  std::vector<std::string> paths;
  std::set<std::pair<dev_t, ino_t>> seen;
  list_files(folder, paths, seen);
  if (paths.empty()) fail(ErrorKind::File, "{}: the folder has no files to calibrate with", folder);
  CalibrationFiles files;
  std::map<SampleKind, std::vector<std::string>> by_kind;
  for (const std::string& path : paths) {
    try {
      const SampleKind kind = sample_kind(path, raw);
      by_kind[kind].push_back(path);
    } catch (const Error& error) {
      files.strays.emplace_back(error.what());
    }
  }
  for (auto& [kind, group] : by_kind) files.groups.push_back({kind, std::move(group)});
  std::ranges::stable_sort(files.groups, std::greater(), [](const SampleFiles& group) {
    return group.kind == SampleKind::Raw ? 0 : group.paths.size();
  });
  return files;
}

}  // namespace edgewise::cli
