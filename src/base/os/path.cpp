#include "base/os/path.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/os/native_path.h"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

/// `seen` keeps links from leading in a circle.
void list_files(const std::string& path, std::vector<std::string>& files, std::set<std::string>& seen) {
  std::error_code ignored;
  const fs::file_status status = fs::status(system_path(path), ignored);
  if (!fs::is_directory(status)) {
    if (!fs::exists(status) || fs::is_regular_file(status)) files.push_back(path);  // Reading a stray pipe would hang.
    return;
  }
  // Some of Windows's file systems cannot give real paths.
  if (const std::string real = real_path(path); !real.empty() && !seen.insert(real).second) return;
  for (const std::string& name : names_in_folder(path)) list_files(path_in(path, name), files, seen);
}

}  // namespace

std::string file_name_of(std::string_view path) { return path_text(native_path(path).filename()); }
std::string folder_of(std::string_view path) { return path_text(native_path(path).parent_path()); }
std::string extension_of(std::string_view path) { return path_text(native_path(path).extension()); }
std::string stem_of(std::string_view path) { return path_text(native_path(path).stem()); }
std::string normal_path(std::string_view path) { return path_text(native_path(path).lexically_normal()); }
bool is_relative(std::string_view path) { return !native_path(path).has_root_path(); }

std::string path_in(std::string_view folder, std::string_view name) {
  return path_text(native_path(folder) / native_path(name));
}

std::vector<std::string> parts_of(std::string_view path) {
  const fs::path whole = native_path(path);
  std::vector<std::string> parts;
  if (whole.has_root_path()) parts.push_back(path_text(whole.root_path()));
  for (const fs::path& part : whole.relative_path()) parts.push_back(path_text(part));
  return parts;
}

std::string relative_path(std::string_view path, std::string_view from) {
  return path_text(native_path(path).lexically_relative(native_path(from)));
}

std::string absolute_path(std::string_view path) {
  std::error_code ignored;
  return path_text(fs::absolute(system_path(path), ignored));
}

std::string real_path(std::string_view path) {
  std::error_code ignored;
  return path_text(fs::canonical(system_path(path), ignored));
}

std::string full_path(std::string_view path) {
  std::error_code ignored;
  return path_text(fs::weakly_canonical(fs::absolute(system_path(path), ignored), ignored));
}

bool path_exists(std::string_view path) {
  std::error_code ignored;
  return fs::exists(system_path(path), ignored);
}

bool is_folder(std::string_view path) {
  std::error_code ignored;
  return fs::is_directory(system_path(path), ignored);
}

bool is_file(std::string_view path) {
  std::error_code ignored;
  return fs::is_regular_file(system_path(path), ignored);
}

bool is_same_file(std::string_view one, std::string_view other) {
  std::error_code ignored;
  return fs::equivalent(system_path(one), system_path(other), ignored);
}

uint64_t size_of_file(std::string_view path) {
  std::error_code error;
  const uint64_t size = fs::file_size(system_path(path), error);
  return error ? 0 : size;
}

std::vector<std::string> names_in_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(system_path(folder), error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (std::string name = path_text(entry->path().filename()); !name.starts_with('.'))
      names.push_back(std::move(name));
  }
  if (error) fail(ErrorKind::File, "cannot read the folder {}: {}", folder, error.default_error_condition().message());
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> files_under(const std::string& path) {
  std::vector<std::string> files;
  std::set<std::string> seen;
  list_files(path, files, seen);
  return files;
}

}  // namespace edgewise
