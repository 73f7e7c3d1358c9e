#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "backends/gpu_acc/cache_copy.h"
#include "backends/gpu_acc/kernel_writer.h"
#include "backends/gpu_acc/opencl/device.h"
#include "base/function_ref.h"

namespace edgewise::gpu_acc {

/// Collects a partition's launches, and the tensors that they work on.
class Recorder {
 public:
  /// Unless it `uploads`, constants get no buffers, and only the kernels' sources are of any use.
  Recorder(const CompileContext& context, Queue& queue, bool uploads)
      : context(context), graph(context.graph), traits(queue.device().info.traits), queue_(queue), uploads_(uploads) {}

  /// A tensor that has been placed, or a constant.
  DeviceTensor tensor(TensorId id);
  void place(TensorId id, DeviceTensor tensor) { placed_[id] = std::move(tensor); }
  /// Memory that is the tensor's from its first use to its last.
  DeviceTensor make_tensor(Shape shape, DataType element);
  /// How a tensor of the graph is stored between kernels.
  DataType storage_of(DataType element) const;
  /// For a tensor whose slices are each read many times.
  Reading repeated_reading(const DeviceTensor& tensor, bool as_half = false) const;

  /// The copy of a paged cache. With `old_length`, the partition appends to it.
  DeviceTensor cache(size_t id, const Shape& shape, std::optional<int64_t> old_length = std::nullopt);

  /// Whether a tensor's last axis has another length in other calls. A new length must not need a new kernel, so such a
  /// tensor gets the one that suits any.
  bool width_varies(TensorId id) const { return graph.varies(id) && graph.tensors[id].extents.back().varies(); }
  bool widths_vary(const Node& node) const;

  /// Has the host call `run` once the partition has run, with these tensors as inputs; kNoTensor gives null.
  void afterwards(const Node& node, std::vector<TensorId> inputs, std::function<void(const Operands&)> run);

  /// Adds the launch, and returns its output.
  DeviceTensor emit(KernelWriter kernel, DataType element);

  /// A small constant. The session's partitions share those that are equal.
  DeviceTensor table(const Tensor& values) const;
  template <typename T>
  DeviceTensor table(std::vector<T> values) const {
    return table(Tensor::borrow({data_type_of<T>(), {std::ssize(values)}}, values.data()));
  }
  /// A constant that every plan and session of the model shares. `pack` fills a zeroed tensor of this type from the
  /// graph's constant, and `layout` must say all else that the result depends on.
  DeviceTensor weights(TensorId id, const TensorType& type, std::string_view layout,
                       FunctionRef<void(const Tensor& from, Tensor& to)> pack) const;

  const CompileContext& context;
  const Graph& graph;
  const Traits& traits;
  std::vector<Launch> launches;
  std::vector<size_t> block_sizes;
  std::vector<CacheUse> caches;
  struct HostWork {
    std::vector<TensorId> inputs;
    std::function<void(const Operands&)> run;
  };
  std::vector<HostWork> host_work;

 private:
  void require_room(const DeviceTensor& tensor) const;

  Queue& queue_;
  bool uploads_;
  std::map<TensorId, DeviceTensor> placed_;
};

/// Whether one buffer can hold the tensor, and kernels can number its elements.
bool fits_device(const DeviceTensor& tensor, const Traits& traits);

}  // namespace edgewise::gpu_acc
