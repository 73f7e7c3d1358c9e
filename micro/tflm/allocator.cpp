#include "micro/tflm/allocator.h"

#include <new>

const char* TfLiteTypeGetName(TfLiteType type) {
  static const char* const kNames[] = {"NOTYPE",   "FLOAT32",   "INT32",  "UINT8",   "INT64",   "STRING",     "BOOL",
                                       "INT16",    "COMPLEX64", "INT8",   "FLOAT16", "FLOAT64", "COMPLEX128", "UINT64",
                                       "RESOURCE", "VARIANT",   "UINT32", "UINT16",  "INT4"};
  return type <= kTfLiteInt4 ? kNames[type] : "Unknown type";
}

namespace tflite {
namespace {

/// From the number that a file has for it.
TfLiteType type_of(int32_t stored) {
  if (stored == 0) return kTfLiteFloat32;
  return static_cast<TfLiteType>(stored < kTfLiteFloat16 ? stored : stored + 1);
}

}  // namespace

MicroAllocator::MicroAllocator(uint8_t* arena, size_t size) : start_(arena), tail_(arena + size), end_(tail_) {
  const size_t skipped = -reinterpret_cast<uintptr_t>(arena) % kAlignment;
  head_ = arena + (skipped < size ? skipped : size);
}

MicroAllocator* MicroAllocator::Create(uint8_t* arena, size_t size) {
  MicroAllocator allocator(arena, size);
  void* place = allocator.Allocate<MicroAllocator>(1);
  return place != nullptr ? new (place) MicroAllocator(allocator) : nullptr;
}

void* MicroAllocator::Take(size_t bytes, size_t alignment) {
  const size_t padding = (reinterpret_cast<uintptr_t>(tail_) - bytes) % alignment;
  if (bytes > room() || padding > room() - bytes) {
    MicroPrintf("The arena is too small: it has no room for %lu bytes more.", static_cast<unsigned long>(bytes));
    return nullptr;
  }
  return tail_ -= bytes + padding;
}

uint8_t* MicroAllocator::Reserve(size_t bytes) {
  bytes += -bytes % kAlignment;
  if (bytes > room()) return nullptr;
  head_ += bytes;
  return head_ - bytes;
}

void* MicroAllocator::AllocatePersistentBuffer(size_t bytes) { return Take(bytes, kAlignment); }

TfLiteIntArray* MicroAllocator::AllocateIntegers(int count) {
  auto* array = static_cast<TfLiteIntArray*>(Take((1 + static_cast<size_t>(count)) * sizeof(int), alignof(int)));
  if (array != nullptr) array->size = count;
  return array;
}

bool MicroAllocator::Describe(const ew_tensor& tensor, TfLiteTensor* description) {
  description->dims = AllocateIntegers(tensor.rank);
  if (description->dims == nullptr) return false;
  for (int axis = 0; axis < tensor.rank; ++axis) description->dims->data[axis] = tensor.shape[axis];
  description->data.data = tensor.data;
  description->type = type_of(tensor.type);
  description->params = {tensor.scale, tensor.zero_point};
  description->bytes = tensor.bytes;
  return true;
}

void MicroAllocator::PrintAllocations() const {
  MicroPrintf("Arena: %lu bytes in use, of which the model's tensors and steps take %lu.",
              static_cast<unsigned long>(used_bytes()), static_cast<unsigned long>(head_ - start_));
}

}  // namespace tflite
