#include "backends/npu/host.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>

#include "backends/npu/caller_lock.h"
#include "base/text.h"

namespace edgewise::npu {

using abi::Status;

/// What the context's function pointers do.
struct Host::Callbacks {
  static Host& of(const abi::Context* context) { return *static_cast<Host*>(context->host); }

  static Status get_execution_plan(abi::Context* context, abi::IntArray** plan) {
    Host& host = of(context);
    host.shown_plan_ = abi::make_array(host.plan_);
    *plan = host.shown_plan_.get();
    return Status::Ok;
  }

  static Status resize_tensor(abi::Context*, abi::Tensor* tensor, abi::IntArray* dims) {
    return ShownGraph::resize(*tensor, dims) ? Status::Ok : Status::Error;
  }

  static void report_error(abi::Context* context, const char* format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    std::string& errors = of(context).errors_;
    errors.append(errors.empty() ? "" : "; ").append(trimmed(text));
  }

  static Status add_tensors(abi::Context* context, int count, int* first) {
    if (count < 0) return Status::Error;
    std::vector<abi::Tensor>& tensors = of(context).graph_.tensors;
    if (first != nullptr) *first = static_cast<int>(tensors.size());
    tensors.resize(tensors.size() + count, {.buffer_handle = -1});
    context->tensors = tensors.data();
    context->tensors_size = tensors.size();
    return Status::Ok;
  }

  static Status get_node(abi::Context* context, int index, abi::Node** node, abi::Registration** registration) {
    std::deque<ShownNode>& nodes = of(context).graph_.nodes;
    if (index < 0 || index >= std::ssize(nodes)) return Status::Error;
    *node = &nodes[index].node;
    *registration = &nodes[index].registration;
    return Status::Ok;
  }

  /// An older delegate's structure ends after `version`. On 32-bit Arm it is then passed a word earlier, and the
  /// arguments after it lie elsewhere too, so nothing may be followed until the layout is known to be ours.
  static Status replace_nodes(abi::Context* context, abi::Registration given, const abi::IntArray* nodes,
                              abi::Delegate* delegate) {
    Host& host = of(context);
    constexpr uint32_t kLowestAddress = 4096;  // Shifted by a word, the code is the pointer to the name.
    if (abi::kWord == 4 &&
        (delegate != &host.delegate_.get() || static_cast<uint32_t>(given.builtin_code) >= kLowestAddress)) {
      host.unfitness_ =
          "the delegate was built for an older TFLite, whose calls differ on 32-bit systems, as Coral's own packages "
          "of "
          "libedgetpu were; use a build for TensorFlow 2.16 or later, or a 64-bit system";
    } else if (given.custom_name != nullptr && std::string_view(given.custom_name) == "NeutronDelegate") {
      host.unfitness_ = kNeutronRefusal;
    }
    if (!host.unfitness_.empty()) return Status::Error;
    return host.replace({given.init, given.free, given.prepare, given.invoke, nullptr, abi::kDelegateCode,
                         given.custom_name, given.version},
                        abi::values_of(nodes));
  }

  static void* get_external_context(abi::Context* context, int kind) { return of(context).external_contexts_[kind]; }
  static void set_external_context(abi::Context* context, int kind, void* external) {
    of(context).external_contexts_[kind] = external;
  }

  static Status preview(abi::Context* context, const abi::IntArray* nodes, abi::DelegateParams** found, int* count) {
    Host& host = of(context);
    host.preview_.clear();
    for (const Subset& subset : find_subsets(host.graph_, host.plan_, abi::values_of(nodes), host.results_)) {
      if (subset.claimed) host.preview_.push_back(host.partitions_.emplace_back(nullptr, subset).params);
    }
    *found = host.preview_.data();
    *count = static_cast<int>(host.preview_.size());
    return Status::Ok;
  }

  static Status get_metadata(const abi::Context* context, const char* name, const char** data, size_t* size) {
    std::map<std::string, Bytes>& metadata = of(context).metadata_;
    const auto found = metadata.find(name);
    *data = nullptr;
    *size = 0;
    if (found == metadata.end()) return Status::Error;
    // Delegates read words from it, and the file does not align it.
    if (reinterpret_cast<uintptr_t>(found->second.data()) % kAlignment != 0) {
      found->second = Bytes::copy_of(found->second.data(), found->second.size());
    }
    *data = found->second.data<char>();
    *size = found->second.size();
    return Status::Ok;
  }
};

Host::Partition::Partition(abi::Delegate* delegate, const Subset& subset)
    : nodes(abi::make_array(subset.nodes)),
      inputs(abi::make_array(subset.inputs)),
      outputs(abi::make_array(subset.outputs)),
      params{delegate, nodes.get(), inputs.get(), outputs.get()} {}

Host::Host(const Library& library, const tflite::TfliteGraph& graph, std::map<std::string, Bytes> metadata,
           std::vector<int> plan)
    : delegate_(library),
      graph_(graph, plan),
      metadata_(std::move(metadata)),
      plan_(std::move(plan)),
      results_(graph.outputs),
      first_kernel_(graph_.nodes.size()),
      context_{.tensors_size = graph_.tensors.size(),
               .get_execution_plan = Callbacks::get_execution_plan,
               .tensors = graph_.tensors.data(),
               .host = this,
               .resize_tensor = Callbacks::resize_tensor,
               .report_error = Callbacks::report_error,
               .add_tensors = Callbacks::add_tensors,
               .get_node_and_registration = Callbacks::get_node,
               .replace_nodes = Callbacks::replace_nodes,
               .recommended_num_threads = 1,
               .get_external_context = Callbacks::get_external_context,
               .set_external_context = Callbacks::set_external_context,
               .preview_partitioning = Callbacks::preview,
               .get_model_metadata = Callbacks::get_metadata,
               .acquire_subgraph_context = [](abi::Context*, int, abi::Context**) { return Status::Error; },
               .release_subgraph_context = [](abi::Context*, int) { return Status::Error; }} {}

Host::~Host() {
  const CallerLock lock;
  for (size_t i = first_kernel_; i < graph_.nodes.size(); ++i) {
    const ShownNode& kernel = graph_.nodes[i];
    if (kernel.registration.free != nullptr && kernel.node.user_data != nullptr) {
      kernel.registration.free(&context_, kernel.node.user_data);
    }
  }
}

void Host::call(ErrorKind failure, std::string_view stage, FunctionRef<Status()> action) {
  errors_.clear();
  try {
    if (action() == Status::Ok && unfitness_.empty()) return;
  } catch (const std::exception& error) {
    errors_ = error.what();
  } catch (const char* text) {  // As Ethos-U's throws.
    errors_ = text;
  }
  require_supported(unfitness_.empty(), "{}", unfitness_);
  fail(failure, "the delegate failed to {}: {}", stage, errors_.empty() ? "it gave no reason" : errors_);
}

void Host::apply_delegate() {
  call(ErrorKind::Unsupported, "prepare", [&] { return delegate_.get().prepare(&context_, &delegate_.get()); });
}

Status Host::replace(const abi::Registration& registration, std::span<const int> nodes) {
  const std::vector<Subset> subsets = find_subsets(graph_, plan_, nodes, results_);
  plan_.clear();
  for (const Subset& subset : subsets) {
    if (!subset.claimed) {
      plan_.insert(plan_.end(), subset.nodes.begin(), subset.nodes.end());
      continue;
    }
    claimed_.insert(subset.nodes.begin(), subset.nodes.end());
    plan_.push_back(static_cast<int>(graph_.nodes.size()));
    ShownNode& kernel = graph_.add_node(subset.inputs, subset.outputs);
    kernel.registration = registration;
    kernel.node.delegate = &delegate_.get();
    for (const int id : subset.outputs) graph_.tensors[id].delegate = kernel.node.delegate;
    kernel.node.builtin_data = &partitions_.emplace_back(kernel.node.delegate, subset).params;
    if (makes_kernels_ && registration.init != nullptr) {
      kernel.node.user_data = registration.init(&context_, static_cast<const char*>(kernel.node.builtin_data), 0);
    }
  }
  return Status::Ok;
}

std::set<int> Host::ask() {
  const CallerLock lock;
  apply_delegate();
  return claimed_;
}

void Host::start(int threads, bool fp16) {
  const CallerLock lock;
  context_.recommended_num_threads = threads;
  context_.allow_fp16 = fp16;
  makes_kernels_ = true;
  apply_delegate();
  for (const int index : plan_) {
    require_supported(std::cmp_greater_equal(index, first_kernel_),
                      "the delegate claimed the partition, but not on its own");
    ShownNode& kernel = graph_.nodes[index];
    const abi::Registration& functions = kernel.registration;
    require_supported(functions.invoke != nullptr && (functions.init == nullptr || kernel.node.user_data != nullptr),
                      "the delegate failed to make a kernel{}{}", errors_.empty() ? "" : ": ", errors_);
  }
  for (const int index : plan_) {
    ShownNode& kernel = graph_.nodes[index];
    if (kernel.registration.prepare == nullptr) continue;
    call(ErrorKind::Unsupported, "prepare a kernel",
         [&] { return kernel.registration.prepare(&context_, &kernel.node); });
  }
  for (const int index : plan_) allocate(graph_.nodes[index].node);
}

/// A tensor's address never changes, since a driver may map it once.
void Host::allocate(const abi::Node& kernel) {
  for (const abi::IntArray* ids : {kernel.inputs, kernel.outputs, kernel.temporaries}) {
    for (const int id : abi::values_of(ids)) {
      if (id == kNoTensor || memory_.contains(id)) continue;
      abi::Tensor& tensor = graph_.tensors[id];
      if (tensor.allocation_type != abi::Allocation::Arena &&
          tensor.allocation_type != abi::Allocation::ArenaPersistent)
        continue;
      std::byte* block = (memory_[id] = edgewise::allocate(tensor.bytes)).get();
      std::fill_n(block, tensor.bytes, std::byte());
      tensor.data = block;
    }
  }
}

void Host::invoke() {
  for (const int index : plan_) {
    ShownNode& kernel = graph_.nodes[index];
    call(ErrorKind::Runtime, "run", [&] { return kernel.registration.invoke(&context_, &kernel.node); });
  }
}

std::byte* Host::memory(TensorId id, size_t bytes) {
  const abi::Tensor& tensor = graph_.tensors[id];
  if (tensor.bytes != bytes || (tensor.data == nullptr && bytes > 0)) {
    fail(ErrorKind::Runtime, "the delegate gave tensor '{}' {} bytes, and the model gives it {}", tensor.name,
         tensor.data != nullptr ? tensor.bytes : 0, bytes);
  }
  return static_cast<std::byte*>(tensor.data);
}

}  // namespace edgewise::npu
