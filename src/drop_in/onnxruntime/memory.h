#pragma once

#include <cstdint>
#include <string_view>

namespace edgewise::ort {

/// OrtMemoryInfo. Only the CPU's can be made.
struct MemoryInfo {
  int allocator_type = 0;
  int id = 0;
  int memory_type = 0;

  bool operator==(const MemoryInfo&) const = default;
};

/// OrtAllocator, as of API version 18. Programs call its functions directly, and may bring their own.
struct Allocator {
  uint32_t version;
  void* (*allocate)(Allocator* self, size_t size);
  void (*release)(Allocator* self, void* block);
  const MemoryInfo* (*info)(const Allocator* self);
  void* (*reserve)(Allocator* self, size_t size);
  void* later_functions[4];

  /// Throws if there is no memory.
  void* block(size_t size);
  template <typename T>
  T* array(size_t count) {
    return static_cast<T*>(block(count * sizeof(T)));
  }
  /// With a terminator.
  char* copy_of(std::string_view text);
};

const MemoryInfo* cpu_memory();

}  // namespace edgewise::ort
