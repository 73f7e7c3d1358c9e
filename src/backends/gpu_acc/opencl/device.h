#pragma once

#include <memory>
#include <string>

#include "backends/gpu_acc/opencl/driver.h"
#include "backends/gpu_acc/opencl/programs.h"
#include "backends/gpu_acc/opencl/work_groups.h"

namespace edgewise::gpu_acc {

/// An open device, with the kernels that have been built and tuned for it. Safe on any thread.
struct Device {
  Device(const Api& api, DeviceInfo info);

  /// The device of `find_driver(library)` that `choose_device` gives, which all sessions share until the process ends.
  static std::shared_ptr<Device> shared(const std::string& library, const std::string& choice);

  /// Without `values` it is for kernels to write; with them, read-only.
  Buffer make_buffer(size_t size, const void* values = nullptr) const;
  /// The buffer's start, as a row of pixels with four channels each.
  Buffer make_image(const Buffer& buffer, cl_channel_type type, size_t width) const;

  const Api api;
  const DeviceInfo info;
  const Handle<cl_context> context;
  Programs programs{*this};
  WorkGroups work_groups{*this};
};

}  // namespace edgewise::gpu_acc
