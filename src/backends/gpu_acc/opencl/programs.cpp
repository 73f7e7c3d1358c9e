#include "backends/gpu_acc/opencl/programs.h"

#include <algorithm>

#include "backends/gpu_acc/opencl/device.h"
#include "base/disk_cache.h"
#include "base/error.h"
#include "base/sha256.h"
#include "base/text.h"

namespace edgewise::gpu_acc {
namespace {

constexpr std::string_view kProgramCache = "opencl";
constexpr const char* kBuildOptions = "-cl-std=CL1.2 -w";

std::string first_error(const std::string& log) {
  for (const std::string& line : split(log, '\n')) {
    if (lower_case(line).find("error") != std::string::npos) return std::string(trimmed(line));
  }
  return std::string(trimmed(log.substr(0, log.find('\n'))));
}

}  // namespace

Programs::Fresh Programs::prepare(std::string_view prelude, std::span<const KernelSource* const> kernels) {
  const std::lock_guard lock(mutex_);
  Fresh fresh;
  std::string source(prelude);
  for (const KernelSource* kernel : kernels) {
    if (by_kernel_.contains(kernel->name) || std::ranges::count(fresh.names, kernel->name) > 0 || load(kernel->name))
      continue;
    fresh.names.push_back(kernel->name);
    source += kernel->text;
  }
  if (!fresh.names.empty()) fresh.program = build(source);
  for (const std::string& name : fresh.names) by_kernel_[name] = fresh.program;
  return fresh;
}

bool Programs::are_ready(std::span<const KernelSource> kernels) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock && std::ranges::all_of(kernels, [&](const KernelSource& kernel) {
           return by_kernel_.contains(kernel.name) || load(kernel.name);
         });
}

Handle<cl_kernel> Programs::instance(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const Api& api = device_.api;
  return create("make a kernel", api.ReleaseKernel, api.CreateKernel, by_kernel_.at(name).get(), name.c_str());
}

void Programs::save(const Fresh& fresh) const {
  const Api& api = device_.api;
  std::string binary(query<size_t>(api.GetProgramInfo, fresh.program.get(), CL_PROGRAM_BINARY_SIZES), '\0');
  char* target = binary.data();
  if (binary.empty() ||
      api.GetProgramInfo(fresh.program.get(), CL_PROGRAM_BINARIES, sizeof(target), &target, nullptr) != CL_SUCCESS) {
    return;
  }
  const std::string names = join(fresh.names, " ");
  write_cache(kProgramCache, key_of("binary of " + names), binary);
  for (const std::string& name : fresh.names) write_cache(kProgramCache, key_of("program with " + name), names);
}

bool Programs::load(const std::string& name) {
  const std::optional<std::string> names = read_cache(kProgramCache, key_of("program with " + name));
  const std::optional<std::string> binary = names ? read_cache(kProgramCache, key_of("binary of " + *names)) : names;
  if (!binary) return false;
  const Api& api = device_.api;
  const size_t size = binary->size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary->data());
  try {
    const Handle<cl_program> program = create("load a program", api.ReleaseProgram, api.CreateProgramWithBinary,
                                              device_.context.get(), 1, &device_.info.id, &size, &bytes, nullptr);
    check(api.BuildProgram(program.get(), 1, &device_.info.id, kBuildOptions, nullptr, nullptr), "load a program");
    create("make a kernel", api.ReleaseKernel, api.CreateKernel, program.get(), name.c_str());
    for (const std::string& held : split(*names, ' ')) by_kernel_.try_emplace(held, program);
  } catch (const Error&) {
    return false;  // The driver changed without changing its version.
  }
  return by_kernel_.contains(name);
}

Handle<cl_program> Programs::build(const std::string& source) {
  const Api& api = device_.api;
  const std::string hash = sha256(source);
  if (!failures_.contains(hash)) {
    const char* text = source.c_str();
    Handle<cl_program> program = create("make a program", api.ReleaseProgram, api.CreateProgramWithSource,
                                        device_.context.get(), 1, &text, nullptr);
    const cl_int status = api.BuildProgram(program.get(), 1, &device_.info.id, kBuildOptions, nullptr, nullptr);
    if (status == CL_SUCCESS) return program;
    const std::string said =
        first_error(query_text(api.GetProgramBuildInfo, program.get(), device_.info.id, CL_PROGRAM_BUILD_LOG));
    failures_[hash] = said.empty() ? fmt::format("error {}", status) : said;
  }
  fail(ErrorKind::Unsupported, "the driver of {} could not build the kernels ({})", device_.info.name, failures_[hash]);
}

std::string Programs::key_of(std::string_view entry) const {
  return fmt::format("programs 1\n{}\n{}\n{}", device_.info.identity, kBuildOptions, entry);
}

}  // namespace edgewise::gpu_acc
