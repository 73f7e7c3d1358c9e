#include "drop_in/onnxruntime/options.h"

#include <cstring>
#include <utility>

#include "drop_in/onnxruntime/table.h"

namespace edgewise::ort {
namespace {

void add_environment_entries(Table& table) {
  table.set("CreateEnv", [](int /*severity*/, const char* /*name*/) { return new Environment; });
  table.set("CreateEnvWithCustomLogger", [](void*, void*, int, const char*) { return new Environment; });
  table.set("CreateEnvWithOptions", [](const void*) { return new Environment; });
  table.set("CreateEnvWithGlobalThreadPools",
            [](int, const char*, const Environment& threading) { return new Environment(threading); });
  table.set("CreateEnvWithCustomLoggerAndGlobalThreadPools",
            [](void*, void*, int, const char*, const Environment& threading) { return new Environment(threading); });
  table.set("CreateThreadingOptions", [] { return new Environment; });
  table.set("SetGlobalIntraOpNumThreads", [](Environment& threading, int threads) { threading.threads = threads; });
  table.set_release<Environment>("ReleaseEnv");
  table.set_release<Environment>("ReleaseThreadingOptions");
  table.accept({"EnableTelemetryEvents", "DisableTelemetryEvents", "SetLanguageProjection",
                "UpdateEnvWithCustomLogLevel", "SetGlobalInterOpNumThreads", "SetGlobalSpinControl",
                "SetGlobalDenormalAsZero"});

  table.set("GetAvailableProviders", [](const char* const*& names) {
    static constexpr const char* kProviders[] = {"CPUExecutionProvider"};
    names = kProviders;
    return 1;
  });
  table.accept({"ReleaseAvailableProviders"});
}

void add_configuration_entries(Table& table) {
  table.set("AddSessionConfigEntry", [](Options& options, std::string_view key, std::string_view value) {
    // To pass over this one would run other weights than the program means.
    if (key == "session.model_external_initializers_file_folder_path") {
      throw Error(ErrorKind::Unsupported, "Edgewise reads external data only from the model's own folder");
    }
    options.entries[std::string(key)] = value;
  });
  table.set("HasSessionConfigEntry",
            [](const Options& options, std::string_view key) { return options.entries.contains(key) ? 1 : 0; });
  table.set("GetSessionConfigEntry", [](const Options& options, std::string_view key, char* buffer, size_t& size) {
    const auto found = options.entries.find(key);
    require_argument(found != options.entries.end(), "the session options have no such entry");
    const size_t room = std::exchange(size, found->second.size() + 1);
    if (buffer == nullptr) return;
    require_argument(room >= size, "the buffer is too small for the entry");
    std::memcpy(buffer, found->second.c_str(), size);
  });
}

void add_run_option_entries(Table& table) {
  table.set("CreateRunOptions", [] { return new RunOptions; });
  table.set_release<RunOptions>("ReleaseRunOptions");
  table.set("RunOptionsSetTerminate", [](RunOptions& options) { options.set_terminate(true); });
  table.set("RunOptionsUnsetTerminate", [](RunOptions& options) { options.set_terminate(false); });
  table.set("RunOptionsSetRunTag", [](RunOptions& options, std::string_view tag) { options.tag = tag; });
  table.set("RunOptionsGetRunTag", [](const RunOptions& options) { return options.tag.c_str(); });
  table.set("RunOptionsSetRunLogSeverityLevel", [](RunOptions& options, int level) { options.severity = level; });
  table.set("RunOptionsGetRunLogSeverityLevel", [](const RunOptions& options) { return options.severity; });
  table.set("RunOptionsSetRunLogVerbosityLevel", [](RunOptions& options, int level) { options.verbosity = level; });
  table.set("RunOptionsGetRunLogVerbosityLevel", [](const RunOptions& options) { return options.verbosity; });
  table.accept({"AddRunConfigEntry"});
}

}  // namespace

void RunOptions::run(Session& session) const {
  {
    const std::lock_guard lock(mutex_);
    if (terminates_) throw Error(ErrorKind::Cancelled, "terminated");
    running_.insert(&session);
  }
  const auto forget = [this](Session* ended) {
    const std::lock_guard lock(mutex_);
    running_.erase(ended);
  };
  const std::unique_ptr<Session, decltype(forget)> running(&session, forget);
  running->run();
}

void RunOptions::set_terminate(bool terminates) {
  const std::lock_guard lock(mutex_);
  terminates_ = terminates;
  if (!terminates) return;
  for (Session* session : running_) session->cancel();
}

void add_option_entries(Table& table) {
  add_environment_entries(table);
  add_configuration_entries(table);
  add_run_option_entries(table);
  table.set("CreateSessionOptions", [] { return new Options; });
  table.set("CloneSessionOptions", [](const Options& options) { return new Options(options); });
  table.set_release<Options>("ReleaseSessionOptions");
  table.set("SetIntraOpNumThreads", [](Options& options, int threads) { options.threads = threads; });
  table.set("DisablePerSessionThreads", [](Options& options) { options.takes_threads_from_environment = true; });
  table.set("AddFreeDimensionOverrideByName", [](Options& options, std::string_view name, int64_t length) {
    options.fixed_dimensions[std::string(name)] = length;
  });
  table.set("SessionOptionsAppendExecutionProvider", [](Options&, std::string_view name, const void*, const void*,
                                                        size_t) {
    if (name.starts_with("CPU") || name == "XNNPACK" || name == "XnnpackExecutionProvider") return;
    throw Error(ErrorKind::Unsupported, "Edgewise has no provider " + std::string(name) + ": set EDGEWISE_BACKENDS");
  });
  table.accept({"SetSessionExecutionMode", "DisableProfiling", "EnableMemPattern", "DisableMemPattern",
                "EnableCpuMemArena", "DisableCpuMemArena", "SetSessionLogId", "SetSessionLogVerbosityLevel",
                "SetSessionLogSeverityLevel", "SetSessionGraphOptimizationLevel", "SetInterOpNumThreads",
                "SetDeterministicCompute", "SetUserLoggingFunction"});
}

}  // namespace edgewise::ort
