#include "boards/connection.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/os/conventions.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "base/text.h"

namespace edgewise {
namespace {

constexpr std::string_view kBegin = "edgewise-output\n";
constexpr std::string_view kEnd = "\nedgewise-status ";

/// Everything comes back on standard output, between marks. Login scripts print there too, older versions of adb merge
/// the two streams and drop the exit status, and a missing end mark tells a lost board from a failed command.
std::string with_marks(const std::string& script) {
  return fmt::format(R"(echo {}; {{ e=$( ({}) 2>&1 >&3); s=$?; }} 3>&1; echo; echo "{} $s"; echo "$e")",
                     trimmed(kBegin), script, trimmed(kEnd));
}

ProcessResult between_marks(const ProcessResult& raw) {
  std::string text = raw.out;
  std::erase(text, '\r');
  const size_t begin = text.find(kBegin);
  const size_t end = text.find(kEnd, begin);
  if (end == std::string::npos) {
    fail(ErrorKind::Runtime, "{}: {}", begin == std::string::npos ? "cannot reach the board" : "lost the board",
         raw.failure());
  }
  const size_t first = begin + kBegin.size();
  const std::string tail = text.substr(end + kEnd.size());
  return {.status = std::atoi(tail.c_str()),
          .out = text.substr(first, end - first),
          .err = tail.substr(tail.find('\n') + 1)};
}

}  // namespace

Connection::Connection(const std::string& address) {
  const std::string kind = address.substr(0, address.find(':'));
  const std::string target = address.substr(std::min(address.size(), kind.size() + 1));
  if (kind == "adb") {
    client_ = {"adb"};
    if (!target.empty()) client_.insert(client_.end(), {"-s", target});
    return;
  }
  if (kind != "ssh" || target.empty() || target.starts_with('-')) {
    fail(ErrorKind::InvalidArgument, "a board is ssh:[USER@]HOST[:PORT] or adb:SERIAL, not '{}'", address);
  }
  client_ = {"ssh", "-oConnectTimeout=10", "-oServerAliveInterval=5", "-oServerAliveCountMax=4"};
  // One login serves every command, so a password is asked for once.
  constexpr size_t kLongestSocketFolder = 80;
  if (kConventions.shares_ssh_logins && sockets_.path().size() <= kLongestSocketFolder &&
      sockets_.path().find_first_of(" %\"") == std::string::npos) {
    client_.insert(client_.end(), {"-oControlMaster=auto", "-oControlPersist=60", "-oControlPath=" + sockets_ / "ssh"});
  }
  const std::vector<std::string> parts = split(target, ':');
  if (parts.size() == 2) client_.insert(client_.end(), {"-p", parts[1]});
  ssh_host_ = parts.size() == 2 ? parts[0] : target;
}

Connection::~Connection() {
  if (!path_exists(sockets_ / "ssh")) return;
  try {
    run_process(command({"-O", "exit", ssh_host_}), {.timeout_seconds = 5});
  } catch (const Error&) {
    // It ends by itself a minute later.
  }
}

std::vector<std::string> Connection::command(std::initializer_list<std::string> words) const {
  std::vector<std::string> result = client_;
  result.insert(result.end(), words);
  return result;
}

ProcessResult Connection::run_with_input(const std::string& script, std::string_view input) {
  // The account's own shell need not be a POSIX one.
  const std::string line = "sh -c " + shell_quoted(with_marks(script));
  return between_marks(run_process(command({ssh_host_.empty() ? "shell" : ssh_host_, line}), {.input = input}));
}

void Connection::push(const std::string& local_path, const std::string& remote_path) {
  const Bytes content = map_file(local_path);
  const std::string draft = remote_path + sockets_.path().substr(sockets_.path().rfind('-')) + ".part";
  const std::string finish =
      fmt::format("[ $(wc -c <{0}) -eq {1} ] && chmod 755 {0} && mv {0} {2} || {{ rm -f {0}; false; }}",
                  shell_quoted(draft), content.size(), shell_quoted(remote_path));
  ProcessResult result;
  if (ssh_host_.empty()) {
    result = run_process(command({"push", path_in(".", local_path), draft}));
    if (result.status == 0) result = run(finish);
  } else {  // Small boards often have neither scp nor sftp.
    result = run_with_input(fmt::format("cat >{}; {}", shell_quoted(draft), finish), content.text());
  }
  if (result.status != 0) fail(ErrorKind::Runtime, "cannot copy {} to the board: {}", local_path, result.failure());
}

}  // namespace edgewise
