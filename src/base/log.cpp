#include "base/log.h"

#include <cstdio>
#include <mutex>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/os/fork.h"

namespace edgewise {
namespace {

struct Warnings {
  ForkSafeMutex mutex{"another thread was giving a warning when the process forked"};
  std::set<std::string> given;
  WarningRedirect::Receiver receive;
};

Warnings& warnings() {
  static Warnings instance;
  return instance;
}

WarningRedirect::Receiver exchange_receiver(WarningRedirect::Receiver receive) {
  const std::lock_guard lock(warnings().mutex);
  warnings().given.clear();
  return std::exchange(warnings().receive, std::move(receive));
}

}  // namespace

void warn(std::string_view message) {
  const std::string line = printable(message);
  const std::lock_guard lock(warnings().mutex);
  if (!warnings().given.insert(line).second) return;
  if (warnings().receive) return warnings().receive(line);
  std::fprintf(stderr, "edgewise: warning: %s\n", line.c_str());
}

WarningRedirect::WarningRedirect(Receiver receive) : outer_(exchange_receiver(std::move(receive))) {}
WarningRedirect::~WarningRedirect() { exchange_receiver(std::move(outer_)); }

}  // namespace edgewise
