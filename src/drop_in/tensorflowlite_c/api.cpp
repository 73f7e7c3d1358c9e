// TFLite's C API, as in tflite/core/c/c_api.h, with the parts of c_api_experimental.h and xnnpack_delegate.h that
// programs call. A failure gives null or a status, and its message goes to the reporter.
#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>

#include "drop_in/tensorflowlite_c/graph_runner.h"
#include "edgewise/edgewise.h"

namespace edgewise::lite {

/// The first fields of TfLiteXNNPackDelegateOptions. Later releases add more, and move the flags: only the threads
/// can be trusted. It is too large for registers, so it is returned in the same way as theirs.
struct XnnpackOptions {
  int32_t threads;
  uint32_t flags;
  void* weights_cache;
  bool handles_variables;
};

/// What stands for XNNPACK. It is told from other delegates by its function.
struct XnnpackDelegate {
  static abi::Status prepare(abi::Context*, abi::Delegate*) { return abi::Status::DelegateError; }

  abi::Delegate delegate{.prepare = prepare};
  XnnpackOptions options{};
};

struct Options {
  int threads = 1;
  Reporter reporter;
  std::vector<const abi::Delegate*> delegates;
};

struct Interpreter {
  std::vector<Signature> signatures;
  GraphRunner main;
  std::vector<int> indices;  ///< The inputs count from 0, and the outputs follow them.
};

struct SignatureRunner {
  GraphRunner graph;
  std::vector<std::string> input_names;  ///< Sorted, as are the next.
  std::vector<std::string> output_names;
};

struct QuantizationParameters {
  float scale;
  int32_t zero_point;
};

namespace {

/// Returns the threads that it asks for.
int require_xnnpack(const abi::Delegate* delegate) {
  if (delegate == nullptr || delegate->prepare != XnnpackDelegate::prepare) {
    throw Error(ErrorKind::Unsupported,
                "Edgewise takes no delegate but XNNPACK's here: name a vendor's library in EDGEWISE_NPU_DELEGATE, or "
                "choose a backend with EDGEWISE_BACKENDS");
  }
  return reinterpret_cast<const XnnpackDelegate*>(delegate)->options.threads;
}

template <typename Load>
Model* new_model(const void* source, Reporter reporter, Load load) {
  return reporter.made_by([&] {
    if (source == nullptr) throw Error(ErrorKind::InvalidArgument, "the model is null");
    auto model = std::make_unique<Model>(load());
    if (model->properties()["format"] != "TFLite") throw Error(ErrorKind::InvalidModel, "the model is not TFLite");
    return model.release();
  });
}

std::vector<std::string> sorted_names(const std::vector<TensorInfo>& ports) {
  std::vector<std::string> names;
  for (const TensorInfo& port : ports) names.push_back(port.name);
  std::ranges::sort(names);
  return names;
}

const char* name_at(const std::vector<std::string>& names, size_t index) {
  return index < names.size() ? names[index].c_str() : nullptr;
}

/// Past the end if there is none.
size_t port_named(const std::vector<TensorInfo>& ports, const char* name) {
  return std::ranges::find(ports, name != nullptr ? name : "", &TensorInfo::name) - ports.begin();
}

Status copy_exactly(void* to, const void* from, size_t given, size_t needed) {
  if (given != needed || (needed > 0 && (to == nullptr || from == nullptr))) return Status::Error;
  if (needed > 0) std::memcpy(to, from, needed);
  return Status::Ok;
}

Status cancel(GraphRunner& graph) {
  graph.session().cancel();
  return Status::Ok;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are TFLite's names.
extern "C" {

EDGEWISE_API const char* TfLiteVersion() { return "2.20.0"; }
EDGEWISE_API const char* TfLiteExtensionApisVersion() { return TfLiteVersion(); }
EDGEWISE_API int TfLiteSchemaVersion() { return 3; }
EDGEWISE_API const char* TfLiteTypeGetName(abi::Type type) { return type_name(type); }

// Models

EDGEWISE_API Model* TfLiteModelCreateWithErrorReporter(const void* data, size_t size, Reporter::Function* report,
                                                       void* user_data) {
  return new_model(data, {report, user_data}, [&] {
    return Model::from_bytes({static_cast<const std::byte*>(data), size});
  });
}
EDGEWISE_API Model* TfLiteModelCreateFromFileWithErrorReporter(const char* path, Reporter::Function* report,
                                                               void* user_data) {
  return new_model(path, {report, user_data}, [&] { return Model::load(path); });
}
EDGEWISE_API Model* TfLiteModelCreate(const void* data, size_t size) {
  return TfLiteModelCreateWithErrorReporter(data, size, nullptr, nullptr);
}
EDGEWISE_API Model* TfLiteModelCreateFromFile(const char* path) {
  return TfLiteModelCreateFromFileWithErrorReporter(path, nullptr, nullptr);
}
EDGEWISE_API void TfLiteModelDelete(Model* model) { delete model; }

// Options

EDGEWISE_API Options* TfLiteInterpreterOptionsCreate() { return new Options; }
EDGEWISE_API Options* TfLiteInterpreterOptionsCopy(const Options* options) { return new Options(*options); }
EDGEWISE_API void TfLiteInterpreterOptionsDelete(Options* options) { delete options; }
EDGEWISE_API void TfLiteInterpreterOptionsSetNumThreads(Options* options, int32_t threads) {
  options->threads = std::max(threads, 1);
}
EDGEWISE_API void TfLiteInterpreterOptionsAddDelegate(Options* options, const abi::Delegate* delegate) {
  options->delegates.push_back(delegate);
}
EDGEWISE_API void TfLiteInterpreterOptionsSetErrorReporter(Options* options, Reporter::Function* report,
                                                           void* user_data) {
  options->reporter = {report, user_data};
}
// A run can always be cancelled, nodes always fall back, and TFLite too ignores NNAPI off Android.
EDGEWISE_API Status TfLiteInterpreterOptionsEnableCancellation(Options*, bool) { return Status::Ok; }
EDGEWISE_API void TfLiteInterpreterOptionsSetEnableDelegateFallback(Options*, bool) {}
EDGEWISE_API void TfLiteInterpreterOptionsSetUseNNAPI(Options*, bool) {}

// XNNPACK

EDGEWISE_API XnnpackOptions TfLiteXNNPackDelegateOptionsDefault() { return {}; }
EDGEWISE_API XnnpackDelegate* TfLiteXNNPackDelegateCreate(const XnnpackOptions* options) {
  return new XnnpackDelegate{.options = {.threads = options != nullptr ? options->threads : 0}};
}
EDGEWISE_API XnnpackDelegate* TfLiteXNNPackDelegateCreateWithThreadpool(const XnnpackOptions* options, abi::Context*) {
  return TfLiteXNNPackDelegateCreate(options);
}
EDGEWISE_API void* TfLiteXNNPackDelegateGetThreadPool(XnnpackDelegate*) { return nullptr; }
EDGEWISE_API void TfLiteXNNPackDelegateDelete(XnnpackDelegate* delegate) { delete delegate; }
// A model's interpreters share its packed weights in any case, so a cache is only a token.
EDGEWISE_API char* TfLiteXNNPackDelegateWeightsCacheCreate() { return new char; }
EDGEWISE_API char* TfLiteXNNPackDelegateWeightsCacheCreateWithSize(size_t) { return new char; }
EDGEWISE_API bool TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(const char*) { return true; }
EDGEWISE_API bool TfLiteXNNPackDelegateWeightsCacheFinalizeHard(const char*) { return true; }
EDGEWISE_API void TfLiteXNNPackDelegateWeightsCacheDelete(const char* cache) { delete cache; }

// Interpreters

EDGEWISE_API Interpreter* TfLiteInterpreterCreate(const Model* model, const Options* given) {
  const Options options = given != nullptr ? *given : Options();
  return options.reporter.made_by([&] {
    if (model == nullptr) throw Error(ErrorKind::InvalidArgument, "the model is null");
    int threads = options.threads;
    for (const abi::Delegate* delegate : options.delegates) threads = std::max(threads, require_xnnpack(delegate));
    std::vector<int> indices(model->inputs().size() + model->outputs().size());
    std::iota(indices.begin(), indices.end(), 0);
    return new Interpreter{model->signatures(), {Session(*model, {.threads = threads}), options.reporter}, indices};
  });
}
EDGEWISE_API void TfLiteInterpreterDelete(Interpreter* interpreter) { delete interpreter; }
EDGEWISE_API Status TfLiteInterpreterModifyGraphWithDelegate(Interpreter* interpreter, const abi::Delegate* delegate) {
  const Status status = interpreter->main.reporter().status_of([&] { require_xnnpack(delegate); });
  return status == Status::Ok ? status : Status::DelegateError;
}

EDGEWISE_API int32_t TfLiteInterpreterGetInputTensorCount(Interpreter* interpreter) {
  return static_cast<int32_t>(interpreter->main.session().inputs().size());
}
EDGEWISE_API int32_t TfLiteInterpreterGetOutputTensorCount(Interpreter* interpreter) {
  return static_cast<int32_t>(interpreter->main.session().outputs().size());
}
EDGEWISE_API abi::Tensor* TfLiteInterpreterGetInputTensor(Interpreter* interpreter, int32_t index) {
  return interpreter->main.input(index);
}
EDGEWISE_API abi::Tensor* TfLiteInterpreterGetOutputTensor(Interpreter* interpreter, int32_t index) {
  return interpreter->main.output(index);
}
EDGEWISE_API int32_t TfLiteInterpreterGetInputTensorIndex(Interpreter*, int32_t index) { return index; }
EDGEWISE_API int32_t TfLiteInterpreterGetOutputTensorIndex(Interpreter* interpreter, int32_t index) {
  return TfLiteInterpreterGetInputTensorCount(interpreter) + index;
}
EDGEWISE_API const int* TfLiteInterpreterInputTensorIndices(Interpreter* interpreter) {
  return interpreter->indices.data();
}
EDGEWISE_API const int* TfLiteInterpreterOutputTensorIndices(Interpreter* interpreter) {
  return interpreter->indices.data() + TfLiteInterpreterGetInputTensorCount(interpreter);
}
EDGEWISE_API abi::Tensor* TfLiteInterpreterGetTensor(Interpreter* interpreter, int index) {
  const int32_t inputs = TfLiteInterpreterGetInputTensorCount(interpreter);
  return index < inputs ? interpreter->main.input(index) : interpreter->main.output(index - inputs);
}

EDGEWISE_API Status TfLiteInterpreterResizeInputTensor(Interpreter* interpreter, int32_t index, const int* dimensions,
                                                       int32_t rank) {
  return interpreter->main.resize_input(index, dimensions, rank);
}
EDGEWISE_API Status TfLiteInterpreterAllocateTensors(Interpreter* interpreter) { return interpreter->main.allocate(); }
EDGEWISE_API Status TfLiteInterpreterInvoke(Interpreter* interpreter) { return interpreter->main.invoke(); }
EDGEWISE_API Status TfLiteInterpreterCancel(Interpreter* interpreter) { return cancel(interpreter->main); }
EDGEWISE_API Status TfLiteInterpreterResetVariableTensors(Interpreter* interpreter) {
  return interpreter->main.reporter().status_of([&] { interpreter->main.session().reset_state(); });
}

// Signatures

EDGEWISE_API int32_t TfLiteInterpreterGetSignatureCount(const Interpreter* interpreter) {
  return static_cast<int32_t>(interpreter->signatures.size());
}
EDGEWISE_API const char* TfLiteInterpreterGetSignatureKey(const Interpreter* interpreter, int32_t index) {
  const bool exists = index >= 0 && index < TfLiteInterpreterGetSignatureCount(interpreter);
  return exists ? interpreter->signatures[index].name.c_str() : nullptr;
}
EDGEWISE_API SignatureRunner* TfLiteInterpreterGetSignatureRunner(Interpreter* interpreter, const char* key) {
  const Reporter& reporter = interpreter->main.reporter();
  return reporter.made_by([&] {
    const char* name = key != nullptr ? key : TfLiteInterpreterGetSignatureKey(interpreter, 0);
    Session session = interpreter->main.session().for_signature(name != nullptr ? name : "");
    const std::vector<std::string> inputs = sorted_names(session.inputs());
    const std::vector<std::string> outputs = sorted_names(session.outputs());
    return new SignatureRunner{{std::move(session), reporter}, inputs, outputs};
  });
}
EDGEWISE_API void TfLiteSignatureRunnerDelete(SignatureRunner* runner) { delete runner; }

EDGEWISE_API size_t TfLiteSignatureRunnerGetInputCount(const SignatureRunner* runner) {
  return runner->input_names.size();
}
EDGEWISE_API size_t TfLiteSignatureRunnerGetOutputCount(const SignatureRunner* runner) {
  return runner->output_names.size();
}
EDGEWISE_API const char* TfLiteSignatureRunnerGetInputName(const SignatureRunner* runner, int32_t index) {
  return name_at(runner->input_names, index);
}
EDGEWISE_API const char* TfLiteSignatureRunnerGetOutputName(const SignatureRunner* runner, int32_t index) {
  return name_at(runner->output_names, index);
}
EDGEWISE_API abi::Tensor* TfLiteSignatureRunnerGetInputTensor(SignatureRunner* runner, const char* name) {
  return runner->graph.input(port_named(runner->graph.session().inputs(), name));
}
EDGEWISE_API abi::Tensor* TfLiteSignatureRunnerGetOutputTensor(SignatureRunner* runner, const char* name) {
  return runner->graph.output(port_named(runner->graph.session().outputs(), name));
}
EDGEWISE_API Status TfLiteSignatureRunnerResizeInputTensor(SignatureRunner* runner, const char* name,
                                                           const int* dimensions, int32_t rank) {
  return runner->graph.resize_input(port_named(runner->graph.session().inputs(), name), dimensions, rank);
}
EDGEWISE_API Status TfLiteSignatureRunnerAllocateTensors(SignatureRunner* runner) { return runner->graph.allocate(); }
EDGEWISE_API Status TfLiteSignatureRunnerInvoke(SignatureRunner* runner) { return runner->graph.invoke(); }
EDGEWISE_API Status TfLiteSignatureRunnerCancel(SignatureRunner* runner) { return cancel(runner->graph); }

// Tensors

EDGEWISE_API abi::Type TfLiteTensorType(const abi::Tensor* tensor) { return tensor->type; }
EDGEWISE_API int32_t TfLiteTensorNumDims(const abi::Tensor* tensor) { return tensor->dims->size; }
EDGEWISE_API int32_t TfLiteTensorDim(const abi::Tensor* tensor, int32_t axis) {
  return axis >= 0 && axis < tensor->dims->size ? tensor->dims->values()[axis] : -1;
}
EDGEWISE_API size_t TfLiteTensorByteSize(const abi::Tensor* tensor) { return tensor->bytes; }
EDGEWISE_API void* TfLiteTensorData(const abi::Tensor* tensor) { return tensor->data; }
EDGEWISE_API const char* TfLiteTensorName(const abi::Tensor* tensor) { return tensor->name; }
EDGEWISE_API QuantizationParameters TfLiteTensorQuantizationParams(const abi::Tensor* tensor) {
  return {tensor->scale, tensor->zero_point};
}
EDGEWISE_API Status TfLiteTensorCopyFromBuffer(abi::Tensor* tensor, const void* data, size_t size) {
  return copy_exactly(tensor->data, data, size, tensor->bytes);
}
EDGEWISE_API Status TfLiteTensorCopyToBuffer(const abi::Tensor* tensor, void* data, size_t size) {
  return copy_exactly(data, tensor->data, size, tensor->bytes);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace edgewise::lite
