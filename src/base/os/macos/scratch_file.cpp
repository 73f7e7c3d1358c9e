#include "base/os/scratch_file.h"

#include <cstdlib>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/os/mapping.h"
#include "base/os/native_path.h"
#include "base/os/system.h"

namespace edgewise {

std::vector<std::string> scratch_folders() { return {folder_for_temporaries()}; }

Descriptor scratch_file(const std::string& folder, size_t size) {
  std::error_code error;
  rlimit limit{};  // Writing past it would raise SIGXFSZ.
  if (std::filesystem::space(folder, error).available / 2 < size || error) return Descriptor();
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur) return Descriptor();
  std::string name = folder + "/.edgewise-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (file) unlink(name.c_str());
  return file;
}

Storage storage_of(const Descriptor& /*file*/) { return Storage::Ordinary; }

// Only the kernel touches the mapping, so a file that shrinks meanwhile gives an error and no signal.
bool copy_content(const Descriptor& from, const Descriptor& to, size_t size) {
  const std::optional<Bytes> content = map_descriptor(from, size);
  return content && to.write_all(content->text());
}

}  // namespace edgewise
