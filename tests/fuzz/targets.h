// What the fuzzer feeds. Each takes a file's content, and may throw Error.
#pragma once

#include <string_view>

namespace edgewise::fuzz {

/// Loads a .tflite or .onnx file, and runs it on CpuAcc and on CpuRef.
void run_model(std::string_view file);
/// The same in the micro interpreter.
void run_micro_model(std::string_view file);

void read_tensor_proto(std::string_view file);
void read_npy(std::string_view file);
void read_wav(std::string_view file);
void read_labels(std::string_view file);
void read_cache_entry(std::string_view file);

}  // namespace edgewise::fuzz
