// A program for ONNX Runtime's own C++ header. test_onnxruntime_library.py runs it on both libraries, and compares what
// it prints. Its arguments are the models that the test builds.
#include <iostream>
#include <set>
#include <thread>

#include <onnxruntime_cxx_api.h>

namespace {

template <typename Values>
void print(const char* label, const Values& values) {
  std::cout << label << ':';
  for (const auto& value : values) std::cout << ' ' << value;
  std::cout << '\n';
}

template <typename Action>
void print_failure(const char* label, Action action) {
  try {
    action();
    std::cout << label << ": no error\n";
  } catch (const Ort::Exception& error) {
    std::cout << label << ": error " << error.GetOrtErrorCode() << '\n';
  }
}

void print_type(const Ort::TypeInfo& type) {
  std::cout << "form " << type.GetONNXType() << '\n';
  if (type.GetONNXType() == ONNX_TYPE_SEQUENCE) return print_type(type.GetSequenceTypeInfo().GetSequenceElementType());
  if (type.GetONNXType() == ONNX_TYPE_MAP) {
    std::cout << "keys " << type.GetMapTypeInfo().GetMapKeyType() << '\n';
    return print_type(type.GetMapTypeInfo().GetMapValueType());
  }
  const auto tensor = type.GetTensorTypeAndShapeInfo();
  std::cout << "element " << tensor.GetElementType() << '\n';
  print("shape", tensor.GetShape());
  print("names", tensor.GetSymbolicDimensions());
}

void print_value(const Ort::Value& value) {
  if (!value.IsTensor()) {
    for (size_t i = 0; i < value.GetCount(); ++i) {
      print_value(value.GetValue(static_cast<int>(i), Ort::AllocatorWithDefaultOptions()));
    }
    return;
  }
  const auto type = value.GetTensorTypeAndShapeInfo();
  const size_t count = type.GetElementCount();
  print("shape", type.GetShape());
  if (type.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) {
    return print("floats", std::vector(value.GetTensorData<float>(), value.GetTensorData<float>() + count));
  }
  std::string joined(value.GetStringTensorDataLength(), ' ');
  std::vector<size_t> offsets(count);
  value.GetStringTensorContent(joined.data(), joined.size(), offsets.data(), count);
  print(joined.c_str(), offsets);
  std::cout << value.GetStringTensorElement(count - 1) << '\n';
}

void describe(const Ort::Session& session) {
  print("inputs", session.GetInputNames());
  print("outputs", session.GetOutputNames());
  for (size_t i = 0; i < session.GetInputCount(); ++i) print_type(session.GetInputTypeInfo(i));
  for (size_t i = 0; i < session.GetOutputCount(); ++i) print_type(session.GetOutputTypeInfo(i));
}

void print_metadata(const Ort::ModelMetadata& metadata) {
  Ort::AllocatorWithDefaultOptions allocator;
  std::cout << metadata.GetProducerNameAllocated(allocator).get() << '|'
            << metadata.GetGraphNameAllocated(allocator).get() << '|' << metadata.GetDomainAllocated(allocator).get()
            << '|' << metadata.GetDescriptionAllocated(allocator).get() << '|'
            << metadata.GetGraphDescriptionAllocated(allocator).get() << '|' << metadata.GetVersion() << '\n';
  std::set<std::string> entries;
  for (const auto& key : metadata.GetCustomMetadataMapKeysAllocated(allocator)) {
    entries.insert(std::string(key.get()) + "=" +
                   metadata.LookupCustomMetadataMapAllocated(key.get(), allocator).get());
  }
  print("metadata", entries);
  std::cout << (metadata.LookupCustomMetadataMapAllocated("absent", allocator) == nullptr) << '\n';
}

Ort::Value tensor_of(const std::vector<float>& values, const std::vector<int64_t>& shape) {
  Ort::Value tensor = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size());
  std::copy(values.begin(), values.end(), tensor.GetTensorMutableData<float>());
  return tensor;
}

void bind_and_run(Ort::Session& session, const Ort::MemoryInfo& cpu) {
  Ort::Value x = tensor_of({1, 2}, {1, 2});
  const Ort::Value y = tensor_of({0, 0}, {1, 2});
  Ort::IoBinding binding(session);
  binding.BindInput("x", x);
  binding.BindInput("b", tensor_of({5, 5}, {2}));
  binding.BindOutput("y", y);
  binding.BindOutput("scaled", cpu);
  for (const float second : {2.0F, 7.0F}) {
    x.At<float>({0, 1}) = second;
    session.Run(Ort::RunOptions(), binding);
    binding.SynchronizeOutputs();
    print_value(y);
    for (const Ort::Value& value : binding.GetOutputValues()) print_value(value);
  }
  print("bound", binding.GetOutputNames());
}

void use_affine(Ort::Session& session) {
  print_metadata(session.GetModelMetadata());
  const Ort::MemoryInfo cpu = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::cout << cpu.GetAllocatorName() << cpu.GetDeviceType() << cpu.GetDeviceId() << cpu.GetMemoryType() << '\n';
  std::vector<float> rows{1, 2, 3, 4, 5, 6};
  const int64_t shape[] = {3, 2};
  Ort::Value inputs[] = {tensor_of({10, 20}, {2}), Ort::Value::CreateTensor(cpu, rows.data(), rows.size(), shape, 2)};
  const char* input_names[] = {"b", "x"};
  const char* output_names[] = {"scaled", "y", "absent"};
  Ort::RunOptions options;
  const auto run = [&](size_t outputs) { return session.Run(options, input_names, inputs, 2, output_names, outputs); };
  for (const Ort::Value& value : run(2)) print_value(value);

  std::vector<float> sums(4);
  {
    std::vector<std::jthread> threads;
    for (float& sum : sums) {
      threads.emplace_back([&] {
        for (int i = 0; i < 200; ++i) sum += run(2)[1].At<float>({2, 1});
      });
    }
  }
  print("threads", sums);
  bind_and_run(session, cpu);

  print_failure("unknown output", [&] { run(3); });
  print_failure("too little memory", [&] { Ort::Value::CreateTensor(cpu, rows.data(), 5, shape, 2); });
  options.SetTerminate();
  print_failure("terminated", [&] { run(2); });
  options.UnsetTerminate();
  print_failure("resumed", [&] { run(2); });
  inputs[0] = tensor_of({1, 2, 3}, {3});
  print_failure("wrong shape", [&] { run(2); });
}

void run_all_outputs(Ort::Session& session, const Ort::Value& input) {
  const std::vector<std::string> names = session.GetOutputNames();
  const char* input_name = "x";
  for (const std::string& name : names) {
    const char* output_name = name.c_str();
    print_value(session.Run({}, &input_name, &input, 1, &output_name, 1).front());
  }
}

}  // namespace

int main(int, char** paths) {
  const Ort::Env environment(ORT_LOGGING_LEVEL_FATAL, "test");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1)
      .SetGraphOptimizationLevel(ORT_ENABLE_ALL)
      .DisableMemPattern()
      .AddConfigEntry("a", "b");
  std::cout << options.Clone().GetConfigEntry("a") << options.HasConfigEntry("c") << '\n';
  print_failure("no file", [&] { Ort::Session(environment, "absent.onnx", options); });
  print_failure("no model", [&] { Ort::Session(environment, "\xff\xff\xff", 3, options); });

  Ort::Session affine(environment, paths[1], options);
  Ort::Session classifier(environment, paths[2], options);
  Ort::Session sequences(environment, paths[3], options);
  for (const Ort::Session* session : {&affine, &classifier, &sequences}) describe(*session);
  use_affine(affine);
  run_all_outputs(classifier, tensor_of({1, 2, 4, 3}, {2, 2}));
  std::vector<Ort::Value> items;
  items.push_back(tensor_of({1, 2}, {2}));
  items.push_back(tensor_of({3, 4, 5}, {3, 1}));
  run_all_outputs(sequences, Ort::Value::CreateSequence(items));

  try {
    options.EnableOrtCustomOps();
  } catch (const Ort::Exception& error) {
    std::cerr << error.GetOrtErrorCode() << ' ' << error.what() << '\n';
  }
}
