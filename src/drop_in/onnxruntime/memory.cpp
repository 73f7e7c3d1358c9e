#include "drop_in/onnxruntime/memory.h"

#include <cstdlib>
#include <new>

#include "drop_in/onnxruntime/table.h"

namespace edgewise::ort {
namespace {

constexpr const char* kCpuName = "Cpu";
constexpr std::align_val_t kBlockAlignment{64};

void* allocate_block(Allocator*, size_t size) { return operator new(size, kBlockAlignment, std::nothrow); }

constinit Allocator default_allocator{18, allocate_block,
                                      [](Allocator*, void* block) { operator delete(block, kBlockAlignment); },
                                      [](const Allocator*) { return cpu_memory(); }, allocate_block};

}  // namespace

void* Allocator::block(size_t size) {
  void* memory = allocate(this, size);
  if (memory == nullptr && size > 0) throw std::bad_alloc();
  return memory;
}

char* Allocator::copy_of(std::string_view text) {
  char* copy = array<char>(text.size() + 1);
  *std::ranges::copy(text, copy).out = '\0';
  return copy;
}

const MemoryInfo* cpu_memory() {
  static constexpr MemoryInfo kInfo;
  return &kInfo;
}

void add_memory_entries(Table& table) {
  table.set("CreateCpuMemoryInfo", [](int type, int memory_type) { return new MemoryInfo{type, 0, memory_type}; });
  table.set("CreateMemoryInfo", [](std::string_view name, int type, int id, int memory_type) {
    if (name != kCpuName)
      throw Error(ErrorKind::Unsupported, "Edgewise keeps values in the CPU's memory, not in " + std::string(name));
    return new MemoryInfo{type, id, memory_type};
  });
  table.set_release<MemoryInfo>("ReleaseMemoryInfo");
  table.set("CompareMemoryInfo", [](const MemoryInfo& a, const MemoryInfo& b) { return a == b ? 0 : -1; });
  table.set("MemoryInfoGetName", [](const MemoryInfo&) { return kCpuName; });
  table.set("MemoryInfoGetId", [](const MemoryInfo& info) { return info.id; });
  table.set("MemoryInfoGetMemType", [](const MemoryInfo& info) { return info.memory_type; });
  table.set("MemoryInfoGetType", [](const MemoryInfo& info) { return info.allocator_type; });
  table.set_plain(
      "MemoryInfoGetDeviceType", +[](const MemoryInfo*, int* device) { *device = 0; });

  table.set("GetAllocatorWithDefaultOptions", [] { return &default_allocator; });
  table.set("CreateAllocator",
            [](const void* /*session*/, const MemoryInfo&) { return new Allocator(default_allocator); });
  table.set_release<Allocator>("ReleaseAllocator");
  table.set("AllocatorAlloc", [](Allocator& allocator, size_t size) { return allocator.block(size); });
  table.set("AllocatorFree", [](Allocator& allocator, void* block) { allocator.release(&allocator, block); });
  table.set("AllocatorGetInfo", [](const Allocator& allocator) { return allocator.info(&allocator); });

  // Each session plans its own memory, so these have nothing to tune.
  table.accept({"CreateAndRegisterAllocator", "UnregisterAllocator"});
  table.set("CreateArenaCfg", [](size_t, int, int, int) { return new MemoryInfo; });
  table.set("CreateArenaCfgV2", [](const char* const*, const size_t*, size_t) { return new MemoryInfo; });
  table.set_release<MemoryInfo>("ReleaseArenaCfg");
}

}  // namespace edgewise::ort
