#include "backends/gpu_acc/partition.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "backends/gpu_acc/fusion.h"
#include "backends/gpu_acc/kernels/kernels.h"
#include "backends/gpu_acc/memory.h"
#include "backends/gpu_acc/operators.h"
#include "ops/movement.h"

namespace edgewise::gpu_acc {
namespace {

cl_channel_type image_type_of(DataType element) {
  if (is_float(element)) return element == DataType::Float16 ? CL_HALF_FLOAT : CL_FLOAT;
  return element == DataType::Int8 ? CL_SIGNED_INT8 : CL_UNSIGNED_INT8;
}

/// A failure is no longer a reason to fall back once the run has begun.
template <typename Action>
auto while_running(const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(ErrorKind::Runtime, "{}", error.what());
  }
}

class PartitionCompiler {
 public:
  PartitionCompiler(const CompileContext& context, std::span<const NodeId> nodes, std::shared_ptr<Queue> queue)
      : graph_(context.graph),
        queue_(std::move(queue)),
        device_(queue_->device()),
        recorder_(context, device_),
        fusion_(fuse(graph_, nodes)) {}

  std::vector<Step> compile() && {
    record_upload();
    for (const std::vector<NodeId>& group : fusion_.groups) record_group(group);
    record_download();
    allocate();

    std::vector<const KernelSource*> sources;
    for (const Launch& launch : recorder_.launches) sources.push_back(&launch.source);
    const Programs::Fresh fresh = device_.programs.prepare(prelude(), sources);
    std::vector<Call> calls;
    for (const Launch& launch : recorder_.launches) calls.push_back(bind(launch));
    if (fresh.program != nullptr) {
      queue_->run({.calls = calls, .waits = true}, {});  // On junk, from which no kernel takes an address.
      device_.programs.save(fresh);
    }
    for (size_t i = 0; i < steps_.size(); ++i) attach(i, calls);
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
      const bool direct = DeviceTensor{type.shape}.is_dense();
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
    if (head.op.as<Reshape>() != nullptr && is_same_layout(graph_.shape(head.inputs[0]), graph_.shape(head.output()))) {
      DeviceTensor view = recorder_.tensor(head.inputs[0]);
      view.shape = graph_.shape(head.output());
      recorder_.place(head.output(), view);
      if (group.size() > 1) label = record_kernel(group.subspan(1));
    } else {
      label = record_kernel(group);
    }
    add_step({.nodes = {group.begin(), group.end()}, .kernel = label});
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

  void record_download() {
    for (const TensorId id : fusion_.outputs) {
      const TensorType& type = graph_.type(id);
      const DeviceTensor tensor = recorder_.tensor(id);
      const bool direct = tensor.element == type.element && (tensor.is_dense() || tensor.pixels() == 1);
      downloaded_.push_back(direct && tensor.constant == nullptr
                                ? tensor.block
                                : recorder_.emit(reshaping(tensor, {type.size()}), type.element).block);
    }
    add_step(
        {.nodes = {fusion_.groups.back().back()}, .outputs = fusion_.outputs, .kernel = "download", .transfer = true});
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
      } else {
        const auto& [tensor, as_image] = std::get<TensorArgument>(argument);
        call.memory.push_back(tensor.constant != nullptr ? tensor.constant : blocks_[tensor.block]);
        if (as_image)
          call.memory.push_back(
              device_.make_image(call.memory.back(), image_type_of(tensor.element), tensor.all_slices()));
        set(call.memory.back().get());
      }
    }
    device_.work_groups.fit(call, launch.source.name, launch.grid, *queue_);
    return call;
  }

  void attach(size_t index, std::span<const Call> calls) {
    const auto commands = std::make_shared<Commands>();
    const size_t first = index > 0 ? launch_ends_[index - 1] : 0;
    const std::span<const Call> own = calls.subspan(first, launch_ends_[index] - first);
    commands->calls.assign(own.begin(), own.end());
    if (index == 0) {
      for (const int block : uploaded_) commands->uploads.push_back(blocks_[block]);
    } else if (index + 1 == steps_.size()) {
      for (const int block : downloaded_) commands->downloads.push_back(blocks_[block]);
      commands->waits = true;
    }
    steps_[index].run = [queue = queue_, commands](const Operands& operands) {
      while_running([&] { queue->run(*commands, operands); });
    };
    steps_[index].run_timed = [queue = queue_, commands](const Operands& operands) {
      return while_running([&] { return queue->run_timed(*commands, operands); });
    };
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
};

}  // namespace

std::vector<Step> compile_partition(const CompileContext& context, std::span<const NodeId> nodes,
                                    const std::shared_ptr<Queue>& queue) {
  return PartitionCompiler(context, nodes, queue).compile();
}

}  // namespace edgewise::gpu_acc
