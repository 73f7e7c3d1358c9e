// The OpenCL 1.2 functions that GpuAcc calls, from a library that is opened at run time.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

// clang-format off
#define EDGEWISE_FOR_OPENCL_FUNCTIONS(X)                                                                      \
  X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) X(CreateContext) X(ReleaseContext)    \
  X(CreateCommandQueue) X(ReleaseCommandQueue) X(CreateBuffer) X(CreateImage) X(ReleaseMemObject)             \
  X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramInfo)                     \
  X(GetProgramBuildInfo) X(ReleaseProgram) X(CreateKernel) X(SetKernelArg) X(GetKernelWorkGroupInfo)          \
  X(ReleaseKernel) X(EnqueueWriteBuffer) X(EnqueueReadBuffer) X(EnqueueNDRangeKernel) X(Flush) X(Finish)      \
  X(EnqueueCopyBuffer) X(GetEventProfilingInfo) X(ReleaseEvent)
// clang-format on

namespace edgewise::gpu_acc {

struct Api {
#define EDGEWISE_DECLARE(name) decltype(&::cl##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  EDGEWISE_FOR_OPENCL_FUNCTIONS(EDGEWISE_DECLARE)
#undef EDGEWISE_DECLARE
};

/// Opens an OpenCL loader, or one vendor's driver. It stays open, since drivers leave threads running.
/// Returns null if the system cannot open the file, and says why in `error`. Throws if it is not OpenCL.
std::unique_ptr<Api> open_library(const std::string& path, std::string& error);

/// Throws Unsupported unless the status is success. `action` completes "OpenCL could not".
void check(cl_int status, std::string_view action);

/// A reference to an OpenCL object.
template <typename Object>
using Handle = std::shared_ptr<std::remove_pointer_t<Object>>;
using Buffer = Handle<cl_mem>;

/// Calls one of the functions that make an object and report a status through their last parameter.
template <typename Object, typename Create, typename... Args>
Handle<Object> create(std::string_view action, cl_int (*release)(Object), Create function, Args... arguments) {
  cl_int status = CL_SUCCESS;
  const Object object = function(arguments..., &status);
  check(status, action);
  return {object, release};
}

/// A fixed-size answer of one of the clGet...Info functions. Zero if it fails.
template <typename T, typename Query, typename... Args>
T query(Query function, Args... arguments) {
  T value{};
  function(arguments..., sizeof(T), &value, nullptr);
  return value;
}

/// The same for text.
template <typename Query, typename... Args>
std::string query_text(Query function, Args... arguments) {
  size_t size = 0;
  if (function(arguments..., 0, nullptr, &size) != CL_SUCCESS) return "";
  std::string text(size, '\0');
  function(arguments..., size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

}  // namespace edgewise::gpu_acc
