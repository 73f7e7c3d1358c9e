#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "base/os/native_path.h"
#include "base/os/process.h"

namespace edgewise::testing {

/// Sets an environment variable while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name), old_(environment_variable(name)) {
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(old_); }

 private:
  void set(const std::optional<std::string>& value) const {
#if defined(_WIN32)
    _wputenv_s(native_path(name_).c_str(), native_path(value.value_or("")).c_str());
#else
    if (value) {
      setenv(name_, value->c_str(), 1);
    } else {
      unsetenv(name_);
    }
#endif
  }

  const char* name_;
  std::optional<std::string> old_;
};

}  // namespace edgewise::testing
