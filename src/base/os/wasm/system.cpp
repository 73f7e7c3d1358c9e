// WebAssembly has one thread, files in memory, and neither other programs nor libraries.
#include "base/os/system.h"

#include <emscripten/emscripten.h>
#include <emscripten/heap.h>

#include "base/error.h"
#include "base/os/cores.h"
#include "base/os/cpu_features.h"
#include "base/os/fork.h"
#include "base/os/mapping.h"
#include "base/os/pipeline.h"
#include "base/os/process.h"
#include "base/os/scratch_file.h"
#include "base/os/shared_library.h"
#include "base/os/subprocess.h"

namespace edgewise {

SystemDescription describe_system() { return {"wasm32", "Emscripten", 1}; }
std::chrono::milliseconds coarse_time() {
  return std::chrono::milliseconds(static_cast<int64_t>(emscripten_get_now()));
}
void prefer_huge_pages(std::byte* /*start*/, size_t /*size*/) {}

std::string processor_name() { return "WebAssembly"; }
std::vector<int> allowed_cores() { return {0}; }
void set_allowed_cores(const std::vector<int>& /*cores*/) {}
CoreRating rate_core(int core) { return {.physical = core}; }
std::optional<double> cpu_quota() { return std::nullopt; }
Pipeline current_pipeline() { return Pipeline::OutOfOrder; }
int64_t second_level_cache_bytes() { return 0; }

uint32_t fork_depth() { return 0; }
bool is_main_thread() { return true; }
std::string own_executable() { fail(ErrorKind::Unsupported, "WebAssembly cannot start a second process"); }
double cpu_seconds() { return emscripten_get_now() / 1000; }

// Its memory never shrinks.
ResidentMemory resident_memory() {
  const auto bytes = static_cast<int64_t>(*emscripten_get_sbrk_ptr());
  return {bytes, bytes, bytes};
}

void Mapping::operator()(const std::byte*) const {}
void Mapping::release(size_t /*offset*/, size_t /*length*/) const {}
std::optional<Bytes> map_descriptor(const Descriptor& file, size_t size) { return read_descriptor(file, size); }

std::vector<std::string> scratch_folders() { return {}; }
Descriptor scratch_file(const std::string& /*folder*/, size_t /*size*/) { return Descriptor(); }
Storage storage_of(const Descriptor& /*file*/) { return Storage::Ordinary; }
bool copy_content(const Descriptor& /*from*/, const Descriptor& /*to*/, size_t /*size*/) { return false; }

SharedLibrary::SharedLibrary(const std::string& path) : handle_(nullptr) {
  fail(ErrorKind::File, "{}: WebAssembly cannot load libraries", path);
}
void* SharedLibrary::find(const char* /*symbol*/) const { return handle_; }
std::optional<std::string> SharedLibrary::providing(const char* /*symbol*/) { return std::nullopt; }

ProcessResult run_process(const std::vector<std::string>& command, const ProcessOptions& /*options*/) {
  fail(ErrorKind::File, "cannot run {}: WebAssembly cannot start programs", command[0]);
}
std::optional<std::string> find_program(const std::string& /*name*/) { return std::nullopt; }

}  // namespace edgewise
