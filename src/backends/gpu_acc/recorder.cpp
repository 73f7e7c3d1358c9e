#include "backends/gpu_acc/recorder.h"

#include <cstring>

#include "backends/weight_cache.h"

namespace edgewise::gpu_acc {
namespace {

Buffer upload_in_slices(const Device& device, const Tensor& values) {
  const DeviceTensor layout{values.shape(), values.element()};
  if (layout.is_dense()) return device.make_buffer(values.byte_size(), values.data());
  std::vector<std::byte> padded(layout.byte_size());
  const size_t pixels = layout.pixels();
  const size_t from = values.byte_size() / pixels;
  const size_t to = padded.size() / pixels;
  for (size_t pixel = 0; pixel < pixels; ++pixel) std::memcpy(&padded[pixel * to], values.data() + pixel * from, from);
  return device.make_buffer(padded.size(), padded.data());
}

}  // namespace

bool fits_device(const DeviceTensor& tensor, const Traits& traits) {
  return tensor.all_slices() <= kMaxElements / 8 && tensor.byte_size() <= traits.largest_buffer;
}

void Recorder::require_room(const DeviceTensor& tensor) const {
  require_supported(fits_device(tensor, traits), "a tensor of {} MB is more than the device can hold in one piece",
                    tensor.byte_size() >> 20);
}

DeviceTensor Recorder::tensor(TensorId id) {
  if (!graph.is_constant(id)) return placed_.at(id);
  return weights(id, graph.type(id), "as it is",
                 [](const Tensor& from, Tensor& to) { std::memcpy(to.data(), from.data(), to.byte_size()); });
}

DeviceTensor Recorder::make_tensor(Shape shape, DataType element) {
  DeviceTensor tensor{std::move(shape), element, nullptr, static_cast<int>(block_sizes.size())};
  require_room(tensor);
  block_sizes.push_back(tensor.byte_size());
  return tensor;
}

DataType Recorder::storage_of(DataType element) const {
  return context.fp16 && element == DataType::Float32 ? DataType::Float16 : element;
}

Reading Recorder::repeated_reading(const DeviceTensor& tensor, bool as_half) const {
  return {.as_image = tensor.all_slices() <= traits.image_slices, .as_half = as_half};
}

DeviceTensor Recorder::emit(KernelWriter kernel, DataType element) {
  DeviceTensor output = make_tensor(kernel.shape(), element);
  launches.push_back(std::move(kernel).finish(output));
  return output;
}

DeviceTensor Recorder::table(const Tensor& values) const {
  return {values.shape(), values.element(), upload_in_slices(device_, values)};
}

DeviceTensor Recorder::weights(TensorId id, const TensorType& type, std::string_view layout,
                               FunctionRef<void(const Tensor&, Tensor&)> pack) const {
  DeviceTensor tensor{type.shape, type.element};
  require_room(tensor);
  const std::string key = fmt::format("GpuAcc context {}: {} to {}, {}", static_cast<void*>(device_.context.get()),
                                      graph.type(id), type, layout);
  // The cache only counts an entry's owners, so a handle can stand in for the bytes.
  const Bytes entry = context.weights.get(graph.tensors[id].constant, key, [&](const Bytes& bytes) {
    Tensor packed({type.element, type.shape});
    pack(Tensor::borrow(graph.type(id), const_cast<std::byte*>(bytes.data())), packed);
    return Bytes(std::reinterpret_pointer_cast<const std::byte>(upload_in_slices(device_, packed)), 0);
  });
  tensor.constant =
      std::reinterpret_pointer_cast<Buffer::element_type>(std::const_pointer_cast<std::byte>(entry.shared()));
  return tensor;
}

}  // namespace edgewise::gpu_acc
