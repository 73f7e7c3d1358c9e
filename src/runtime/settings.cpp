#include "runtime/settings.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "backends/cpu_acc/cpu_acc.h"
#include "backends/cpu_ref/cpu_ref.h"
#include "base/thread_pool.h"

namespace edgewise {
namespace {

constexpr int kMaxThreads = 256;

/// In lower case, without spaces.
std::string normalized(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    if (std::isspace(c) == 0) result += static_cast<char>(std::tolower(c));
  }
  return result;
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool flag(const std::optional<bool>& given, const char* variable) {
  if (given) return *given;
  const std::string value = normalized(environment(variable));
  if (value == "1" || value == "true") return true;
  if (value.empty() || value == "0" || value == "false") return false;
  fail(ErrorKind::InvalidArgument, "{} is '{}'; it must be 0 or 1", variable, environment(variable));
}

std::unique_ptr<const Backend> make_backend(std::string_view name) {
  std::string known;
  for (auto& backend : all_backends()) {
    if (normalized(backend->name()) == normalized(name)) return std::move(backend);
    known += fmt::format("{}{}", known.empty() ? "" : ", ", backend->name());
  }
  fail(ErrorKind::InvalidArgument, "there is no backend '{}'; choose from {}", name, known);
}

void add_backends(Backends& backends, std::string_view list) {
  while (!list.empty()) {
    const std::string_view name = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), name.size() + 1));
    if (normalized(name).empty()) continue;
    auto backend = make_backend(name);
    if (std::ranges::none_of(backends, [&](const auto& other) { return other->name() == backend->name(); })) {
      backends.push_back(std::move(backend));
    }
  }
}

}  // namespace

Backends all_backends() {
  Backends backends;
  backends.push_back(std::make_unique<CpuAcc>());
  backends.push_back(std::make_unique<CpuRef>());
  return backends;
}

Settings::Settings(const SessionOptions& options)
    : threads(options.threads == 0 ? std::min(available_cores(), kMaxThreads) : options.threads),
      exact(flag(options.exact, "EDGEWISE_EXACT")),
      fp16(options.fp16) {
  if (threads < 1 || threads > kMaxThreads) {
    fail(ErrorKind::InvalidArgument, "cannot use {} threads; choose from 1 to {}, or 0 for every core", threads,
         kMaxThreads);
  }
  for (const std::string& names : options.backends) add_backends(backends, names);
  if (backends.empty()) add_backends(backends, environment("EDGEWISE_BACKENDS"));
  if (backends.empty()) add_backends(backends, "CpuAcc");
  if (!flag(options.strict, "EDGEWISE_STRICT")) add_backends(backends, "CpuRef");

  for (const CustomOperator& custom : options.custom_operators) {
    if (!custom.infer || !custom.run) {
      fail(ErrorKind::InvalidArgument, "the custom operator '{}' needs both infer and run", custom.name);
    }
    custom_operators[custom.name] = std::make_shared<const CustomOperator>(custom);
  }
}

}  // namespace edgewise
