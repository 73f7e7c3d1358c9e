// Finding an OpenCL library, and what its devices can do.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backends/gpu_acc/opencl/api.h"

namespace edgewise::gpu_acc {

/// What kernels are written and launched by.
struct Traits {
  bool is_gpu = false;
  bool half_arithmetic = false;  ///< cl_khr_fp16.
  bool dot_products = false;     ///< Of four 8-bit values: cl_arm_integer_dot_product_int8.
  bool long_integers = false;    ///< The embedded profile may lack them.
  int64_t image_slices = 0;      ///< Tensors of up to this many slices are best read as images.
  int64_t busy_items = 0;        ///< About how many work items it takes to fill the device.
  uint64_t largest_buffer = 0;
  uint64_t memory = 0;
  std::array<size_t, 3> largest_group{};  ///< Along each dimension.
};

struct DeviceInfo {
  cl_platform_id platform;
  cl_device_id id;
  std::string name;
  std::string description;  ///< One line for people.
  std::string identity;     ///< Changes whenever compiled kernels might.
  Traits traits;
};

/// The devices that can build and run OpenCL 1.2 kernels, GPUs first.
std::vector<DeviceInfo> usable_devices(const Api& api);

/// The place in the list of the one with this number, or with this in its description. Blank gives the first.
/// Throws Unsupported.
size_t choose_device(const std::vector<DeviceInfo>& devices, const std::string& choice);

/// What to do about a driver that is installed but offers no device, if one is known.
std::optional<std::string> advice_on_drivers(const Api& api);

struct Driver {
  Api api;
  std::vector<DeviceInfo> devices;  ///< Never empty.
};

/// The library at this path or, if that is blank, the first in the usual places that has a usable device.
/// Throws Unsupported, saying what is missing.
Driver find_driver(const std::string& library);

}  // namespace edgewise::gpu_acc
