// What a custom operator written for TFLite Micro sees.
#ifndef EDGEWISE_MICRO_TFLM_KERNEL_H_
#define EDGEWISE_MICRO_TFLM_KERNEL_H_

#include "micro/interpreter/custom.h"
#include "micro/tflm/allocator.h"

enum { kTfLiteOptionalTensor = -1 };

/// Its tensors' numbers are its own, and not those of the file.
struct TfLiteNode {
  TfLiteIntArray* inputs;
  TfLiteIntArray* outputs;
  void* user_data;
  void* builtin_data;
  const void* custom_initial_data;
  int custom_initial_data_size;
};

/// Scratch buffers last as long as persistent ones.
struct TfLiteContext {
  void* (*AllocatePersistentBuffer)(TfLiteContext* context, size_t bytes);
  TfLiteStatus (*RequestScratchBufferInArena)(TfLiteContext* context, size_t bytes, int* index);
  void* (*GetScratchBuffer)(TfLiteContext* context, int index);
  TfLiteEvalTensor* (*GetEvalTensor)(const TfLiteContext* context, int index);
};

struct TFLMRegistration {
  void* (*init)(TfLiteContext* context, const char* options, size_t size);
  void (*free)(TfLiteContext* context, void* user_data);
  TfLiteStatus (*prepare)(TfLiteContext* context, TfLiteNode* node);
  TfLiteStatus (*invoke)(TfLiteContext* context, TfLiteNode* node);
  void (*reset)(TfLiteContext* context, void* user_data);
  int32_t builtin_code;
  const char* custom_name;
  /// For one of Edgewise's own, which has none of the above: its forms, and then null.
  const ew_operator* const* operators;
};

namespace tflite {

class MicroContext : public TfLiteContext {
 public:
  explicit MicroContext(MicroAllocator* allocator);
  MicroContext(const MicroContext&) = delete;
  /// Calls each node's `free`.
  ~MicroContext();

  /// Null for one that the node does not have.
  TfLiteTensor* AllocateTempInputTensor(const TfLiteNode* node, int index) const { return At(node->inputs, index); }
  TfLiteTensor* AllocateTempOutputTensor(const TfLiteNode* node, int index) const { return At(node->outputs, index); }
  void DeallocateTempTfLiteTensor(TfLiteTensor*) const {}

  void* external_context() const { return external_; }
  TfLiteStatus set_external_context(void* external) {
    external_ = external;
    return kTfLiteOk;
  }

  /// The operator that calls a registration, in the arena; or null if there is no room.
  const ew_operator* Adapt(const TFLMRegistration* registration);

 private:
  struct Adapter;
  struct Node;

  TfLiteTensor* At(const TfLiteIntArray* list, int index) const;
  static int Start(ew_call* call);
  static int Reset(ew_call* call);
  static int Run(ew_call* call);

  MicroAllocator* allocator_;
  Node* current_ = nullptr;
  Node* latest_ = nullptr;  ///< Each names the one that started before it.
  void* external_ = nullptr;
};

inline MicroContext* GetMicroContext(const TfLiteContext* context) {
  return static_cast<MicroContext*>(const_cast<TfLiteContext*>(context));
}
inline int NumInputs(const TfLiteNode* node) { return node->inputs->size; }
inline int NumOutputs(const TfLiteNode* node) { return node->outputs->size; }

namespace micro {

using tflite::GetTensorData;

inline TFLMRegistration RegisterOp(decltype(TFLMRegistration::init) init, decltype(TFLMRegistration::prepare) prepare,
                                   decltype(TFLMRegistration::invoke) invoke,
                                   decltype(TFLMRegistration::free) free = nullptr,
                                   decltype(TFLMRegistration::reset) reset = nullptr) {
  return {init, free, prepare, invoke, reset, 0, nullptr, nullptr};
}
inline TfLiteEvalTensor* GetMutableEvalInput(const TfLiteContext* context, const TfLiteNode* node, int index) {
  return GetMicroContext(context)->AllocateTempInputTensor(node, index);
}
inline const TfLiteEvalTensor* GetEvalInput(const TfLiteContext* context, const TfLiteNode* node, int index) {
  return GetMutableEvalInput(context, node, index);
}
inline TfLiteEvalTensor* GetEvalOutput(const TfLiteContext* context, const TfLiteNode* node, int index) {
  return GetMicroContext(context)->AllocateTempOutputTensor(node, index);
}

}  // namespace micro
}  // namespace tflite

#endif  // EDGEWISE_MICRO_TFLM_KERNEL_H_
