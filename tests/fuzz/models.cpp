#include <cstdlib>
#include <cstring>
#include <iterator>
#include <vector>

#include "media/metadata.h"
#include "micro/interpreter/host.h"
#include "runtime/runner.h"
#include "tests/fuzz/targets.h"

namespace edgewise::fuzz {
namespace {

/// Values from the file itself, so that the fuzzer steers them too.
void fill_from(std::string_view file, std::span<uint8_t> values, uint8_t mask = 0xFF) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<uint8_t>(file[i % file.size()]) & mask;
}

}  // namespace

void run_model(std::string_view file) {
  const auto model = LoadedModel::from_bytes(Bytes::copy_of(file.data(), file.size()));
  read_metadata(model->source(), 0, model->file());
  for (const char* backend : {"CpuAcc", "CpuRef"}) {
    Runner runner(model, {.backends = {backend}, .timeout_seconds = 0.2});
    runner.run();  // On zeros, which are valid indices.
    for (size_t i = 0; i < runner.inputs().size(); ++i) {
      Tensor& input = runner.input(i);
      fill_from(file, input.values<uint8_t>(), input.element() == DataType::Bool ? 1 : 0xFF);
    }
    runner.run();
  }
}

void run_micro_model(std::string_view file) {
#define EDGEWISE_ADDRESS(name) &(name),
  static const ew_operator* const kOperators[] = {EW_OPERATORS(EDGEWISE_ADDRESS)};
  constexpr uint32_t kLargestArena = 64 << 10;
  const ew_model model = {file.data(), file.size(), kOperators, std::size(kOperators)};
  ew_interpreter interpreter;
  ew_error error;
  std::vector<uint64_t> workspace(kLargestArena / 8);
  if (ew_measure_model(&model, workspace.data(), kLargestArena, &error) != EW_OK) return;
  if (error.arena_bytes == 0 || error.arena_bytes > kLargestArena) return;

  std::vector<uint8_t> arena(error.arena_bytes);  // Exactly, so that any access beyond it is caught.
  if (ew_interpreter_init(&interpreter, &model, arena.data(), arena.size(), &error) != EW_OK) std::abort();
  for (int32_t i = 0; i < interpreter.input_count; ++i) {
    const ew_tensor input = ew_interpreter_input(&interpreter, i);
    fill_from(file, {static_cast<uint8_t*>(input.data), input.bytes});
  }
  ew_interpreter_invoke(&interpreter);
}

}  // namespace edgewise::fuzz
