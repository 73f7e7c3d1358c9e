#include "base/os/process.h"

#include <array>
#include <cstdio>
#include <cstdlib>

#include <fcntl.h>

#include "base/error.h"
#include "base/os/fork.h"
#include "base/os/native_path.h"
#include "base/os/system.h"
#include "base/os/windows/win32.h"

// These need windows.h first.
#include <psapi.h>
#include <shellapi.h>

namespace edgewise {
namespace {

constexpr DWORD kLongestPath = 32768;

/// The console outlives the program, and gets its own settings back.
class ConsoleSettings {
 public:
  ConsoleSettings() {
    SetConsoleOutputCP(CP_UTF8);
    if (has_mode_) SetConsoleMode(console_, mode_ | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  ConsoleSettings(const ConsoleSettings&) = delete;
  ConsoleSettings& operator=(const ConsoleSettings&) = delete;
  ~ConsoleSettings() {
    std::fflush(nullptr);
    SetConsoleOutputCP(code_page_);
    if (has_mode_) SetConsoleMode(console_, mode_);
  }

 private:
  HANDLE console_ = GetStdHandle(STD_ERROR_HANDLE);
  UINT code_page_ = GetConsoleOutputCP();
  DWORD mode_ = 0;
  bool has_mode_ = GetConsoleMode(console_, &mode_) != 0;
};

double seconds_in(FILETIME time) { return 1e-7 * (0x1p32 * time.dwHighDateTime + time.dwLowDateTime); }

/// The thread that loaded this code. Python imports on its main thread, as a rule.
const DWORD kLoadingThread = GetCurrentThreadId();

}  // namespace

int process_id() { return static_cast<int>(GetCurrentProcessId()); }
uint32_t fork_depth() { return 0; }
bool is_main_thread() { return GetCurrentThreadId() == kLoadingThread; }

std::string own_executable() {
  std::wstring path(kLongestPath, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), kLongestPath));
  return path_text(path);
}

std::optional<std::string> environment_variable(const char* name) {
  std::wstring value(kLongestPath, L'\0');
  SetLastError(ERROR_SUCCESS);
  value.resize(GetEnvironmentVariableW(to_utf16(name).c_str(), value.data(), kLongestPath));
  return GetLastError() == ERROR_ENVVAR_NOT_FOUND ? std::nullopt : std::optional(to_utf8(value));
}

// main's own arguments are in the local code page, which lacks most characters.
std::vector<std::string> start_program(int /*argc*/, char** /*argv*/) {
  static const ConsoleSettings console;
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  int count = 0;
  const std::unique_ptr<wchar_t*, decltype(&LocalFree)> wide(CommandLineToArgvW(GetCommandLineW(), &count), LocalFree);
  std::vector<std::string> words(count);
  for (int i = 0; i < count; ++i) words[i] = to_utf8(wide.get()[i]);
  return words;
}

bool standard_error_is_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0;
}

double cpu_seconds() {
  FILETIME started, ended, kernel, user;
  GetProcessTimes(GetCurrentProcess(), &started, &ended, &kernel, &user);
  return seconds_in(kernel) + seconds_in(user);
}

ResidentMemory resident_memory() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  // What is committed bounds what is private, but need not be resident.
  return {static_cast<int64_t>(counters.WorkingSetSize), static_cast<int64_t>(counters.PeakWorkingSetSize),
          static_cast<int64_t>(std::min(counters.PagefileUsage, counters.WorkingSetSize))};
}

SystemDescription describe_system() {
  // GetVersionEx would answer as the executable's manifest asks it to.
  OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof version};
  void* entry = reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "RtlGetVersion"));
  reinterpret_cast<LONG(WINAPI*)(OSVERSIONINFOW*)>(entry)(&version);
  return {"x86_64",
          fmt::format("Windows {}.{}.{}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber),
          static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS))};
}

std::chrono::milliseconds coarse_time() { return std::chrono::milliseconds(GetTickCount64()); }

void prefer_huge_pages(std::byte* /*start*/, size_t /*size*/) {}

std::string folder_for_temporaries() {
  std::error_code ignored;
  return path_text((std::filesystem::temp_directory_path(ignored) / "").parent_path());
}

// The folder for temporaries is the user's own, and what is made in it takes its access list.
bool make_private_folder(const std::string& path, std::error_code& error) {
  error.assign(with_errno(CreateDirectoryW(long_path(path).c_str(), nullptr)) ? 0 : errno, std::generic_category());
  return !error;
}

}  // namespace edgewise
