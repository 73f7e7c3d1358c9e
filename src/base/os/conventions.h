// Where the systems differ in a name or a fact, and need no code of their own.
#pragma once

#include <string_view>

namespace edgewise {

struct Conventions {
  bool is_linux = false;
  /// Whether threads can be kept to chosen cores.
  bool pins_threads = true;
  /// Whether its ssh can carry several commands over one login.
  bool shares_ssh_logins = true;
  const char* python = "python3";
  const char* opencl_library = "libOpenCL.so.1";
  const char* sound_library = "libsndfile.so.1";
  /// The user's cache is in this folder, below the one that the variable names.
  const char* home_variable = "HOME";
  std::string_view cache_in_home = ".cache/edgewise/";
};

#if defined(_WIN32)
inline constexpr Conventions kConventions = {.shares_ssh_logins = false,
                                             .python = "python",
                                             .opencl_library = "OpenCL.dll",
                                             .sound_library = "sndfile.dll",
                                             .home_variable = "LOCALAPPDATA",
                                             .cache_in_home = "edgewise/cache/"};
#elif defined(__APPLE__)
inline constexpr Conventions kConventions = {.pins_threads = false,
                                             .opencl_library = "/System/Library/Frameworks/OpenCL.framework/OpenCL",
                                             .sound_library = "/opt/homebrew/lib/libsndfile.1.dylib",
                                             .cache_in_home = "Library/Caches/edgewise/"};
#elif defined(__EMSCRIPTEN__)
inline constexpr Conventions kConventions = {.pins_threads = false};
#else
inline constexpr Conventions kConventions = {.is_linux = true};
#endif

}  // namespace edgewise
