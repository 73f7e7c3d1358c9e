#include "delegate/options.h"

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "base/text.h"
#include "base/thread_pool.h"
#include "runtime/settings.h"

namespace edgewise::delegate {
namespace {

constexpr std::string_view kSeverities[] = {"trace", "debug", "info", "warning", "error", "fatal"};

// clang-format off
/// Arm NN's other options. They tune its own machinery, or switch on what Edgewise always does.
constexpr std::string_view kWithoutMeaning[] = {
    "enable-fast-math", "reduce-fp32-to-bf16", "save-cached-network", "cached-network-filepath", "gpu-tuning-level",
    "gpu-tuning-file", "gpu-mlgo-tuning-file", "gpu-kernel-profiling-enabled", "gpu-enable-profiling",
    "enable-internal-profiling", "internal-profiling-detail", "infer-output-shape", "allow-expanded-dims",
    "memory-import", "debug-data", "serialize-to-dot", "dynamic-backends-path", "enable-external-profiling",
    "timeline-profiling", "file-only-external-profiling", "outgoing-capture-file", "incoming-capture-file",
    "counter-capture-period", "profiling-file-format"};
// clang-format on

void check_value(bool valid, std::string_view key, std::string_view value, std::string_view wanted) {
  if (!valid) fail(ErrorKind::InvalidArgument, "the option '{}' takes {}, not '{}'", key, wanted, value);
}

bool parse_bool(std::string_view key, std::string_view value) {
  const bool on = value == "1" || value == "true";
  check_value(on || value == "0" || value == "false", key, value, "true, false, 1 or 0");
  return on;
}

/// As in Arm NN, 0 leaves the choice open.
std::optional<int> parse_threads(std::string_view key, std::string_view value) {
  int threads = -1;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), threads);
  check_value(end == value.data() + value.size() && threads >= 0 && threads <= kMaxThreads, key, value,
              fmt::format("a number from 0 to {}", kMaxThreads));
  return threads > 0 ? std::optional(threads) : std::nullopt;
}

Severity parse_severity(std::string_view key, std::string_view value) {
  const auto* found = std::ranges::find(kSeverities, value);
  check_value(found != std::end(kSeverities), key, value, "trace, debug, info, warning, error or fatal");
  return static_cast<Severity>(found - kSeverities);
}

/// Scripts list backends that only some builds of Arm NN have, and it passes over those.
std::string known_backends(std::string_view list, const DelegateOptions& options) {
  std::vector<std::string> known;
  for (const std::string& name : split(list, ',')) {
    if (trimmed(name).empty()) continue;
    try {
      if (canonical_backend_list(name) != "Npu") {
        known.push_back(name);
        continue;
      }
    } catch (const Error&) {  // The warning says it.
    }
    options.log(Severity::Warning, fmt::format("the delegate has no backend '{}'", trimmed(name)));
  }
  check_value(!known.empty() || trimmed(list).empty(), "backends", list, "GpuAcc, CpuAcc, CpuRef or auto");
  return join(known, ",");
}

std::vector<std::string> choose_backends(std::string_view list, const DelegateOptions& options) {
  std::vector<std::string> names = split(canonical_backend_list(known_backends(list, options)), ',');
  std::erase(names, "Npu");
  if (names == std::vector<std::string>{"auto"}) {
    for (const auto& backend : all_backends()) {
      if (backend->name() == "GpuAcc" && !backend->absence()) names.emplace_back("GpuAcc");
    }
    names.emplace_back("CpuAcc");
  }
  if (names.empty()) names.emplace_back("CpuAcc");
  return names;
}

}  // namespace

void DelegateOptions::log(Severity severity, std::string_view message) const {
  if (!logs(severity)) return;
  fmt::print(stderr, "edgewise: {}: {}\n", kSeverities[static_cast<size_t>(severity)], printable(message));
}

DelegateOptions parse_options(const KeysAndValues& given) {
  DelegateOptions options;
  std::string backends;
  std::vector<std::string> ignored;
  for (const auto& [given_key, given_value] : given) {
    const std::string key = lower_case(trimmed(given_key));
    const std::string value = lower_case(trimmed(given_value));
    if (key == "backends") {
      backends = given_value;
    } else if (key == "logging-severity") {
      options.least_severity = parse_severity(key, value);
    } else if (key == "number-of-threads") {
      options.threads = parse_threads(key, value);
    } else if (key == "reduce-fp32-to-fp16") {
      options.fp16 = parse_bool(key, value);
    } else if (key == "disable-tflite-runtime-fallback") {
      options.must_claim_all = parse_bool(key, value);
    } else if (key == "exact") {
      options.exact = parse_bool(key, value);
    } else if (std::ranges::count(kWithoutMeaning, key) > 0) {
      ignored.push_back(key);
    } else {
      const std::vector<std::string> keys = {
          "backends", "logging-severity", "number-of-threads", "reduce-fp32-to-fp16", "disable-tflite-runtime-fallback",
          "exact"};
      fail(ErrorKind::InvalidArgument, "there is no option '{}'{}", given_key, suggestion(key, keys));
    }
  }
  for (const std::string& key : ignored) {
    options.log(Severity::Warning, fmt::format("the option '{}' has no meaning for Edgewise, and is ignored", key));
  }
  options.backends = choose_backends(backends, options);
  return options;
}

}  // namespace edgewise::delegate
