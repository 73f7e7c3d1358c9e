// Warnings from inside the engine, for trouble that it worked around.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace edgewise {

/// Writes one line to standard error, unless this process has already given the same warning. Safe on any thread.
void warn(std::string_view message);

/// While it lives, warnings go to `receive` instead, and those given before may be given again.
class WarningRedirect {
 public:
  using Receiver = std::function<void(const std::string&)>;

  explicit WarningRedirect(Receiver receive);
  WarningRedirect(const WarningRedirect&) = delete;
  WarningRedirect& operator=(const WarningRedirect&) = delete;
  ~WarningRedirect();

 private:
  Receiver outer_;
};

}  // namespace edgewise
