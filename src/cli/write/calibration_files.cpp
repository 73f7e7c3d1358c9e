#include "cli/write/calibration_files.h"

#include <algorithm>
#include <map>

#include "base/os/path.h"
#include "media/file_kind.h"
#include "media/notes.h"

namespace edgewise::cli {
namespace {

/// Throws the reason if the file is no sample.
SampleKind sample_kind(const std::string& path, bool raw) {
  const std::string start = read_file_start(path);
  switch (kind_of(start)) {
    case FileKind::Image:
      return SampleKind::Picture;
    case FileKind::Sound:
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
  require_input(raw, "{}: it is no known picture, sound, .npy or .npz; if it holds raw values, give --raw", path);
  return SampleKind::Raw;
}

}  // namespace

CalibrationFiles find_calibration_files(const std::string& folder, bool raw) {
  const std::vector<std::string> paths = files_under(folder);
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
