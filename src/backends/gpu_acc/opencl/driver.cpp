#include "backends/gpu_acc/opencl/driver.h"

#include <algorithm>

#include "base/error.h"
#include "base/number_text.h"
#include "base/os/conventions.h"
#include "base/os/shared_library.h"
#include "base/text.h"

namespace edgewise::gpu_acc {
namespace {

/// A larger number is part of a name, as in "610".
constexpr size_t kMostDevices = 32;

/// Any that the process has linked or preloaded, as debuggers do; then by name wherever the system looks; then in
/// Android's vendor folders.
std::vector<std::string> usual_places() {
  if (!kConventions.is_linux) return {kConventions.opencl_library};
  std::vector<std::string> places{kConventions.opencl_library,
                                  "libOpenCL.so",
                                  "libOpenCL-pixel.so",
                                  "libOpenCL-car.so",
                                  "libmali.so.1",
                                  "libmali.so",
                                  "libMali.so",
                                  "libGLES_mali.so",
                                  "libPVROCL.so"};
  for (const char* root : {"/vendor", "/system/vendor", "/system"}) {
    for (const char* file : {"libOpenCL.so", "egl/libGLES_mali.so", "libPVROCL.so"})
      places.push_back(fmt::format("{}/{}/{}", root, sizeof(void*) == 8 ? "lib64" : "lib", file));
  }
  if (const auto loaded = SharedLibrary::providing("clGetPlatformIDs")) places.insert(places.begin(), *loaded);
  return places;
}

template <typename Id, typename List, typename... Args>
std::vector<Id> list_all(List list, Args... arguments) {
  cl_uint count = 0;
  if (list(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  if (list(arguments..., count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

Traits traits_of(const Api& api, cl_device_id id, const std::string& names) {
  const std::vector<std::string> extensions = split(query_text(api.GetDeviceInfo, id, CL_DEVICE_EXTENSIONS), ' ');
  const auto has = [&](std::string_view extension) { return std::ranges::count(extensions, extension) > 0; };
  // Adreno's first-level cache serves only images, and its compute units are few and wide.
  const bool is_adreno = lower_case(names).find("adreno") != std::string::npos;
  const bool reads_images = is_adreno && query<cl_bool>(api.GetDeviceInfo, id, CL_DEVICE_IMAGE_SUPPORT);
  const size_t image_size = reads_images ? query<size_t>(api.GetDeviceInfo, id, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE) : 0;
  const int64_t units = query<cl_uint>(api.GetDeviceInfo, id, CL_DEVICE_MAX_COMPUTE_UNITS);
  const auto sizes = query<std::array<size_t, 16>>(api.GetDeviceInfo, id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  return {
      .is_gpu = (query<cl_device_type>(api.GetDeviceInfo, id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0,
      .half_arithmetic = has("cl_khr_fp16"),
      .dot_products = has("cl_arm_integer_dot_product_int8"),
      .long_integers = query_text(api.GetDeviceInfo, id, CL_DEVICE_PROFILE) == "FULL_PROFILE" || has("cles_khr_int64"),
      .image_slices = static_cast<int64_t>(image_size),
      .busy_items = std::max<int64_t>(units, 1) * (is_adreno ? 1024 : 256),
      .largest_buffer =
          std::min<uint64_t>(query<cl_ulong>(api.GetDeviceInfo, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE), SIZE_MAX / 2),
      .memory = query<cl_ulong>(api.GetDeviceInfo, id, CL_DEVICE_GLOBAL_MEM_SIZE),
      .largest_group = {sizes[0], sizes[1], sizes[2]}};
}

}  // namespace

std::vector<DeviceInfo> usable_devices(const Api& api) {
  std::vector<DeviceInfo> devices;
  for (const cl_platform_id platform : list_all<cl_platform_id>(api.GetPlatformIDs)) {
    for (const cl_device_id id : list_all<cl_device_id>(api.GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      const auto text = [&](cl_device_info what) {
        return printable(trimmed(query_text(api.GetDeviceInfo, id, what)));
      };
      const std::string name = text(CL_DEVICE_NAME);
      const std::string version = text(CL_DEVICE_VERSION);
      if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1") ||
          !query<cl_bool>(api.GetDeviceInfo, id, CL_DEVICE_AVAILABLE) ||
          !query<cl_bool>(api.GetDeviceInfo, id, CL_DEVICE_COMPILER_AVAILABLE)) {
        continue;
      }
      const Traits traits = traits_of(api, id, name + version);
      const std::string description =
          fmt::format("{} ({}, {} MB{}{}); {}, driver {}", name, traits.is_gpu ? "GPU" : "a CPU, not a GPU",
                      traits.memory >> 20, traits.half_arithmetic ? ", float16" : "",
                      traits.dot_products ? ", 8-bit dot products" : "", version, text(CL_DRIVER_VERSION));
      const std::string identity =
          join({name, text(CL_DEVICE_VENDOR), version, text(CL_DRIVER_VERSION),
                query_text(api.GetPlatformInfo, platform, CL_PLATFORM_VERSION), std::to_string(sizeof(void*))},
               "\n");
      const auto later = [&](const DeviceInfo& other) { return traits.is_gpu && !other.traits.is_gpu; };
      devices.insert(std::ranges::find_if(devices, later), {platform, id, name, description, identity, traits});
    }
  }
  return devices;
}

size_t choose_device(const std::vector<DeviceInfo>& devices, const std::string& choice) {
  const std::optional<size_t> number = number_in<size_t>(choice);
  std::vector<std::string> names;
  for (size_t i = 0; i < devices.size(); ++i) {
    if (number == i) return i;
    names.push_back(fmt::format("{} ({})", i, devices[i].name));
  }
  for (size_t i = 0; i < devices.size() && number.value_or(SIZE_MAX) >= kMostDevices; ++i) {
    if (lower_case(devices[i].description).find(lower_case(choice)) != std::string::npos) return i;
  }
  fail(ErrorKind::Unsupported, "there is no OpenCL device '{}'; choose from {}", choice, join(names, ", "));
}

std::optional<std::string> advice_on_drivers(const Api& api) {
  for (const cl_platform_id platform : list_all<cl_platform_id>(api.GetPlatformIDs)) {
    if (lower_case(query_text(api.GetPlatformInfo, platform, CL_PLATFORM_NAME)) == "rusticl" &&
        list_all<cl_device_id>(api.GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL).empty()) {
      return "Mesa's Rusticl is installed but not enabled: set RUSTICL_ENABLE to the GPU's driver, such as v3d, "
             "panfrost, freedreno, iris or radeonsi";
    }
  }
  return std::nullopt;
}

Driver find_driver(const std::string& library) {
  std::string reason;
  for (const std::string& path : library.empty() ? usual_places() : std::vector{library}) {
    try {
      std::string error;
      const std::unique_ptr<Api> api = open_library(path, error);
      if (api == nullptr && library.empty()) continue;
      require_supported(api != nullptr, "the OpenCL library cannot be opened: {}", error);
      Driver driver{*api, usable_devices(*api)};
      require_supported(!driver.devices.empty(), "{} finds no device with OpenCL 1.2; {}", path,
                        advice_on_drivers(*api).value_or("is the GPU's driver installed?"));
      return driver;
    } catch (const Error& error) {
      if (reason.empty()) reason = error.what();
    }
  }
  if (reason.empty()) reason = "no OpenCL library was found; install one, or give its path in EDGEWISE_OPENCL_LIBRARY";
  fail(ErrorKind::Unsupported, "{}", reason);
}

}  // namespace edgewise::gpu_acc
