// The arena, as TFLite Micro's applications hand it over. What lasts is taken from its end, and the interpreter takes
// the start.
#ifndef EDGEWISE_MICRO_TFLM_ALLOCATOR_H_
#define EDGEWISE_MICRO_TFLM_ALLOCATOR_H_

#include "micro/interpreter/interpreter.h"
#include "micro/tflm/tensor.h"

namespace tflite {

class MicroAllocator {
 public:
  /// An NPU's tensors need this much.
  static constexpr size_t kAlignment = 16;

  MicroAllocator(uint8_t* arena, size_t size);
  /// It lies in the arena itself. Null if there is no room.
  static MicroAllocator* Create(uint8_t* arena, size_t size);

  /// These give null if there is no room.
  void* AllocatePersistentBuffer(size_t bytes);
  TfLiteIntArray* AllocateIntegers(int count);
  template <typename T>
  T* Allocate(size_t count) {
    return static_cast<T*>(Take(count * sizeof(T), alignof(T)));
  }
  /// False if there is no room for the tensor's dimensions.
  bool Describe(const ew_tensor& tensor, TfLiteTensor* description);

  /// The memory that is still free.
  uint8_t* head() const { return head_; }
  size_t room() const { return static_cast<size_t>(tail_ - head_); }
  /// Takes an interpreter's arena from the head. Null if there is no room.
  uint8_t* Reserve(size_t bytes);
  uint8_t* start() const { return start_; }

  size_t used_bytes() const { return static_cast<size_t>(end_ - start_) - room(); }
  void PrintAllocations() const;

 private:
  void* Take(size_t bytes, size_t alignment);

  uint8_t *start_, *head_, *tail_, *end_;
};

using RecordingMicroAllocator = MicroAllocator;

/// Variables lie in the interpreter's own arena, so this holds nothing.
class MicroResourceVariables {
 public:
  static MicroResourceVariables* Create(MicroAllocator* allocator, int /*count*/) {
    MicroResourceVariables* variables = allocator->Allocate<MicroResourceVariables>(1);
    if (variables != nullptr) variables->interpreter_ = nullptr;
    return variables;
  }

  /// Resets all of the model's state.
  TfLiteStatus ResetAll() {
    if (interpreter_ != nullptr) ew_interpreter_reset(interpreter_);
    return kTfLiteOk;
  }

 private:
  friend class MicroInterpreter;
  const ew_interpreter* interpreter_;
};

}  // namespace tflite

#endif  // EDGEWISE_MICRO_TFLM_ALLOCATOR_H_
