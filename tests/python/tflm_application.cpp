// An application in TFLite Micro's style, with an operator of its own. test_packages.py builds it.
#include <stdio.h>
#include <tensorflow/lite/micro/kernels/kernel_util.h>
#include <tensorflow/lite/micro/micro_interpreter.h>
#include <tensorflow/lite/micro/micro_log.h>
#include <tensorflow/lite/micro/micro_mutable_op_resolver.h>
#include <tensorflow/lite/micro/micro_profiler.h>
#include <tensorflow/lite/micro/micro_time.h>
#include <tensorflow/lite/schema/schema_generated.h>

uint32_t tflite::GetCurrentTimeTicks() {
  static uint32_t ticks = 0;
  return ticks += 5;
}

namespace {

/// Adds its option, and how often it has run.
struct Counter {
  float step;
  int runs;
};

void* init(TfLiteContext* context, const char* options, size_t) {
  auto* counter = static_cast<Counter*>(context->AllocatePersistentBuffer(context, sizeof(Counter)));
  if (counter != nullptr) *counter = {static_cast<float>(options[0]), 0};
  return counter;
}

TfLiteStatus prepare(TfLiteContext* context, TfLiteNode* node) {
  TF_LITE_ENSURE(context, node->user_data != nullptr);
  TF_LITE_ENSURE_EQ(context, tflite::GetMicroContext(context)->AllocateTempInputTensor(node, 0)->type, kTfLiteFloat32);
  return kTfLiteOk;
}

TfLiteStatus invoke(TfLiteContext* context, TfLiteNode* node) {
  auto* counter = static_cast<Counter*>(node->user_data);
  const TfLiteEvalTensor* input = tflite::micro::GetEvalInput(context, node, 0);
  float* output = tflite::micro::GetTensorData<float>(tflite::micro::GetEvalOutput(context, node, 0));
  for (int i = 0; i < tflite::ElementCount(*input->dims); ++i)
    output[i] = input->data.f[i] + counter->step + counter->runs;
  ++counter->runs;
  return kTfLiteOk;
}

void reset(TfLiteContext*, void* counter) { static_cast<Counter*>(counter)->runs = 0; }

alignas(16) uint8_t file[4096];
uint8_t arena[2048];

}  // namespace

/// Takes the model's path, and how much of the arena to use.
int main(int, char** arguments) {
  if (fread(file, 1, sizeof(file), fopen(arguments[1], "rb")) == 0) return 2;
  const tflite::Model* model = tflite::GetModel(file);
  TFLITE_CHECK_EQ(model->version(), TFLITE_SCHEMA_VERSION);
  tflite::MicroMutableOpResolver<2> resolver;
  const TFLMRegistration count = tflite::micro::RegisterOp(init, prepare, invoke, nullptr, reset);
  TF_LITE_ENSURE_STATUS(resolver.AddNeg());
  TF_LITE_ENSURE_STATUS(resolver.AddCustom("Count", &count));
  static tflite::MicroProfiler profiler;
  tflite::MicroInterpreter interpreter(model, resolver, arena + 1, atoi(arguments[2]), nullptr, &profiler);
  TF_LITE_ENSURE_STATUS(interpreter.AllocateTensors());
  for (int run = 0; run < 3; ++run) {
    if (run == 2) interpreter.Reset();
    std::fill_n(interpreter.input(0)->data.f, interpreter.input(0)->dims->data[1], 1.5F);
    TF_LITE_ENSURE_STATUS(interpreter.Invoke());
    MicroPrintf("%.1f", interpreter.output(0)->data.f[2]);
  }
  profiler.LogTicksPerTagCsv();
  return 0;
}
