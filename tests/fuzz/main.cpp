// libFuzzer's entry points. `edgewise_fuzz --target=NAME` chooses the parser; scripts/fuzz runs each in turn.

#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>

#include "base/error.h"
#include "edgewise/limits.h"
#include "tests/fuzz/targets.h"

namespace edgewise::fuzz {
namespace {

using Target = void (*)(std::string_view);

Target chosen_target = nullptr;

Target target_in(std::span<char*> arguments) {
  const std::map<std::string_view, Target> targets = {{"--target=tflite", run_model},
                                                      {"--target=onnx", run_model},
                                                      {"--target=tensor_proto", read_tensor_proto},
                                                      {"--target=npy", read_npy},
                                                      {"--target=wav", read_wav},
                                                      {"--target=cache", read_cache_entry},
                                                      {"--target=labels", read_labels},
                                                      {"--target=micro", run_micro_model}};
  for (const char* argument : arguments) {
    if (targets.contains(argument)) return targets.at(argument);
  }
  for (const auto& [flag, target] : targets) fmt::print(stderr, "Give {}\n", flag);
  std::exit(2);
}

}  // namespace
}  // namespace edgewise::fuzz

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  edgewise::fuzz::chosen_target = edgewise::fuzz::target_in({*arguments, static_cast<size_t>(*count)});
  // Large tensors would only slow the search.
  edgewise::set_limit("tensor_bytes", 32 << 10);
  edgewise::set_limit("arena_bytes", 4 << 20);
  edgewise::set_limit("nodes", 500);
  return 0;
}

/// Refusing a file is fine. Any other exception is a fault.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    edgewise::fuzz::chosen_target({reinterpret_cast<const char*>(data), size});
  } catch (const edgewise::Error&) {
  }
  return 0;
}
