#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "backends/gpu_acc/kernel_writer.h"
#include "backends/gpu_acc/opencl/device.h"
#include "base/function_ref.h"

namespace edgewise::gpu_acc {

/// Collects a partition's launches, and the tensors that they work on.
class Recorder {
 public:
  Recorder(const CompileContext& context, const Device& device)
      : context(context), graph(context.graph), traits(device.info.traits), device_(device) {}

  /// A tensor that has been placed, or a constant.
  DeviceTensor tensor(TensorId id);
  void place(TensorId id, DeviceTensor tensor) { placed_[id] = std::move(tensor); }
  /// Memory that is the tensor's from its first use to its last.
  DeviceTensor make_tensor(Shape shape, DataType element);
  /// How a tensor of the graph is stored between kernels.
  DataType storage_of(DataType element) const;
  /// For a tensor whose slices are each read many times.
  Reading repeated_reading(const DeviceTensor& tensor, bool as_half = false) const;

  /// Adds the launch, and returns its output.
  DeviceTensor emit(KernelWriter kernel, DataType element);

  /// A constant for this partition alone.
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

 private:
  void require_room(const DeviceTensor& tensor) const;

  const Device& device_;
  std::map<TensorId, DeviceTensor> placed_;
};

/// Whether one buffer can hold the tensor, and kernels can number its elements.
bool fits_device(const DeviceTensor& tensor, const Traits& traits);

}  // namespace edgewise::gpu_acc
