#include "base/os/write_file.h"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <deque>
#include <optional>

#include "base/error.h"
#include "base/os/descriptor.h"
#include "base/os/native_path.h"
#include "base/os/path.h"
#include "base/os/process.h"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const std::string& path, int cause = errno) {
  fail(ErrorKind::File, "{}: cannot write it: {}", path, std::strerror(cause));
}

/// Where a path leads, through any symbolic links. The file need not exist.
struct WriteTarget {
  explicit WriteTarget(const std::string& path) : file(path) {
    constexpr int kMostLinks = 40;
    std::error_code error;
    for (int links = 0; !(descriptor = descriptor_named(file)) && fs::is_symlink(system_path(file), error); ++links) {
      if (links == kMostLinks) fail_to_write(path, ELOOP);
      file = path_in(folder(), path_text(fs::read_symlink(system_path(file), error)));
    }
    if (descriptor) return;
    if (is_device_name(file)) {
      type = fs::file_type::character;
      return;
    }
    type = fs::status(system_path(file), error).type();
    if (error && error != std::errc::no_such_file_or_directory)
      fail_to_write(path, error.default_error_condition().value());
    has_other_names = is_regular() && fs::hard_link_count(system_path(file), error) > 1 && !error;
  }

  std::string folder() const { return folder_of(file).empty() ? "." : folder_of(file); }
  bool exists() const { return type != fs::file_type::not_found; }
  bool is_regular() const { return type == fs::file_type::regular; }
  /// Renaming would replace a device or a pipe, and would part a file from its other names.
  bool is_written_in_place() const { return descriptor || (exists() && !is_regular()) || has_other_names; }

  std::string file;
  std::optional<int> descriptor;
  fs::file_type type = fs::file_type::not_found;
  bool has_other_names = false;
};

void require_permission(const std::string& path, const WriteTarget& target) {
  if (target.type == fs::file_type::directory) fail_to_write(path, EISDIR);
  if (target.exists() && !may_write(target.file)) fail_to_write(path);
  if (!target.is_written_in_place() && !may_write(target.folder())) fail_to_write(path);
}

/// A file that `prepare` gets as far as it can without touching the old content.
class PendingFile {
 public:
  explicit PendingFile(const FileToWrite& file) : path_(file.path), content_(file.content), target_(path_) {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    if (std::error_code ignored; !draft_.empty()) fs::remove(system_path(draft_), ignored);
  }

  void prepare() {
    require_permission(path_, target_);
    if (!target_.is_written_in_place()) return write_draft();
    if (!target_.is_regular() || content_.empty()) return;
    const Descriptor file = Descriptor::to_write(target_.file);
    if (!file || !file.reserve(content_.size())) fail_to_write(path_);
  }

  void commit() {
    if (target_.is_written_in_place()) return write_in_place();
    if (!replace_file(draft_, target_.file)) fail_to_write(path_);
    draft_.clear();
  }

 private:
  void write_draft() {
    static std::atomic<int> drafts = 0;
    const std::string name = path_in(target_.folder(), fmt::format(".edgewise-{}-{}.part", process_id(), drafts++));
    const Descriptor file = Descriptor::draft_of(target_.file, name);
    if (!file) fail_to_write(path_);
    draft_ = name;
    if (!file.write_all(content_) || !file.sync()) fail_to_write(path_);
  }

  void write_in_place() const {
    const Descriptor file =
        target_.descriptor ? Descriptor::copy_of(*target_.descriptor) : Descriptor::to_write(target_.file);
    if (!file || !file.write_all(content_)) fail_to_write(path_);
    if (target_.is_regular() && !(file.truncate(content_.size()) && file.sync())) fail_to_write(path_);
  }

  const std::string& path_;
  std::string_view content_;
  WriteTarget target_;
  std::string draft_;
};

}  // namespace

void write_files(std::span<const FileToWrite> files) {
  std::deque<PendingFile> pending;
  for (const FileToWrite& file : files) pending.emplace_back(file).prepare();
  for (PendingFile& file : pending) file.commit();
}

void write_text_file(const std::string& path, std::string_view content) {
  const FileToWrite file{path, content};
  write_files({&file, 1});
}

void write_file(const std::string& path, std::span<const std::byte> content) {
  write_text_file(path, {reinterpret_cast<const char*>(content.data()), content.size()});
}

void require_writable(const std::string& path) { require_permission(path, WriteTarget(path)); }

bool names_a_descriptor(const std::string& path) { return WriteTarget(path).descriptor.has_value(); }

void make_folder(const std::string& path) {
  const auto refuse = [&](int cause) {
    fail(ErrorKind::File, "{}: cannot make the folder: {}", path, std::strerror(cause));
  };
  std::string folder;
  for (const std::string& part : parts_of(path)) {
    folder = path_in(folder, part);
    std::error_code error;
    if (!path_exists(folder)) fs::create_directory(system_path(folder), error);
    if (!is_folder(folder)) refuse(error ? error.default_error_condition().value() : ENOTDIR);
  }
  if (folder.empty()) refuse(ENOENT);
}

}  // namespace edgewise
