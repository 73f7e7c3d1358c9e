#include "backends/gpu_acc/opencl/api.h"

#include <CL/cl_icd.h>

#include "base/error.h"
#include "base/os/shared_library.h"

namespace edgewise::gpu_acc {
namespace {

/// A driver that is meant to sit behind a loader may export only a way to its platforms, each of which starts with a
/// table of its functions (cl_khr_icd).
bool read_dispatch_table(const SharedLibrary& library, Api& api) {
  const auto find = library.function<void* (*)(const char*)>("clGetExtensionFunctionAddress");
  const auto list = reinterpret_cast<decltype(Api::GetPlatformIDs)>(find ? find("clIcdGetPlatformIDsKHR") : nullptr);
  cl_platform_id platform = nullptr;
  if (list == nullptr || list(1, &platform, nullptr) != CL_SUCCESS || platform == nullptr) return false;
  const cl_icd_dispatch& table = **reinterpret_cast<const cl_icd_dispatch* const*>(platform);
#define EDGEWISE_COPY(name) api.name = table.cl##name;
  EDGEWISE_FOR_OPENCL_FUNCTIONS(EDGEWISE_COPY)
#undef EDGEWISE_COPY
  api.GetPlatformIDs = list;
  return true;
}

/// Android keeps a vendor's libraries from other programs, unless they are loaded into its "sphal" namespace.
std::optional<SharedLibrary> from_vendor_namespace(const std::string& path) {
  try {
    const auto load = SharedLibrary("libvndksupport.so").function<SharedLibrary::Loader>("android_load_sphal_library");
    return load != nullptr ? SharedLibrary::through(load, path) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string_view meaning_of(cl_int status) {
  // clang-format off
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of memory";
    case CL_INVALID_BUFFER_SIZE: return "it is too large for the device";
    default: return "the driver refused";
  }
  // clang-format on
}

}  // namespace

std::unique_ptr<Api> open_library(const std::string& path, std::string& error) {
  std::optional<SharedLibrary> library;
  try {
    library.emplace(path);
  } catch (const Error& failure) {
    error = failure.what();
    library = from_vendor_namespace(path);
    if (!library) return nullptr;
  }
  // The Pixel's library has to be switched on, and hands its functions out rather than exporting them.
  if (const auto enable = library->function<void (*)()>("enableOpenCL")) enable();
  const auto hand_out = library->function<void* (*)(const char*)>("loadOpenCLPointer");
  const auto find = [&](const char* name) {
    return hand_out != nullptr ? hand_out(name) : library->function<void*>(name);
  };
  auto api = std::make_unique<Api>();
  const char* missing = nullptr;
#define EDGEWISE_FIND(name)                                            \
  api->name = reinterpret_cast<decltype(Api::name)>(find("cl" #name)); \
  if (api->name == nullptr && missing == nullptr) missing = "cl" #name;
  EDGEWISE_FOR_OPENCL_FUNCTIONS(EDGEWISE_FIND)
#undef EDGEWISE_FIND
  if (missing != nullptr && !read_dispatch_table(*library, *api))
    fail(ErrorKind::Unsupported, "{} is not an OpenCL 1.2 library: it has no {}", path, missing);
  return api;
}

void check(cl_int status, std::string_view action) {
  require_supported(status == CL_SUCCESS, "OpenCL could not {}: {} (error {})", action, meaning_of(status), status);
}

}  // namespace edgewise::gpu_acc
