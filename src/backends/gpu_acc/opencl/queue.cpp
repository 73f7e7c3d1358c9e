#include "backends/gpu_acc/opencl/queue.h"

#include <algorithm>

#include "backends/gpu_acc/opencl/device.h"

namespace edgewise::gpu_acc {
namespace {

/// Mali starts on nothing until it is flushed. This is the period that LiteRT uses there.
constexpr int kCallsPerFlush = 24;

}  // namespace

Queue::Queue(std::shared_ptr<Device> device) : device_(std::move(device)), plain_(make_queue(0)) {}

Handle<cl_command_queue> Queue::make_queue(cl_command_queue_properties properties) const {
  const Api& api = device_->api;
  return create("make a queue", api.ReleaseCommandQueue, api.CreateCommandQueue, device_->context.get(),
                device_->info.id, properties);
}

void Queue::run(const Commands& commands, const Operands& operands) {
  enqueue(plain_.get(), commands, operands, nullptr);
}

double Queue::run_timed(const Commands& commands, const Operands& operands) {
  if (timed_ == nullptr) timed_ = make_queue(CL_QUEUE_PROFILING_ENABLE);
  std::vector<Handle<cl_event>> events;
  enqueue(timed_.get(), commands, operands, &events);
  cl_ulong nanoseconds = 0;
  for (const Handle<cl_event>& event : events) {
    const auto start = query<cl_ulong>(device_->api.GetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_START);
    const auto end = query<cl_ulong>(device_->api.GetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_END);
    nanoseconds += std::max(start, end) - start;
  }
  return static_cast<double>(nanoseconds) * 1e-9;
}

void Queue::enqueue(cl_command_queue queue, const Commands& commands, const Operands& operands,
                    std::vector<Handle<cl_event>>* events) {
  const Api& api = device_->api;
  cl_event latest = nullptr;
  cl_event* const event = events != nullptr ? &latest : nullptr;
  const auto enqueued = [&](cl_int status, std::string_view action) {
    if (status != CL_SUCCESS) api.Finish(queue);  // Earlier commands may still be using the host's tensors.
    check(status, action);
    if (events != nullptr) events->emplace_back(latest, api.ReleaseEvent);
  };
  for (size_t i = 0; i < commands.uploads.size(); ++i) {
    const Tensor& tensor = operands.input(i);
    enqueued(api.EnqueueWriteBuffer(queue, commands.uploads[i].get(), CL_FALSE, 0, tensor.byte_size(), tensor.data(), 0,
                                    nullptr, event),
             "copy a tensor to the device");
  }
  for (const Call& call : commands.calls) {
    enqueued(api.EnqueueNDRangeKernel(queue, call.kernel.get(), 3, nullptr, call.global.data(), call.local.data(), 0,
                                      nullptr, event),
             "launch a kernel");
    if (++unflushed_ % kCallsPerFlush == 0) api.Flush(queue);
  }
  for (size_t i = 0; i < commands.downloads.size(); ++i) {
    Tensor& tensor = operands.output(i);
    enqueued(api.EnqueueReadBuffer(queue, commands.downloads[i].get(), CL_FALSE, 0, tensor.byte_size(), tensor.data(),
                                   0, nullptr, event),
             "copy a tensor from the device");
  }
  if (!commands.waits && events == nullptr) return;
  unflushed_ = 0;
  check(api.Finish(queue), "finish a run");
}

void Queue::write(const Buffer& buffer, size_t offset, std::span<const std::byte> bytes) {
  check(device_->api.EnqueueWriteBuffer(plain_.get(), buffer.get(), CL_TRUE, offset, bytes.size(), bytes.data(), 0,
                                        nullptr, nullptr),
        "copy a cache to the device");
  check(device_->api.Finish(plain_.get()), "copy a cache to the device");
}

void Queue::copy(const Buffer& from, const Buffer& to, size_t size) {
  check(device_->api.EnqueueCopyBuffer(plain_.get(), from.get(), to.get(), 0, 0, size, 0, nullptr, nullptr),
        "grow a cache");
  check(device_->api.Finish(plain_.get()), "grow a cache");
}

Buffer Queue::table(const std::string& key, FunctionRef<Buffer()> upload) {
  Buffer::weak_type& known = tables_[key];
  Buffer buffer = known.lock();
  if (buffer == nullptr) known = buffer = upload();
  return buffer;
}

std::vector<Buffer> Queue::borrow(const std::vector<size_t>& sizes) {
  std::erase_if(tables_, [](const auto& entry) { return entry.second.expired(); });
  std::erase_if(lent_, [](const Lent& lent) { return lent.buffer.expired(); });
  std::vector<Buffer> buffers;
  for (const size_t size : sizes) {
    std::ranges::sort(lent_, {}, &Lent::size);
    const auto found = std::ranges::find_if(
        lent_, [&](const Lent& lent) { return lent.size >= size && !std::ranges::count(buffers, lent.buffer.lock()); });
    if (found != lent_.end()) {
      buffers.push_back(found->buffer.lock());
    } else {
      lent_.push_back({size, buffers.emplace_back(device_->make_buffer(size))});
    }
  }
  return buffers;
}

}  // namespace edgewise::gpu_acc
