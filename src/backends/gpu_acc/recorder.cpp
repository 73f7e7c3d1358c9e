#include "backends/gpu_acc/recorder.h"

#include <algorithm>
#include <bit>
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
  // With room to spare, the next lengths find their buffers among those that the session has.
  const uint64_t size = tensor.byte_size();
  block_sizes.push_back(graph.trace ? std::min(std::bit_ceil(size), traits.largest_buffer) : size);
  return tensor;
}

DataType Recorder::storage_of(DataType element) const {
  return context.fp16 && element == DataType::Float32 ? DataType::Float16 : element;
}

Reading Recorder::repeated_reading(const DeviceTensor& tensor, bool as_half) const {
  return {.as_image = tensor.all_slices() <= traits.image_slices, .as_half = as_half};
}

DeviceTensor Recorder::cache(size_t id, const Shape& shape, std::optional<int64_t> old_length) {
  if (std::ranges::count(caches, id, &CacheUse::cache) == 0) caches.push_back({id, shape, old_length});
  return {.shape = shape, .cache = id};
}

bool Recorder::widths_vary(const Node& node) const {
  return width_varies(node.output()) || std::ranges::any_of(node.inputs, [&](TensorId id) { return width_varies(id); });
}

void Recorder::afterwards(const Node& node, std::vector<TensorId> inputs, std::function<void(const Operands&)> run) {
  host_work.push_back({std::move(inputs), [run = std::move(run), name = describe(node)](const Operands& operands) {
                         try {
                           run(operands);
                         } catch (const Error& error) {
                           throw with_context(error, name);
                         }
                       }});
}

DeviceTensor Recorder::emit(KernelWriter kernel, DataType element) {
  DeviceTensor output = kernel.target ? *kernel.target : make_tensor(kernel.shape(), element);
  launches.push_back(std::move(kernel).finish(output));
  return output;
}

DeviceTensor Recorder::table(const Tensor& values) const {
  if (!uploads_) return {values.shape(), values.element()};
  const std::string key = fmt::format("{} ", values.type()).append(values.data<char>(), values.byte_size());
  return {values.shape(), values.element(),
          queue_.table(key, [&] { return upload_in_slices(queue_.device(), values); })};
}

DeviceTensor Recorder::weights(TensorId id, const TensorType& type, std::string_view layout,
                               FunctionRef<void(const Tensor&, Tensor&)> pack) const {
  DeviceTensor tensor{type.shape, type.element};
  require_room(tensor);
  if (!uploads_) return tensor;
  const Device& device = queue_.device();
  const std::string key = fmt::format("GpuAcc context {}: {} to {}, {}", static_cast<void*>(device.context.get()),
                                      graph.type(id), type, layout);
  // The cache only counts an entry's owners, so a handle can stand in for the bytes.
  const Bytes entry = context.weights.get(graph.tensors[id].constant, key, [&](const Bytes& bytes) {
    Tensor packed({type.element, type.shape});
    pack(Tensor::borrow(graph.type(id), const_cast<std::byte*>(bytes.data())), packed);
    return Bytes(std::reinterpret_pointer_cast<const std::byte>(upload_in_slices(device, packed)), 0);
  });
  tensor.constant =
      std::reinterpret_pointer_cast<Buffer::element_type>(std::const_pointer_cast<std::byte>(entry.shared()));
  return tensor;
}

}  // namespace edgewise::gpu_acc
