#include "micro/tflm/micro_interpreter.h"

#include "micro/interpreter/host.h"

namespace tflite {
namespace {

/// GetModel takes no size, so the file may be as large as the interpreter allows.
constexpr size_t kAnySize = INT32_MAX;

template <typename T>
T load(const uint8_t* bytes) {
  T value;
  memcpy(&value, bytes, sizeof(value));
  return value;
}

TfLiteStatus failure(const char* reason) {
  MicroPrintf("%s", reason);
  return kTfLiteError;
}

}  // namespace

uint32_t Model::version() const {
  const auto* file = reinterpret_cast<const uint8_t*>(this);
  const uint8_t* root = file + load<uint32_t>(file);
  const uint16_t field = load<uint16_t>(root - load<int32_t>(root) + 4);
  return field != 0 ? load<uint32_t>(root + field) : 0;
}

MicroInterpreter::MicroInterpreter(const Model* model, const MicroOpResolver& resolver, uint8_t* arena,
                                   size_t arena_bytes, MicroResourceVariables* variables,
                                   MicroProfilerInterface* profiler)
    : MicroInterpreter(model, resolver, MicroAllocator::Create(arena, arena_bytes), variables, profiler) {}

MicroInterpreter::MicroInterpreter(const Model* model, const MicroOpResolver& resolver, MicroAllocator* allocator,
                                   MicroResourceVariables* variables, MicroProfilerInterface* profiler)
    : model_(model), resolver_(resolver), allocator_(allocator), profiler_(profiler), context_(allocator) {
  if (variables != nullptr) variables->interpreter_ = &interpreter_;
}

bool MicroInterpreter::ListOperators(ew_model* model) {
  size_t count = 0;
  for (const MicroOpResolver::Entry& entry : resolver_) {
    if (entry.operators == nullptr) ++count;
    for (const ew_operator* const* form = entry.operators; form != nullptr && *form != nullptr; ++form) ++count;
  }
  const ew_operator** list = allocator_->Allocate<const ew_operator*>(count);
  if (list == nullptr) return false;
  model->operators = list;
  model->operator_count = count;
  for (const MicroOpResolver::Entry& entry : resolver_) {
    if (entry.operators == nullptr && (*list++ = context_.Adapt(&entry)) == nullptr) return false;
    for (const ew_operator* const* form = entry.operators; form != nullptr && *form != nullptr; ++form) *list++ = *form;
  }
  return true;
}

TfLiteStatus MicroInterpreter::AllocateTensors() {
  if (ports_ != nullptr) return kTfLiteOk;
  ew_model model = {model_, kAnySize, nullptr, 0};
  if (allocator_ == nullptr || !ListOperators(&model)) return kTfLiteError;
  // Custom operators take memory as they start, so the interpreter's share is settled first.
  ew_error error;
  if (ew_measure_model(&model, allocator_->head(), allocator_->room(), &error) != EW_OK) return failure(error.message);
  uint8_t* const arena = allocator_->Reserve(error.arena_bytes);
  if (arena == nullptr) {
    MicroPrintf("The arena is too small: it needs over %lu bytes.", 0UL + error.arena_bytes + allocator_->used_bytes());
    return kTfLiteError;
  }
  if (ew_interpreter_init(&interpreter_, &model, arena, error.arena_bytes, &error) != EW_OK)
    return failure(error.message);

  const int32_t inputs = interpreter_.input_count;
  TfLiteTensor* ports = allocator_->Allocate<TfLiteTensor>(inputs + interpreter_.output_count);
  for (int32_t i = 0; i < inputs + interpreter_.output_count; ++i) {
    const ew_tensor port =
        i < inputs ? ew_interpreter_input(&interpreter_, i) : ew_interpreter_output(&interpreter_, i - inputs);
    if (ports == nullptr || !allocator_->Describe(port, ports + i)) return kTfLiteError;
  }
  ports_ = ports;
  hooks_.context = this;
  hooks_.begin = [](void* context, int32_t, const char* name) {
    auto* self = static_cast<MicroInterpreter*>(context);
    self->event_ = self->profiler_->BeginEvent(name);
  };
  hooks_.end = [](void* context, int32_t, const char*) {
    auto* self = static_cast<MicroInterpreter*>(context);
    self->profiler_->EndEvent(self->event_);
  };
  if (profiler_ != nullptr) interpreter_.profiler = &hooks_;
  return kTfLiteOk;
}

TfLiteStatus MicroInterpreter::Invoke() {
  TF_LITE_ENSURE_STATUS(AllocateTensors());
  const ew_status status = ew_interpreter_invoke(&interpreter_);
  if (status == EW_OK || status == EW_WAITING) return status == EW_OK ? kTfLiteOk : kTfLiteAbort;
  return failure(status == EW_CUSTOM_FAILED ? "A custom operator failed." : "An index or a divisor is out of range.");
}

TfLiteStatus MicroInterpreter::Reset() {
  if (ports_ != nullptr) ew_interpreter_reset(&interpreter_);
  return kTfLiteOk;
}

}  // namespace tflite
