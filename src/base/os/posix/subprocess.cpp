#include "base/os/subprocess.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__APPLE__)
#include <crt_externs.h>
#endif

#include "base/error.h"
#include "base/os/descriptor.h"
#include "base/text.h"

namespace edgewise {
namespace {

#if defined(__APPLE__)
char** own_environment() { return *_NSGetEnviron(); }

bool connect_ends(std::array<int, 2>& ends) {
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return false;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;  // Its `send` ignores MSG_DONTWAIT.
}
#else
char** own_environment() { return environ; }

bool connect_ends(std::array<int, 2>& ends) {
  return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
}
#endif

/// One of a child's standard streams. A socket rather than a pipe: writing to it can be told not to raise SIGPIPE.
struct Channel {
  Channel() {
    std::array<int, 2> ends{};
    if (!connect_ends(ends)) fail(ErrorKind::Runtime, "cannot start a program: {}", std::strerror(errno));
    ours = Descriptor(ends[0]);
    theirs = Descriptor(ends[1]);
  }

  void send_some(std::string_view& text) {
    const ssize_t count = send(ours.get(), text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count > 0) text.remove_prefix(count);
    if (text.empty() || (count < 0 && errno != EAGAIN && errno != EINTR)) ours = Descriptor();
  }

  void receive_some(std::string& text) {
    std::array<char, 1 << 16> piece;
    const ssize_t count = read(ours.get(), piece.data(), piece.size());
    if (count > 0) text.append(piece.data(), count);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) ours = Descriptor();
  }

  Descriptor ours;
  Descriptor theirs;
};

pid_t spawn(std::vector<std::string> command, std::array<Channel, 3>& channels) {
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int fd = 0; fd < 3; ++fd) posix_spawn_file_actions_adddup2(&actions, channels[fd].theirs.get(), fd);
  pid_t child = 0;
  const int cause = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), own_environment());
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) fail(ErrorKind::File, "cannot run {}: {}", command[0], std::strerror(cause));
  for (Channel& channel : channels) channel.theirs = Descriptor();
  return child;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command, const ProcessOptions& options) {
  using Clock = std::chrono::steady_clock;
  // Its exit is watched as well as its streams, which something that it started may keep open: ssh's master does.
  constexpr int kExitCheckMs = 100;
  std::array<Channel, 3> channels;
  auto& [in, out, err] = channels;
  const pid_t child = spawn(command, channels);
  const auto deadline = Clock::now() + std::chrono::duration<double>(options.timeout_seconds);
  std::string_view input = options.input;
  ProcessResult result;
  int status = 0;
  for (bool ended = false;;) {
    std::array<pollfd, 3> waits = {{{in.ours.get(), POLLOUT}, {out.ours.get(), POLLIN}, {err.ours.get(), POLLIN}}};
    const bool listening = out.ours.get() >= 0 || err.ours.get() >= 0;
    const int ready = poll(waits.data(), waits.size(), ended ? 0 : listening ? kExitCheckMs : 1);
    if (waits[0].revents != 0) in.send_some(input);
    if (waits[1].revents != 0) out.receive_some(result.out);
    if (waits[2].revents != 0) err.receive_some(result.err);
    if (ended && ready == 0) break;
    ended = ended || waitpid(child, &status, WNOHANG) != 0;
    if (!ended && options.timeout_seconds > 0 && Clock::now() > deadline) {
      kill(child, SIGKILL);
      result.timed_out = true;
    }
  }
  result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  if (result.status > 128 && result.status < 128 + NSIG)
    result.crash = fmt::format("a signal ({})", strsignal(result.status - 128));
  return result;
}

std::optional<std::string> find_program(const std::string& name) {
  const auto runs = [](const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) return runs(name) ? std::optional(name) : std::nullopt;
  const char* folders = std::getenv("PATH");
  for (const std::string& folder : split(folders != nullptr ? folders : "/bin:/usr/bin", ':')) {
    if (std::string path = (folder.empty() ? "." : folder) + "/" + name; runs(path)) return path;
  }
  return std::nullopt;
}

}  // namespace edgewise
