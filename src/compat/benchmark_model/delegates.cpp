#include "compat/benchmark_model/delegates.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/explanation.h"
#include "runtime/settings.h"

namespace edgewise::compat::benchmark {
namespace {

struct Request {
  std::string_view flag;
  std::string_view name;
  std::string_view backend;  ///< Blank if Edgewise has none like it.
};

constexpr Request kRequests[] = {
    {"use_gpu", "GPU", "GpuAcc"},
    {"use_xnnpack", "XNNPACK", "CpuAcc"},
    {"external_delegate_path", "EXTERNAL", "Npu"},
    {"use_npu", "NPU", "Npu"},
    {"use_nnapi", "NNAPI"},
    {"use_hexagon", "Hexagon"},
    {"use_coreml", "CoreML"},
};

/// In the order of the command line, which is their priority.
std::vector<Request> requests_in(const Flags& flags) {
  std::vector<Request> requests;
  std::ranges::copy_if(kRequests, std::back_inserter(requests), [&](const Request& request) {
    return !flags.text(request.flag).empty() && flags.text(request.flag) != "0";
  });
  std::ranges::sort(requests, {}, [&](const Request& request) { return flags.position(request.flag); });
  return requests;
}

/// "key:value;key:value". The original drops an item with a second colon, which Coral's "device:usb:0" needs.
std::vector<std::pair<std::string, std::string>> external_options(const std::string& list, const Log& log) {
  std::vector<std::pair<std::string, std::string>> options;
  for (const std::string& item : split(list, ';')) {
    if (const size_t colon = item.find(':'); colon != std::string::npos) {
      options.emplace_back(item.substr(0, colon), item.substr(colon + 1));
    } else if (!item.empty()) {
      log.warning(
          fmt::format("The external delegate's option '{}' is not of the form key:value, and is ignored.", item));
    }
  }
  return options;
}

bool has_quantized_tensors(const LoadedModel& model) {
  return std::ranges::any_of(model.source().graphs[0].tensors,
                             [](const SourceTensor& tensor) { return is_quantized(tensor.info.type); });
}

std::optional<std::string> obstacle(const Request& request, const Flags& flags, const LoadedModel& model,
                                    const SessionOptions& options) {
  if (request.backend == "GpuAcc" && !flags.on("gpu_experimental_enable_quant") && has_quantized_tensors(model)) {
    return "the model is quantised, and --gpu_experimental_enable_quant is false";
  }
  for (const auto& backend : all_backends(options)) {
    if (backend->name() == request.backend) return backend->absence();
  }
  return "Edgewise has no backend for it";
}

}  // namespace

Delegates::Delegates(const Flags& flags, const LoadedModel& model, const Log& log)
    : options_{.threads = std::max(1, flags.integer("num_threads")),
               .fp16 = flags.on("allow_fp16") || (flags.on("use_xnnpack") && flags.on("xnnpack_force_fp16")),
               .max_delegated_partitions = std::max(0, flags.integer("max_delegated_partitions")),
               .min_nodes_per_partition = std::max(0, flags.integer("min_nodes_per_partition"))},
      must_take_all_(flags.on("require_full_delegation")) {
  if (flags.given("exact")) options_.exact = flags.on("exact");
  options_.npu_delegate = flags.text("external_delegate_path");
  options_.npu_options = external_options(flags.text("external_delegate_options"), log);
  std::vector<std::string> missing;
  for (const Request& request : requests_in(flags)) {
    if (const std::optional<std::string> why = obstacle(request, flags, model, options_)) {
      missing.push_back(fmt::format("The {} delegate is not available: {}.", request.name, *why));
      continue;
    }
    if (applied_.empty()) log.info(fmt::format("{} delegate created.", request.name));
    applied_.push_back({std::string(request.name), std::string(request.backend)});
    options_.backends.emplace_back(request.backend);
    if (request.backend != "GpuAcc") continue;
    options_.fp16 = options_.fp16 || flags.on("gpu_precision_loss_allowed");
    if (flags.text("gpu_backend") == "gl") log.warning("There is no OpenGL backend; OpenCL runs instead.");
  }
  if (applied_.size() > 1) log.info(fmt::format("Going to apply {} delegates one after another.", applied_.size()));
  if (flags.given("backends")) {
    options_.backends.push_back(flags.text("backends"));
  } else if (!applied_.empty() || !options_.npu_delegate.empty()) {
    options_.backends.emplace_back("CpuAcc");
  }
  const std::string instead = canonical_backend_list(join(options_.backends, ","));
  for (const std::string& line : missing) log.warning(fmt::format("{} {} runs instead.", line, instead));
}

void Delegates::report(const Runner& runner, const Log& log) const {
  const std::vector<Explanation::Partition> partitions = explain(runner.report(), 1).partitions;
  bool complete = false;
  for (const auto& [name, backend] : applied_) {
    const auto count = std::ranges::count(partitions, backend, &Explanation::Partition::backend);
    const std::string applied = fmt::format("Explicitly applied {} delegate, and the model graph will be", name);
    if (count == 0) {
      log.info(fmt::format(
          "Though {} delegate is explicitly applied, the model graph will not be executed by the delegate.", name));
    } else if (count == std::ssize(partitions)) {
      log.info(applied + " completely executed by the delegate.");
      complete = true;
    } else {
      log.info(fmt::format("{} partially executed by the delegate w/ {} delegate kernels.", applied, count));
    }
  }
  if (must_take_all_ && !complete) fail(ErrorKind::Unsupported, "Disallowed CPU fallback detected.");
  log.info(fmt::format("Edgewise runs the model on {}, with {} thread(s).", join(runner.backend_names(), ","),
                       runner.threads()));
}

}  // namespace edgewise::compat::benchmark
