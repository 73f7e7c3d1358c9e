#include "boards/board.h"

#include <algorithm>

#include "base/error.h"
#include "base/os/conventions.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "base/os/process.h"
#include "base/sha256.h"
#include "base/text.h"

namespace edgewise {
namespace {

#if defined(__x86_64__)
constexpr std::string_view kOwnFlavour = "linux-x86_64";
#elif defined(__aarch64__)
constexpr std::string_view kOwnFlavour = "linux-aarch64";
#else
constexpr std::string_view kOwnFlavour = "linux-armv7";
#endif

/// Prints the kernel's architecture, a folder that we may use, and which loaders there are. The loaders matter because
/// a 64-bit kernel often carries a 32-bit system.
constexpr std::string_view kProbe = R"sh(uname -m
for d in /data/local/tmp/edgewise "$HOME/.cache/edgewise/board" "/tmp/edgewise-$(id -u)"; do
  case $d in /data/*) [ -d /data/local/tmp ] || continue ;; esac
  mkdir -p -m 700 "$d" 2>/dev/null && [ -O "$d" ] && [ -w "$d" ] && break
  d=
done
echo "$d"
for f in /lib64/ld-linux-x86-64.so.2 /lib/ld-linux-aarch64.so.1 /lib/ld-linux-armhf.so.3 /system/bin/linker*; do
  if [ -e "$f" ]; then echo "$f"; fi
done)sh";

std::vector<std::string> flavours_for(const std::string& machine, std::span<const std::string> loaders) {
  const bool is_arm = machine.starts_with("armv7") || machine.starts_with("armv8");
  const std::string kernel = is_arm ? "armv7" : machine == "arm64" ? "aarch64" : machine;
  if (kernel != "x86_64" && kernel != "aarch64" && kernel != "armv7") {
    fail(ErrorKind::Unsupported, "the board is {}; Edgewise runs on x86_64, aarch64 and armv7", machine);
  }
  std::vector<std::string> flavours;
  const auto offer = [&](bool fits, std::string_view loader, const std::string& flavour) {
    if (fits && std::ranges::any_of(loaders, [&](const std::string& path) { return path.ends_with(loader); })) {
      flavours.push_back(flavour);
    }
  };
  offer(kernel != "armv7", "linker64", "android-" + kernel);
  offer(kernel != "x86_64", "linker", "android-armv7");
  offer(kernel == "x86_64", "x86-64.so.2", "linux-x86_64");
  offer(kernel == "aarch64", "aarch64.so.1", "linux-aarch64");
  offer(kernel != "x86_64", "armhf.so.3", "linux-armv7");
  flavours.push_back("static-" + kernel);
  return flavours;
}

std::string find_executable(const std::vector<std::string>& flavours) {
  const std::optional<std::string> chosen = environment_variable("EDGEWISE_EXECUTABLES");
  const std::string folder = chosen ? *chosen : folder_of(folder_of(own_executable())) + "/boards";
  for (const std::string& flavour : flavours) {
    if (std::string path = folder + "/edgewise-" + flavour; path_exists(path)) return path;
    if (kConventions.is_linux && flavour == kOwnFlavour) return own_executable();
  }
  const std::string& wanted = flavours.front().starts_with("android") ? flavours.back() : flavours.front();
  fail(ErrorKind::File,
       "there is no edgewise-{0} in {1}: take it from a release's archive for boards, or build it with "
       "'scripts/build-boards {0}' in Edgewise's source folder; then set EDGEWISE_EXECUTABLES to its folder",
       wanted, folder);
}

}  // namespace

void Board::probe() {
  if (!folder_.empty()) return;
  const std::vector<std::string> lines = split(connection_.run(std::string(kProbe)).out, '\n');
  if (lines.size() < 2 || lines[1].empty())
    fail(ErrorKind::Runtime, "found no folder on the board that can be written");
  flavours_ = flavours_for(lines[0], std::span(lines).subspan(2));
  folder_ = lines[1];
}

std::string Board::send(const std::string& path, const std::vector<std::string>& companions) {
  if (const auto known = sent_.find(path); known != sent_.end()) return known->second;
  probe();
  std::map<std::string, std::string> files = {{file_name_of(path), path}};
  for (const std::string& name : companions) files[name] = path_in(folder_of(path), name);
  Sha256 hash;
  for (const auto& [name, local] : files) hash.add(sha256_of_file(map_file(local)));
  const std::string place = folder_ + "/" + hash.hex().substr(0, 16) + "/";
  for (const auto& [name, local] : files) {
    const std::string remote = place + name;
    const std::string check =
        fmt::format("mkdir -p {} && [ -f {} ]", shell_quoted(folder_of(remote)), shell_quoted(remote));
    if (connection_.run(check).status != 0) connection_.push(local, remote);
  }
  return sent_[path] = place + file_name_of(path);
}

const std::string& Board::executable() {
  if (!executable_.empty()) return executable_;
  probe();
  const std::string local = find_executable(flavours_);
  const std::string remote = send(local);
  if (const ProcessResult trial = connection_.run(shell_quoted(remote) + " --version"); trial.status != 0) {
    fail(ErrorKind::Runtime,
         "{} does not start on the board ({}); 'scripts/build-boards {}' builds one that needs no libraries", local,
         trial.failure(), flavours_.back());
  }
  return executable_ = remote;
}

ProcessResult Board::run_edgewise(const std::vector<std::string>& arguments) {
  std::string script;
  for (const char* name : {"EDGEWISE_BACKENDS", "EDGEWISE_EXACT", "EDGEWISE_STRICT", "EDGEWISE_LIMITS"}) {
    if (const auto value = environment_variable(name))
      script += fmt::format("export {}={}; ", name, shell_quoted(*value));
  }
  // Android's shell has no home in which to keep the cache.
  script += fmt::format(R"([ -w "$HOME" ] || export EDGEWISE_CACHE_DIR={}; )",
                        shell_quoted(folder_of(executable()) + "/cache"));
  script += shell_quoted(executable());
  for (const std::string& word : arguments) script += " " + shell_quoted(word);
  return connection_.run(script);
}

std::string Board::scratch_path() {
  probe();
  return fmt::format("{}/result-{}", folder_, process_id());
}

std::string Board::take(const std::string& remote_path) {
  const ProcessResult result = connection_.run(fmt::format("cat {0} && rm {0}", shell_quoted(remote_path)));
  if (result.status != 0) fail(ErrorKind::Runtime, "cannot fetch {}: {}", remote_path, result.failure());
  return result.out;
}

}  // namespace edgewise
