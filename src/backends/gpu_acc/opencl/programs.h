// Building kernels once: per process, and through the disk cache per machine.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "backends/gpu_acc/opencl/api.h"

namespace edgewise::gpu_acc {

struct Device;

struct KernelSource {
  std::string name;  ///< Ends in a hash of the text and of the prelude, so it stands for them.
  std::string text;
};

/// Starting a driver's compiler costs more than a kernel does, so kernels that are new together share one program. On
/// disk, each kernel's entry names the entry of a program that holds it, whichever model that was built for.
class Programs {
 public:
  /// A program that has been built but not saved.
  struct Fresh {
    Handle<cl_program> program;
    std::vector<std::string> names;
  };

  explicit Programs(const Device& device) : device_(device) {}

  /// Loads or builds the kernels. The result is empty if none had to be built. Throws Unsupported if the build fails.
  Fresh prepare(std::string_view prelude, std::span<const KernelSource* const> kernels);
  /// Whether `prepare` would return without building or waiting. It loads what the disk has.
  bool are_ready(std::span<const KernelSource> kernels);
  /// A new instance of a prepared kernel, with arguments of its own.
  Handle<cl_kernel> instance(const std::string& name);
  /// Some drivers finish compiling at a kernel's first launch, so this is best called after that.
  void save(const Fresh& fresh) const;

 private:
  bool load(const std::string& name);
  Handle<cl_program> build(const std::string& source);
  std::string key_of(std::string_view entry) const;

  const Device& device_;
  std::mutex mutex_;
  std::map<std::string, Handle<cl_program>> by_kernel_;
  std::map<std::string, std::string> failures_;  ///< By the source's hash.
};

}  // namespace edgewise::gpu_acc
