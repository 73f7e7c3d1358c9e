#include "backends/gpu_acc/opencl/device.h"

#include <map>
#include <mutex>

#include "base/os/fork.h"

namespace edgewise::gpu_acc {
namespace {

Handle<cl_context> make_context(const Api& api, const DeviceInfo& info) {
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(info.platform), 0};
  return create("open " + info.name, api.ReleaseContext, api.CreateContext, properties, 1, &info.id, nullptr, nullptr);
}

}  // namespace

Device::Device(const Api& api, DeviceInfo info)
    : api(api), info(std::move(info)), context(make_context(api, this->info)) {}

std::shared_ptr<Device> Device::shared(const std::string& library, const std::string& choice) {
  static const uint32_t first_asked_at = fork_depth();
  require_supported(first_asked_at == fork_depth(),
                    "OpenCL was opened before the process forked, and does not survive that");
  static std::mutex mutex;
  // Never destroyed: by then the driver may have shut itself down.
  static auto* const devices = new std::map<std::pair<std::string, std::string>, std::shared_ptr<Device>>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Device>& device = (*devices)[{library, choice}];
  if (device == nullptr) {
    const Driver driver = find_driver(library);
    device = std::make_shared<Device>(driver.api, driver.devices[choose_device(driver.devices, choice)]);
  }
  return device;
}

Buffer Device::make_buffer(size_t size, const void* values) const {
  const cl_mem_flags flags = values != nullptr ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
  return create("allocate a tensor", api.ReleaseMemObject, api.CreateBuffer, context.get(), flags, size,
                const_cast<void*>(values));
}

Buffer Device::make_image(const Buffer& buffer, cl_channel_type type, size_t width) const {
  const cl_image_format format{CL_RGBA, type};
  cl_image_desc description{};
  description.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
  description.image_width = width;
  description.buffer = buffer.get();
  return create("read a tensor as an image", api.ReleaseMemObject, api.CreateImage, context.get(), CL_MEM_READ_ONLY,
                &format, &description, nullptr);
}

}  // namespace edgewise::gpu_acc
