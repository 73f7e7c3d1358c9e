#include "runtime/settings.h"

#include <algorithm>
#include <cstdlib>

#include "backends/cpu_acc/cpu_acc.h"
#include "backends/cpu_ref/cpu_ref.h"
#include "backends/gpu_acc/gpu_acc.h"
#include "backends/npu/npu.h"
#include "base/log.h"
#include "base/os/cores.h"
#include "base/os/process.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "runtime/option_table.h"

namespace edgewise {
namespace {

std::vector<ExtraBackend::Factory>& extra_backends() {
  static std::vector<ExtraBackend::Factory> factories;
  return factories;
}

std::string normalized(std::string_view text) { return lower_case(trimmed(text)); }

std::string environment(const char* name) { return environment_variable(name).value_or(""); }

bool flag(const std::optional<bool>& given, const char* variable) {
  if (given) return *given;
  const std::string value = normalized(environment(variable));
  if (value == "1" || value == "true") return true;
  if (value.empty() || value == "0" || value == "false") return false;
  fail(ErrorKind::InvalidArgument, "{} is '{}'; it must be 0 or 1", variable, environment(variable));
}

/// Those named, in order and once each.
Backends make_backends(const std::vector<std::string>& names, const SessionOptions& options) {
  Backends available = all_backends(options);
  std::vector<std::string> known;
  for (const auto& backend : available) known.emplace_back(backend->name());
  Backends chosen;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(known, normalized(name), normalized);
    if (found == known.end()) {
      fail(ErrorKind::InvalidArgument, "there is no backend '{}'{}; choose from {} and auto", name,
           suggestion(name, known), join(known, ", "));
    }
    if (auto& backend = available[found - known.begin()]) chosen.push_back(std::move(backend));
  }
  return chosen;
}

std::vector<std::string> names_in(std::string_view list) {
  std::vector<std::string> names = split(list, ',');
  std::erase_if(names, [](const std::string& name) { return trimmed(name).empty(); });
  return names;
}

std::unique_ptr<Npu> make_npu(const SessionOptions& options) {
  return std::make_unique<Npu>(npu::Library{options.npu_delegate, options.npu_options});
}

/// Empty if nothing chooses.
std::vector<std::string> names_or_default(std::string_view list, const SessionOptions& options) {
  std::vector<std::string> names = names_in(list);
  if (names.empty() && options.npu_delegate.empty()) names = names_in(environment("EDGEWISE_BACKENDS"));
  if (names.empty() && make_npu(options)->is_named()) names = {"Npu", "CpuAcc"};
  return names;
}

bool take_auto(std::vector<std::string>& names) {
  return std::erase_if(names, [](const std::string& name) { return normalized(name) == "auto"; }) > 0;
}

/// For `auto`: the accelerators named beside it, or else all that this machine has; then the CPU.
std::vector<std::string> candidate_names(std::vector<std::string> names, const SessionOptions& options) {
  if (names.empty()) {
    for (const auto& backend : all_backends(options)) {
      if (backend->is_accelerator() && !backend->absence()) names.emplace_back(backend->name());
    }
  }
  names.insert(names.end(), {"CpuAcc", "CpuRef"});
  return names;
}

/// CpuAcc stands in for a backend that this machine lacks, unless the session is strict.
Backends usable_backends(const std::vector<std::string>& names, const SessionOptions& options, bool strict) {
  Backends backends;
  for (auto& backend : make_backends(names, options)) {
    if (const std::optional<std::string> reason = backend->absence()) {
      require_supported(!strict, "{} cannot run here: {}", backend->name(), *reason);
      warn(fmt::format("{} cannot run here, so the CPU takes over: {}", backend->name(), *reason));
    } else {
      backends.push_back(std::move(backend));
    }
  }
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(backends, name, &Backend::name) == 0)
      backends.push_back(std::move(make_backends({name}, options)[0]));
  };
  if (backends.empty()) add("CpuAcc");
  if (!strict) add("CpuRef");
  return backends;
}

}  // namespace

Backends all_backends(const SessionOptions& options) {
  Backends backends;
  for (const ExtraBackend::Factory& make : extra_backends()) backends.push_back(make());
  backends.push_back(make_npu(options));
  backends.push_back(std::make_unique<GpuAcc>(options.opencl_library, options.opencl_device));
  backends.push_back(std::make_unique<CpuAcc>());
  backends.push_back(std::make_unique<CpuRef>());
  return backends;
}

std::string canonical_backend_list(std::string_view list, const SessionOptions& options) {
  std::vector<std::string> names = names_or_default(list, options);
  std::vector<std::string> result;
  if (take_auto(names)) result.emplace_back("auto");
  for (const auto& backend : make_backends(names, {})) result.emplace_back(backend->name());
  return result.empty() ? "CpuAcc" : join(result, ",");
}

ExtraBackend::ExtraBackend(Factory make) { extra_backends().push_back(std::move(make)); }
ExtraBackend::~ExtraBackend() { extra_backends().pop_back(); }

Settings::Settings(const SessionOptions& options)
    : threads(options.threads == 0 ? std::min(default_thread_count(), kMaxThreads) : options.threads),
      exact(flag(options.exact, "EDGEWISE_EXACT")),
      fp16(options.fp16),
      strict(flag(options.strict, "EDGEWISE_STRICT")),
      timeout_seconds(options.timeout_seconds),
      waits_for_accelerators(options.wait_for_accelerators),
      partition_limits{options.max_delegated_partitions, options.min_nodes_per_partition} {
  if (threads < 1 || threads > kMaxThreads) {
    fail(ErrorKind::InvalidArgument, "cannot use {} threads; choose from 1 to {}, or 0 to suit the machine", threads,
         kMaxThreads);
  }
  for_each_option([&]<typename Value>(const Option<Value>& option) {
    if constexpr (std::is_arithmetic_v<Value> && !std::is_same_v<Value, bool>) {
      const Value value = options.*option.member;
      if (!(value >= 0)) fail(ErrorKind::InvalidArgument, "{} cannot be {}", option.name, value);
    }
  });
  std::vector<std::string> names = names_or_default(join(options.backends, ","), options);
  measured = take_auto(names);
  backends = usable_backends(measured ? candidate_names(names, options) : names, options, strict);

  for (const CustomOperator& custom : options.custom_operators) {
    if (!custom.infer || !custom.run) {
      fail(ErrorKind::InvalidArgument, "the custom operator '{}' needs both infer and run", custom.name);
    }
    custom_operators[custom.name] = std::make_shared<const CustomOperator>(custom);
  }
}

std::vector<const Backend*> Settings::accelerators() const {
  std::vector<const Backend*> found;
  for (const auto& backend : backends) {
    if (backend->is_accelerator()) found.push_back(backend.get());
  }
  return found;
}

bool Settings::take_traced_graphs() const { return std::ranges::all_of(backends, &Backend::takes_traced_graphs); }

const Backend* Settings::claiming_backend() const {
  const auto found = std::ranges::find_if(backends, &Backend::claims_nodes);
  return found != backends.end() ? found->get() : nullptr;
}

}  // namespace edgewise
