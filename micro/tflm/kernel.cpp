#include "micro/tflm/kernel.h"

namespace tflite {

struct MicroContext::Adapter {
  ew_custom_operator custom;
  const TFLMRegistration* registration;
  MicroContext* context;
};

struct MicroContext::Node {
  TfLiteNode node;
  TfLiteTensor* tensors;  ///< The inputs, then the outputs.
  const TFLMRegistration* registration;
  Node* earlier;
};

MicroContext::MicroContext(MicroAllocator* allocator) : allocator_(allocator) {
  AllocatePersistentBuffer = [](TfLiteContext* context, size_t bytes) {
    return GetMicroContext(context)->allocator_->AllocatePersistentBuffer(bytes);
  };
  RequestScratchBufferInArena = [](TfLiteContext* context, size_t bytes, int* index) {
    const auto* buffer = static_cast<uint8_t*>(context->AllocatePersistentBuffer(context, bytes));
    if (buffer == nullptr) return kTfLiteError;
    *index = static_cast<int>(buffer - GetMicroContext(context)->allocator_->start());
    return kTfLiteOk;
  };
  GetScratchBuffer = [](TfLiteContext* context, int index) -> void* {
    return GetMicroContext(context)->allocator_->start() + index;
  };
  GetEvalTensor = [](const TfLiteContext* context, int index) -> TfLiteEvalTensor* {
    return index != kTfLiteOptionalTensor ? GetMicroContext(context)->current_->tensors + index : nullptr;
  };
}

MicroContext::~MicroContext() {
  for (current_ = latest_; current_ != nullptr; current_ = current_->earlier) {
    if (current_->registration->free != nullptr) current_->registration->free(this, current_->node.user_data);
  }
}

TfLiteTensor* MicroContext::At(const TfLiteIntArray* list, int index) const {
  const bool exists = index >= 0 && index < list->size && list->data[index] != kTfLiteOptionalTensor;
  return exists ? current_->tensors + list->data[index] : nullptr;
}

const ew_operator* MicroContext::Adapt(const TFLMRegistration* registration) {
  Adapter* adapter = allocator_->Allocate<Adapter>(1);
  if (adapter == nullptr) return nullptr;
  *adapter = {EW_CUSTOM_OPERATOR(registration->custom_name, Start, Reset, Run, adapter), registration, this};
  return &adapter->custom.op;
}

int MicroContext::Start(ew_call* call) {
  const Adapter& adapter = *static_cast<Adapter*>(call->context);
  MicroContext& context = *adapter.context;
  MicroAllocator& allocator = *context.allocator_;
  const int inputs = call->input_count;
  Node* own = allocator.Allocate<Node>(1);
  if (own == nullptr) return 1;
  *own = {{allocator.AllocateIntegers(inputs), allocator.AllocateIntegers(call->output_count), nullptr, nullptr,
           call->options, static_cast<int>(call->option_bytes)},
          allocator.Allocate<TfLiteTensor>(inputs + call->output_count),
          adapter.registration,
          context.latest_};
  TfLiteNode& node = own->node;
  if (node.inputs == nullptr || node.outputs == nullptr || own->tensors == nullptr) return 1;
  for (int i = 0; i < inputs + call->output_count; ++i) {
    const ew_tensor tensor = i < inputs ? ew_call_input(call, i) : ew_call_output(call, i - inputs);
    if (!allocator.Describe(tensor, own->tensors + i)) return 1;
    (i < inputs ? node.inputs->data[i] : node.outputs->data[i - inputs]) =
        tensor.data != nullptr ? i : kTfLiteOptionalTensor;
  }
  call->state = context.current_ = context.latest_ = own;
  const TFLMRegistration& registration = *own->registration;
  if (registration.init != nullptr) {
    node.user_data = registration.init(&context, reinterpret_cast<const char*>(call->options), call->option_bytes);
  }
  return registration.prepare != nullptr ? registration.prepare(&context, &node) : kTfLiteOk;
}

int MicroContext::Reset(ew_call* call) {
  MicroContext* context = static_cast<Adapter*>(call->context)->context;
  const Node* own = context->current_ = static_cast<Node*>(call->state);
  if (own->registration->reset != nullptr) own->registration->reset(context, own->node.user_data);
  return 0;
}

int MicroContext::Run(ew_call* call) {
  MicroContext* context = static_cast<Adapter*>(call->context)->context;
  Node* own = context->current_ = static_cast<Node*>(call->state);
  return own->registration->invoke(context, &own->node);
}

}  // namespace tflite
