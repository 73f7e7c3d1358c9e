// TFLite Micro's MicroInterpreter, over Edgewise's interpreter.
#ifndef EDGEWISE_MICRO_TFLM_MICRO_INTERPRETER_H_
#define EDGEWISE_MICRO_TFLM_MICRO_INTERPRETER_H_

#include "micro/tflm/profiler.h"
#include "micro/tflm/resolver.h"

#define TFLITE_SCHEMA_VERSION 3

namespace tflite {

/// Stands for the bytes of a .tflite file. Its size is not known, so a damaged one is read past its end.
class Model {
 public:
  Model() = delete;
  uint32_t version() const;
};

inline const Model* GetModel(const void* file) { return static_cast<const Model*>(file); }

class MicroInterpreter {
 public:
  MicroInterpreter(const Model* model, const MicroOpResolver& resolver, uint8_t* arena, size_t arena_bytes,
                   MicroResourceVariables* variables = nullptr, MicroProfilerInterface* profiler = nullptr);
  MicroInterpreter(const Model* model, const MicroOpResolver& resolver, MicroAllocator* allocator,
                   MicroResourceVariables* variables = nullptr, MicroProfilerInterface* profiler = nullptr);

  /// These print why they fail.
  TfLiteStatus AllocateTensors();
  TfLiteStatus Invoke();
  TfLiteStatus Reset();
  TfLiteStatus SetMicroExternalContext(void* external) { return context_.set_external_context(external); }
  TfLiteStatus initialization_status() const { return allocator_ != nullptr ? kTfLiteOk : kTfLiteError; }

  /// Null, and the sizes 0, until the tensors are allocated.
  TfLiteTensor* input(size_t index) { return index < inputs_size() ? ports_ + index : nullptr; }
  TfLiteTensor* output(size_t index) { return index < outputs_size() ? ports_ + inputs_size() + index : nullptr; }
  size_t inputs_size() const { return ports_ != nullptr ? static_cast<size_t>(interpreter_.input_count) : 0; }
  size_t outputs_size() const { return ports_ != nullptr ? static_cast<size_t>(interpreter_.output_count) : 0; }
  TfLiteTensor* input_tensor(size_t index) { return input(index); }
  TfLiteTensor* output_tensor(size_t index) { return output(index); }
  template <typename T>
  T* typed_input_tensor(int index) {
    return GetTensorData<T>(input(static_cast<size_t>(index)));
  }
  template <typename T>
  T* typed_output_tensor(int index) {
    return GetTensorData<T>(output(static_cast<size_t>(index)));
  }

  size_t arena_used_bytes() const { return allocator_->used_bytes(); }
  const MicroAllocator& GetMicroAllocator() const { return *allocator_; }

 private:
  /// Lists the resolver's operators in the arena. False if there is no room.
  bool ListOperators(ew_model* model);

  const Model* model_;
  const MicroOpResolver& resolver_;
  MicroAllocator* allocator_;
  MicroProfilerInterface* profiler_;
  MicroContext context_;
  ew_interpreter interpreter_{};
  ew_profiler hooks_{};
  uint32_t event_ = 0;
  TfLiteTensor* ports_ = nullptr;
};

using RecordingMicroInterpreter = MicroInterpreter;

}  // namespace tflite

#endif  // EDGEWISE_MICRO_TFLM_MICRO_INTERPRETER_H_
