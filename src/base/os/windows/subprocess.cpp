#include "base/os/subprocess.h"

#include <array>
#include <chrono>
#include <cstring>

#include "base/error.h"
#include "base/os/path.h"
#include "base/os/process.h"
#include "base/os/windows/win32.h"
#include "base/text.h"

namespace edgewise {
namespace {

constexpr DWORD kPipeBytes = 1 << 20;

[[noreturn]] void fail_to_run(const std::string& program) {
  fail(ErrorKind::File, "cannot run {}: {}", program, last_error_text());
}

/// The program splits its own command line. By the C library's rules, backslashes are special only before a quote.
std::string quoted_word(const std::string& word) {
  std::string text = "\"";
  size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') text.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return text.append(backslashes, '\\') + '"';
}

/// A stream that the child writes.
struct Pipe {
  explicit Pipe(const std::string& program) {
    HANDLE reading = nullptr, writing = nullptr;
    if (CreatePipe(&reading, &writing, nullptr, kPipeBytes) == 0) fail_to_run(program);
    ours.reset(reading);
    theirs.reset(writing);
  }

  /// Does not wait. Returns whether there was any.
  bool receive_some(std::string& text) const {
    DWORD count = 0;
    if (PeekNamedPipe(ours.get(), nullptr, 0, nullptr, &count, nullptr) == 0 || count == 0) return false;
    const size_t start = text.size();
    text.resize(start + count);
    ReadFile(ours.get(), text.data() + start, count, &count, nullptr);
    text.resize(start + count);
    return count > 0;
  }

  Handle ours;
  Handle theirs;
};

/// A file, since writing to a pipe would wait for the child, which may be waiting for us.
Descriptor file_with(std::string_view input, const TemporaryFolder& folder, const std::string& program) {
  Descriptor file = open_file(folder / "input", GENERIC_READ | GENERIC_WRITE, 0, CREATE_NEW,
                              FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
  if (!file || !file.write_all(input) || !file.seek(0))
    fail(ErrorKind::File, "cannot run {}: {}", program, std::strerror(errno));
  return file;
}

/// The child inherits its three streams and nothing else, even while another thread starts one.
Handle spawn(const std::vector<std::string>& command, std::array<HANDLE, 3> streams) {
  const std::optional<std::string> program = find_program(command[0]);
  if (!program) fail(ErrorKind::File, "cannot run {}: {}", command[0], std::strerror(ENOENT));
  std::vector<std::string> words;
  for (const std::string& word : command) words.push_back(quoted_word(word));
  std::string own_name = *program;  // Some programs find their other files by it.
  std::ranges::replace(own_name, '/', '\\');
  words[0] = quoted_word(own_name);
  std::wstring line = to_utf16(join(words, " "));

  for (HANDLE stream : streams) SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<std::byte> attributes(size);
  STARTUPINFOEXW start{.StartupInfo = {.cb = sizeof start,
                                       .dwFlags = STARTF_USESTDHANDLES,
                                       .hStdInput = streams[0],
                                       .hStdOutput = streams[1],
                                       .hStdError = streams[2]},
                       .lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data())};
  InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size);
  const std::unique_ptr<_PROC_THREAD_ATTRIBUTE_LIST, decltype(&DeleteProcThreadAttributeList)> cleanup(
      start.lpAttributeList, DeleteProcThreadAttributeList);
  UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, streams.data(), sizeof streams,
                            nullptr, nullptr);
  PROCESS_INFORMATION child{};
  if (CreateProcessW(to_utf16(own_name).c_str(), line.data(), nullptr, nullptr, TRUE, EXTENDED_STARTUPINFO_PRESENT,
                     nullptr, nullptr, &start.StartupInfo, &child) == 0) {
    fail_to_run(command[0]);
  }
  CloseHandle(child.hThread);
  return Handle(child.hProcess);
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command, const ProcessOptions& options) {
  using Clock = std::chrono::steady_clock;
  constexpr DWORD kOutputCheckMs = 10;
  constexpr DWORD kFirstException = 0xc0000000;
  const TemporaryFolder folder;
  const Descriptor input = file_with(options.input, folder, command[0]);
  const Pipe out(command[0]), err(command[0]);
  const Handle child = spawn(command, {handle_of(input), out.theirs.get(), err.theirs.get()});
  const auto deadline = Clock::now() + std::chrono::duration<double>(options.timeout_seconds);
  ProcessResult result;
  for (bool ended = false;;) {
    const bool has_out = out.receive_some(result.out);
    const bool received = err.receive_some(result.err) || has_out;
    if (ended && !received) break;
    ended = WaitForSingleObject(child.get(), received ? 0 : kOutputCheckMs) != WAIT_TIMEOUT;
    if (!ended && options.timeout_seconds > 0 && Clock::now() > deadline) {
      TerminateProcess(child.get(), 1);
      result.timed_out = true;
    }
  }
  DWORD status = 0;
  GetExitCodeProcess(child.get(), &status);
  result.status = static_cast<int>(status);
  if (status >> 28 == kFirstException >> 28) result.crash = fmt::format("the exception {:#x}", status);
  return result;
}

// Never a batch file, whose arguments cmd would take for commands; and never in the working folder unasked.
std::optional<std::string> find_program(const std::string& name) {
  const std::string file = lower_case(extension_of(name)) == ".exe" ? name : name + ".exe";
  if (!folder_of(name).empty()) return is_file(file) ? std::optional(file) : std::nullopt;
  for (std::string folder : split(environment_variable("PATH").value_or(""), ';')) {
    std::erase(folder, '"');
    // The Store's Python is a kind of link that only CreateProcess follows.
    const std::string path = path_in(folder, file);
    const DWORD attributes = GetFileAttributesW(long_path(path).c_str());
    if (!folder.empty() && (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0) return path;
  }
  return std::nullopt;
}

}  // namespace edgewise
