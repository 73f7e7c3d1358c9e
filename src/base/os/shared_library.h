#pragma once

#include <optional>
#include <string>

/// Marks an entry point of a library that is loaded by name.
#if defined(_WIN32)
#define EDGEWISE_EXPORT [[gnu::dllexport]]
#else
#define EDGEWISE_EXPORT [[gnu::visibility("default")]]
#endif

namespace edgewise {

/// A library whose symbols stay its own. It is never unloaded, since drivers leave threads behind.
class SharedLibrary {
 public:
  /// A bare name is the dynamic linker's to find. Throws ErrorKind::File, in the linker's words.
  explicit SharedLibrary(const std::string& path);

  /// One that a function like dlopen finds, if it does.
  using Loader = void* (*)(const char* path, int flags);
  static std::optional<SharedLibrary> through(Loader load, const std::string& path) {
    constexpr int kBindLazily = 1;  // RTLD_LAZY, whose value all systems share.
    void* handle = load(path.c_str(), kBindLazily);
    return handle != nullptr ? std::optional(SharedLibrary(handle)) : std::nullopt;
  }

  bool has(const char* symbol) const { return find(symbol) != nullptr; }
  /// Null if there is none.
  template <typename Pointer>
  Pointer function(const char* symbol) const {
    return reinterpret_cast<Pointer>(find(symbol));
  }

  /// The path of the library that the process has linked or preloaded with this symbol, if there is one.
  static std::optional<std::string> providing(const char* symbol);

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  void* find(const char* symbol) const;

  void* handle_;
};

}  // namespace edgewise
