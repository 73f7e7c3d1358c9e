#include "backends/gpu_acc/partition.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "backends/gpu_acc/fusion.h"
#include "backends/gpu_acc/host_side.h"
#include "backends/gpu_acc/kernels/kernels.h"
#include "backends/gpu_acc/memory.h"
#include "backends/gpu_acc/operators.h"
#include "ops/cache_append.h"
#include "ops/movement.h"

namespace edgewise::gpu_acc {
namespace {

cl_channel_type image_type_of(DataType element) {
  if (is_float(element)) return element == DataType::Float16 ? CL_HALF_FLOAT : CL_FLOAT;
  return element == DataType::Int8 ? CL_SIGNED_INT8 : CL_UNSIGNED_INT8;
}

class PartitionCompiler {
 public:
  PartitionCompiler(const CompileContext& context, std::span<const NodeId> nodes, std::shared_ptr<Queue> queue,
                    bool uploads)
      : graph_(context.graph),
        queue_(std::move(queue)),
        device_(queue_->device()),
        recorder_(context, *queue_, uploads),
        fusion_(fuse(graph_, nodes)) {
    record_upload();
    for (const std::vector<NodeId>& group : fusion_.groups) record_group(group);
    record_download();
  }

  std::vector<KernelSource> sources() && {
    std::vector<KernelSource> all;
    for (Launch& launch : recorder_.launches) all.push_back(std::move(launch.source));
    return all;
  }

  std::vector<Step> compile() && {
    allocate();

    std::vector<const KernelSource*> sources;
    for (const Launch& launch : recorder_.launches) sources.push_back(&launch.source);
    const Programs::Fresh fresh = device_.programs.prepare(prelude(), sources);
    std::vector<Call> calls;
    for (const Launch& launch : recorder_.launches) calls.push_back(bind(launch));
    if (fresh.program != nullptr) {
      queue_->run({.calls = calls, .waits = true}, {});  // On junk. Kernels bound any address that they read.
      device_.programs.save(fresh);
    }
    for (size_t i = 0; i < steps_.size(); ++i) attach(steps_[i], work_of(i, calls), queue_);
    return std::move(steps_);
  }

 private:
  void add_step(Step step) {
    steps_.push_back(std::move(step));
    launch_ends_.push_back(recorder_.launches.size());
  }

  void record_upload() {
    for (const TensorId id : fusion_.inputs) {
      const TensorType& type = graph_.type(id);
      const bool direct = DeviceTensor{type.shape}.is_dense() && !recorder_.width_varies(id);
      const DeviceTensor copy = recorder_.make_tensor(direct ? type.shape : Shape{type.size()}, type.element);
      uploaded_.push_back(copy.block);
      recorder_.place(id,
                      direct ? copy : recorder_.emit(reshaping(copy, type.shape), recorder_.storage_of(type.element)));
    }
    add_step(
        {.nodes = {fusion_.groups.front().front()}, .inputs = fusion_.inputs, .kernel = "upload", .transfer = true});
  }

  void record_group(std::span<const NodeId> group) {
    const Node& head = graph_.nodes[group.front()];
    std::string label = "view";
    if (head.op.as<Reshape>() != nullptr && !recorder_.widths_vary(head) &&
        is_same_layout(graph_.shape(head.inputs[0]), graph_.shape(head.output()))) {
      DeviceTensor view = recorder_.tensor(head.inputs[0]);
      view.shape = graph_.shape(head.output());
      recorder_.place(head.output(), view);
      if (group.size() > 1) label = record_kernel(group.subspan(1));
    } else {
      label = record_kernel(group);
    }
    add_step({.nodes = {group.begin(), group.end()}, .kernel = label});
    if (head.op.as<AppendInPlace>() != nullptr) steps_.back().outputs = head.outputs;
  }

  /// Returns the kernel's label.
  std::string record_kernel(std::span<const NodeId> group) {
    const Node& head = graph_.nodes[group.front()];
    KernelWriter kernel = kernel_entry_for(head.op)->write(recorder_, head);
    const bool has_body = head.op.family() != OpFamily::Elementwise;
    splice(recorder_, kernel, group.subspan(has_body ? 1 : 0), has_body ? head.output() : kNoTensor);
    const TensorId output = graph_.nodes[group.back()].output();
    const DataType element = graph_.type(output).element;
    const bool leaves = std::ranges::count(fusion_.outputs, output) > 0;
    recorder_.place(output, recorder_.emit(std::move(kernel), leaves ? element : recorder_.storage_of(element)));
    return recorder_.launches.back().label;
  }

  void download(TensorId id) {
    const TensorType& type = graph_.type(id);
    const DeviceTensor tensor = recorder_.tensor(id);
    const bool has_hosts_layout = (tensor.is_dense() && !recorder_.width_varies(id)) || tensor.pixels() == 1;
    const bool direct = tensor.element == type.element && has_hosts_layout && tensor.block >= 0;
    downloaded_.push_back(direct ? tensor.block : recorder_.emit(reshaping(tensor, {type.size()}), type.element).block);
  }

  void record_download() {
    for (const TensorId id : fusion_.outputs) download(id);
    last_work_->targets.resize(fusion_.outputs.size());
    for (Recorder::HostWork& work : recorder_.host_work) {
      std::vector<const Tensor*> inputs;
      for (const TensorId id : work.inputs) inputs.push_back(id != kNoTensor ? on_host(id) : nullptr);
      last_work_->afterwards.push_back({std::move(inputs), std::move(work.run)});
    }
    add_step(
        {.nodes = {fusion_.groups.back().back()}, .outputs = fusion_.outputs, .kernel = "download", .transfer = true});
  }

  /// Where a tensor is once the partition has run.
  const Tensor* on_host(TensorId id) {
    const Tensor*& known = on_host_[id];
    if (known != nullptr) return known;
    Tensor& tensor = last_work_->own_tensors.emplace_back(graph_.type(id));
    if (graph_.is_constant(id)) {
      std::copy_n(ConstantValues(graph_.tensors[id])->data(), tensor.byte_size(), tensor.data());
    } else {
      download(id);
      last_work_->targets.push_back(&tensor);
    }
    return known = &tensor;
  }

  void allocate() {
    const BufferPlan plan = plan_buffers(recorder_, uploaded_, downloaded_);
    uint64_t total = std::accumulate(plan.sizes.begin(), plan.sizes.end(), uint64_t{0});
    std::set<Buffer> constants;
    for (const Launch& launch : recorder_.launches) {
      for (const Argument& argument : launch.arguments) {
        const auto* given = std::get_if<TensorArgument>(&argument);
        if (given != nullptr && given->tensor.constant != nullptr && constants.insert(given->tensor.constant).second)
          total += given->tensor.byte_size();
      }
    }
    require_supported(total <= recorder_.traits.memory, "these nodes need {} MB, and the device has {} MB", total >> 20,
                      recorder_.traits.memory >> 20);
    const std::vector<Buffer> buffers = queue_->borrow(plan.sizes);
    for (const size_t index : plan.of_block) blocks_.push_back(buffers[index]);
  }

  Call bind(const Launch& launch) {
    Call call{device_.programs.instance(launch.source.name)};
    cl_uint index = 0;
    const auto set = [&](const auto& value) {
      check(device_.api.SetKernelArg(call.kernel.get(), index++, sizeof(value), &value), "set a kernel's argument");
    };
    for (const Argument& argument : launch.arguments) {
      if (const auto* integer = std::get_if<int32_t>(&argument)) {
        set(*integer);
      } else if (const auto* real = std::get_if<float>(&argument)) {
        set(*real);
      } else if (const auto* capacity = std::get_if<CacheCapacity>(&argument)) {
        call.caches.push_back({index, capacity->cache, true});
        set(int32_t{0});
      } else {
        const auto& [tensor, as_image] = std::get<TensorArgument>(argument);
        if (tensor.cache) call.caches.push_back({index, *tensor.cache, false});
        // Until then any buffer stands in for a cache, since with no capacity the kernel leaves it alone.
        call.memory.push_back(tensor.constant != nullptr ? tensor.constant : blocks_[std::max(tensor.block, 0)]);
        if (as_image)
          call.memory.push_back(
              device_.make_image(call.memory.back(), image_type_of(tensor.element), tensor.all_slices()));
        set(call.memory.back().get());
      }
    }
    device_.work_groups.fit(call, launch.source.name, launch.grid, *queue_);
    return call;
  }

  std::shared_ptr<StepWork> work_of(size_t index, std::span<const Call> calls) {
    const bool is_last = index + 1 == steps_.size();
    auto work = is_last ? last_work_ : std::make_shared<StepWork>();
    const size_t first = index > 0 ? launch_ends_[index - 1] : 0;
    const std::span<const Call> own = calls.subspan(first, launch_ends_[index] - first);
    work->commands.calls.assign(own.begin(), own.end());
    if (index == 0) {
      work->caches = recorder_.caches;
      for (const int block : uploaded_) work->commands.uploads.push_back(blocks_[block]);
    } else if (is_last) {
      for (const int block : downloaded_) work->commands.downloads.push_back(blocks_[block]);
      work->commands.waits = true;
    }
    return work;
  }

  const Graph& graph_;
  std::shared_ptr<Queue> queue_;
  Device& device_;
  Recorder recorder_;
  Fusion fusion_;
  std::vector<Step> steps_;
  std::vector<size_t> launch_ends_;  ///< Per step.
  std::vector<int> uploaded_;        ///< The block of each input,
  std::vector<int> downloaded_;      ///< and of each output.
  std::vector<Buffer> blocks_;
  std::shared_ptr<StepWork> last_work_ = std::make_shared<StepWork>();
  std::map<TensorId, const Tensor*> on_host_;
};

}  // namespace

std::vector<Step> compile_partition(const CompileContext& context, std::span<const NodeId> nodes,
                                    const std::shared_ptr<Queue>& queue) {
  return PartitionCompiler(context, nodes, queue, /*uploads=*/true).compile();
}

std::vector<KernelSource> sources_of_partition(const CompileContext& context, std::span<const NodeId> nodes,
                                               const std::shared_ptr<Queue>& queue) {
  return PartitionCompiler(context, nodes, queue, /*uploads=*/false).sources();
}

}  // namespace edgewise::gpu_acc
