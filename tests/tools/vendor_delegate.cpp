// A delegate with the habits of NPU vendors' own, for testing the Npu backend. It also runs in LiteRT.
// Builtin operators are computed by Edgewise. "test-npu" stands for a compiled program: it adds the bytes of its
// options to its input, by way of a scratch tensor, and then the offset that the model's metadata holds for its
// output's index.
//
// ops=A,B       claims only these builtins        integers-only=1    claims no operator with a float result
// fail=STAGE    create, prepare, init, kernel or invoke              compile-ms=N   the first run takes this long
// short=1       passes the oldest, shortest registration             log=FILE       appends what it is shown
// run-ms=N      every run takes this long         gil=1              logs at each stage whether Python's GIL is held
// name=NAME     of its registration
#include <chrono>
#include <cstdio>
#include <cstring>
#include <map>
#include <thread>

#include <dlfcn.h>

#include "base/text.h"
#include "delegate/kernel.h"
#include "formats/tflite/operators.h"

namespace edgewise::delegate {
namespace {

using abi::Status;

constexpr std::string_view kProgram = "test-npu";
constexpr int kEdgeTpuContext = 2;

struct Vendor {
  struct {
    int kind = kEdgeTpuContext;
    void* refresh = nullptr;
  } device;  ///< An external context.
  abi::Delegate delegate{};
  std::map<std::string, std::string> options;
  std::unique_ptr<HostGraph> host;
  std::shared_ptr<Partitions> partitions;

  void log_gil(const char* stage) {
    if (options["gil"] != "1") return;
    const auto is_held = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_Check"));
    log(fmt::format("gil {} {}", stage, is_held()));
  }

  bool fails(abi::Context* context, const char* stage) {
    log_gil(stage);
    if (options["fail"] == stage) context->report_error(context, "the device said no to %s (%d%%)\n", stage, 100);
    return options["fail"] == stage;
  }

  void log(const std::string& line) {
    if (std::FILE* file = options["log"].empty() ? nullptr : std::fopen(options["log"].c_str(), "a")) {
      fmt::print(file, "{}\n", line);
      std::fclose(file);
    }
  }

  bool wants(const tflite::TfliteOperator& op) {
    if (op.code == tflite::kCustom || op.outputs.empty()) return false;
    const bool is_float = host->graph().tensors[op.outputs[0]].type == tflite::TfliteType::Float32;
    const bool is_listed = options["ops"].empty() || std::ranges::count(split(options["ops"], ','), name_of(op)) > 0;
    return is_listed && !(is_float && options["integers-only"] == "1");
  }
};

Vendor& vendor_of(abi::Context* context) {
  return *static_cast<Vendor*>(context->get_external_context(context, kEdgeTpuContext));
}

struct Compiled {
  std::unique_ptr<Kernel> builtins;
  tflite::TfliteOperator program;
  std::vector<int8_t> scratch;
  int8_t offset = 0;
  bool has_run = false;
};

void* init(abi::Context* context, const char* buffer, size_t /*length*/) {
  const auto& params = *reinterpret_cast<const abi::DelegateParams*>(buffer);
  Vendor& vendor = *static_cast<Vendor*>(params.delegate->data);
  if (vendor.fails(context, "init")) return nullptr;
  tflite::TfliteGraph graph = vendor.host->partition(params);
  vendor.log(fmt::format("compile {}", params.nodes->size));
  if (!graph.operators.empty() && graph.operators[0].custom_code == kProgram)
    return new Compiled{nullptr, graph.operators[0]};
  return new Compiled{std::make_unique<Kernel>(vendor.partitions, std::move(graph))};
}

Status prepare(abi::Context* context, abi::Node* node) {
  if (node->user_data == nullptr || vendor_of(context).fails(context, "kernel")) return Status::Error;
  auto& compiled = *static_cast<Compiled*>(node->user_data);
  if (compiled.builtins) {
    compiled.builtins->prepare(*context);
    return Status::Ok;
  }
  const char* offsets = nullptr;
  size_t size = 0;
  if (context->get_model_metadata(context, "Offsets", &offsets, &size) != Status::Ok) {
    context->report_error(context, "the model has no offsets");
    return Status::Error;
  }
  compiled.offset = static_cast<int8_t>(std::string_view(offsets, size).at(node->outputs->values()[0]));
  // As Ethos-U's does, since TFLite gives no memory to a tensor that nothing writes.
  abi::Tensor& scratch = context->tensors[compiled.program.inputs[1]];
  compiled.scratch.resize(scratch.bytes);
  scratch.data = compiled.scratch.data();
  const abi::IntArray* dims = context->tensors[compiled.program.inputs[0]].dims;
  return context->resize_tensor(context, &context->tensors[compiled.program.outputs[0]],
                                abi::make_array(dims->values()).release());
}

Status invoke(abi::Context* context, abi::Node* node) {
  Vendor& vendor = vendor_of(context);
  if (vendor.fails(context, "invoke")) return Status::Error;
  auto& compiled = *static_cast<Compiled*>(node->user_data);
  for (const char* delay : {std::exchange(compiled.has_run, true) ? "" : "compile-ms", "run-ms"}) {
    std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi("0" + vendor.options[delay])));
  }
  if (compiled.builtins) {
    compiled.builtins->invoke(*context);
    return Status::Ok;
  }
  const tflite::TfliteOperator& program = compiled.program;
  const auto values = [&](TensorId id) { return static_cast<int8_t*>(context->tensors[id].data); };
  for (size_t i = 0; i < program.custom_options.size(); ++i) {
    int8_t& scratch = values(program.inputs[1])[i];
    scratch = static_cast<int8_t>(values(program.inputs[0])[i] + program.custom_options.data<int8_t>()[i]);
    values(program.outputs[0])[i] = static_cast<int8_t>(scratch + compiled.offset);
  }
  return Status::Ok;
}

Status replace(abi::Context* context, Vendor& vendor, const std::vector<int>& nodes) {
  const auto release = [](abi::Context*, void* compiled) { delete static_cast<Compiled*>(compiled); };
  const char* name = vendor.options.try_emplace("name", "TestNpu").first->second.c_str();
  const abi::Registration whole{init, release, prepare, invoke, nullptr, abi::kDelegateCode, name, 1};
  // A 32-bit call puts the later arguments after the structure, so there its length must be the host's.
  if (vendor.options["short"] != "1" || abi::kWord != 8) {
    return context->replace_nodes(context, whole, abi::make_array(nodes).get(), &vendor.delegate);
  }
  struct Oldest {
    std::byte fields[offsetof(abi::Registration, registration_external)];
  } oldest{};
  std::memcpy(&oldest, &whole, sizeof oldest);
  Status (*replace_as_of_old)(abi::Context*, Oldest, const abi::IntArray*, abi::Delegate*) = nullptr;
  std::memcpy(&replace_as_of_old, &context->replace_nodes, sizeof replace_as_of_old);
  return replace_as_of_old(context, oldest, abi::make_array(nodes).get(), &vendor.delegate);
}

/// As Mesa's does, and from the host's own structures.
void log_graph(const abi::Context& context, Vendor& vendor) {
  for (const tflite::TfliteOperator& op : vendor.host->graph().operators) {
    std::string line =
        fmt::format("{} v{} activation {}", name_of(op), op.version, static_cast<int>(op.options.activation));
    for (const auto* ids : {&op.inputs, &op.outputs}) {
      for (const TensorId id : *ids) {
        if (id == kNoTensor) continue;
        const abi::Tensor& tensor = context.tensors[id];
        line += fmt::format(" | {} '{}' type {} {} {} bytes, scale {} zero {}{}", id, tensor.name,
                            static_cast<int>(tensor.type), Dims{shape_of(tensor)}, tensor.bytes, tensor.scale,
                            tensor.zero_point, tensor.allocation_type == abi::Allocation::Constant ? " constant" : "");
      }
    }
    vendor.log(line);
  }
}

Status apply_to(abi::Context* context, abi::Delegate* delegate) {
  Vendor& vendor = *static_cast<Vendor*>(delegate->data);
  if (vendor.fails(context, "prepare")) return Status::DelegateError;
  context->set_external_context(context, kEdgeTpuContext, &vendor.device);
  vendor.host = std::make_unique<HostGraph>(*context);
  vendor.partitions = std::make_shared<Partitions>(DelegateOptions{.backends = {"CpuAcc"}});
  log_graph(*context, vendor);

  std::vector<int> wanted;
  std::vector<int> programs;
  for (size_t i = 0; i < vendor.host->graph().operators.size(); ++i) {
    const tflite::TfliteOperator& op = vendor.host->graph().operators[i];
    if (op.custom_code == kProgram) programs.push_back(vendor.host->node_at(i));
    if (vendor.wants(op)) wanted.push_back(vendor.host->node_at(i));
  }
  // As those built on TFLite's partition helper do.
  abi::DelegateParams* partitions = nullptr;
  int count = 0;
  Status status = context->preview_partitioning(context, abi::make_array(wanted).get(), &partitions, &count);
  wanted.clear();
  for (const abi::DelegateParams& partition : std::span(partitions, count)) {
    wanted.insert(wanted.end(), partition.nodes->values().begin(), partition.nodes->values().end());
  }
  vendor.log(fmt::format("preview {}", count));
  if (status == Status::Ok) status = replace(context, vendor, wanted);
  for (const int node : programs) {  // As Coral's does.
    if (status == Status::Ok) status = replace(context, vendor, {node});
  }
  return status;
}

}  // namespace

extern "C" {

[[gnu::visibility("default")]] abi::Delegate* tflite_plugin_create_delegate(const char* const* keys,
                                                                            const char* const* values, size_t count,
                                                                            void (*report_error)(const char*)) {
  auto vendor = std::make_unique<Vendor>();
  for (size_t i = 0; i < count; ++i) vendor->options[keys[i]] = values[i];
  vendor->log_gil("create");
  if (vendor->options["fail"] == "create") {
    if (report_error != nullptr) report_error("no device is plugged in");
    return nullptr;
  }
  vendor->delegate = {.data = vendor.get(), .prepare = apply_to, .flags = abi::kAllowsDynamicTensors};
  return &vendor.release()->delegate;
}

[[gnu::visibility("default")]] void tflite_plugin_destroy_delegate(abi::Delegate* delegate) {
  if (delegate == nullptr) return;
  const std::unique_ptr<Vendor> vendor(static_cast<Vendor*>(delegate->data));
  vendor->log_gil("destroy");
}
}

}  // namespace edgewise::delegate
