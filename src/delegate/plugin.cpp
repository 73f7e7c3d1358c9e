// The C boundary of libedgewise_delegate.so. No exception crosses it.
#include <map>
#include <mutex>

#include "base/function_ref.h"
#include "base/os/shared_library.h"
#include "base/text.h"
#include "delegate/claims.h"
#include "delegate/kernel.h"
#include "edgewise/edgewise.h"
#include "formats/tflite/operators.h"

namespace edgewise::delegate {
namespace {

/// One delegate may serve any number of interpreters, on any threads. Their kernels do not refer back to it.
struct Plugin {
  abi::Delegate delegate;
  DelegateOptions options;
  std::mutex mutex;
  /// While the host is making kernels.
  const HostGraph* host = nullptr;
  std::shared_ptr<Partitions> partitions;
};

abi::Status guarded(abi::Context* context, FunctionRef<void()> action) noexcept {
  try {
    action();
    return abi::Status::Ok;
  } catch (const std::exception& error) {
    context->report_error(context, "%s", error.what());
    return abi::Status::Error;
  }
}

void* make_kernel(abi::Context* context, const char* buffer, size_t /*length*/) noexcept {
  const auto& params = *reinterpret_cast<const abi::DelegateParams*>(buffer);
  const auto& plugin = *static_cast<const Plugin*>(params.delegate->data);
  Kernel* kernel = nullptr;
  guarded(context, [&] { kernel = new Kernel(plugin.partitions, plugin.host->partition(params)); });
  return kernel;
}

template <void (Kernel::*Member)(abi::Context&)>
abi::Status call_kernel(abi::Context* context, abi::Node* node) noexcept {
  if (node->user_data == nullptr) return abi::Status::Error;
  return guarded(context, [&] { (static_cast<Kernel*>(node->user_data)->*Member)(*context); });
}

constexpr abi::Registration kRegistration = {
    .init = make_kernel,
    .free = [](abi::Context*, void* kernel) { delete static_cast<Kernel*>(kernel); },
    .prepare = call_kernel<&Kernel::prepare>,
    .invoke = call_kernel<&Kernel::invoke>,
    .builtin_code = abi::kDelegateCode,
    .custom_name = "EdgewiseDelegate",
    .version = 1,
};

/// The host's nodes to take. Says why it leaves the others.
std::vector<int> choose_nodes(const HostGraph& host, const DelegateOptions& options, const abi::Context& context) {
  const std::vector<std::optional<std::string>> refusals =
      find_refusals(host, session_options(options, context), options.must_claim_all);
  std::vector<int> claimed;
  std::map<std::string, int> counts;
  for (size_t i = 0; i < refusals.size(); ++i) {
    if (!refusals[i]) claimed.push_back(host.node_at(i));
    if (refusals[i]) ++counts[tflite::name_of(host.graph().operators[i]) + ": " + *refusals[i]];
  }
  std::vector<std::string> lines;
  for (const auto& [reason, count] : counts) lines.push_back(fmt::format("{} x {}", count, reason));
  require_supported(lines.empty() || !options.must_claim_all,
                    "disable-tflite-runtime-fallback is set, but Edgewise leaves {}", join(lines, "; "));
  options.log(Severity::Info, fmt::format("claiming {} of {} node(s)", claimed.size(), refusals.size()));
  for (const std::string& line : lines) options.log(Severity::Info, "left to the host: " + line);
  return claimed;
}

abi::Status apply(abi::Context* context, abi::Delegate* delegate) noexcept {
  auto& plugin = *static_cast<Plugin*>(delegate->data);
  return guarded(context, [&] {
    const HostGraph host(*context);
    const abi::OwnedArray<int> nodes = abi::make_array(choose_nodes(host, plugin.options, *context));
    const std::lock_guard lock(plugin.mutex);
    plugin.host = &host;
    plugin.partitions = std::make_shared<Partitions>(plugin.options);
    const abi::Status status = context->replace_nodes(context, kRegistration, nodes.get(), delegate);
    plugin.host = nullptr;
    plugin.partitions = nullptr;
    require(status == abi::Status::Ok, "the host did not accept Edgewise's kernels");
  });
}

abi::Delegate* create(const KeysAndValues& given) {
  auto plugin = std::make_unique<Plugin>();
  plugin->options = parse_options(given);
  plugin->delegate = {.data = plugin.get(), .prepare = apply, .flags = abi::kAllowsDynamicTensors};
  plugin->options.log(Severity::Info, fmt::format("created the delegate of Edgewise {}, for {}", version(),
                                                  join(plugin->options.backends, ",")));
  return &plugin.release()->delegate;
}

}  // namespace

extern "C" {

EDGEWISE_EXPORT abi::CreateDelegate tflite_plugin_create_delegate;
EDGEWISE_EXPORT abi::DestroyDelegate tflite_plugin_destroy_delegate;

abi::Delegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values, size_t count,
                                             void (*report_error)(const char*)) {
  try {
    KeysAndValues given;
    for (size_t i = 0; i < count; ++i) given.emplace_back(keys[i], values[i]);
    return create(given);
  } catch (const std::exception& error) {
    if (report_error != nullptr) {
      report_error(error.what());
    } else {
      DelegateOptions().log(Severity::Error, error.what());
    }
    return nullptr;
  }
}

void tflite_plugin_destroy_delegate(abi::Delegate* delegate) {
  if (delegate != nullptr) delete static_cast<Plugin*>(delegate->data);
}
}

}  // namespace edgewise::delegate
