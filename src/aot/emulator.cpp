#include "aot/emulator.h"

#include <cmath>
#include <cstring>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "aot/c_text.h"
#include "aot/interpreted.h"
#include "aot/sources.h"
#include "base/disk_cache.h"
#include "base/os/file.h"
#include "base/os/subprocess.h"
#include "base/os/write_file.h"
#include "base/sha256.h"
#include "base/text.h"
#include "micro/self_test.h"

namespace edgewise::aot {
namespace {

constexpr double kTimeoutSeconds = 600;

constexpr std::string_view kBundleSubject = R"(#include "measured.h"
MEASURED_DEFINE_ARENA(arena);
static const int32_t kInputs[] = {{{inputs}0}}, kOutputs[] = {{{outputs}0}};
uint32_t ew_subject_start(void) {{ measured_reset(arena); return sizeof(arena); }}
void* ew_subject_input(int32_t index) {{ return (char*)arena + kInputs[index]; }}
const void* ew_subject_output(int32_t index) {{ return (char*)arena + kOutputs[index]; }}
void ew_subject_run(void) {{ measured_run(arena); }}
void ew_subject_run_layers(void) {{
  for (int layer = 0; layer < MEASURED_LAYER_COUNT; ++layer) {{
    ew_layer_begins();
    measured_run_layer(arena, layer);
    ew_layer_ends();
  }}
}}
)";

constexpr std::string_view kInterpreterSubject = R"(#include "micro/board/board.h"
#include "micro/interpreter/interpreter.h"
extern const uint8_t measured_model[];
static const ew_operator* const kOperators[] = {{{operators}0}};
static uint64_t arena[{arena} / 8];
static ew_interpreter interpreter;
uint32_t ew_subject_start(void) {{
  const ew_model model = {{measured_model, {size}, kOperators, sizeof(kOperators) / sizeof(*kOperators) - 1}};
  ew_error error;
  if (ew_interpreter_init(&interpreter, &model, arena, sizeof(arena), &error) != EW_OK) {{
    ew_board_print(error.message);
    ew_board_exit(1);
  }}
  return sizeof(arena) + sizeof(interpreter);
}}
void* ew_subject_input(int32_t index) {{ return ew_interpreter_input(&interpreter, index).data; }}
const void* ew_subject_output(int32_t index) {{ return ew_interpreter_output(&interpreter, index).data; }}
void ew_subject_run(void) {{ ew_interpreter_invoke(&interpreter); }}
static void begins(void* context, int32_t step, const char* name) {{ ew_layer_begins(); }}
static void ends(void* context, int32_t step, const char* name) {{ ew_layer_ends(); }}
void ew_subject_run_layers(void) {{
  static const ew_profiler kProfiler = {{begins, ends, 0}};
  interpreter.profiler = &kProfiler;
  ew_interpreter_invoke(&interpreter);
}}
)";

std::string run_tool(const std::vector<std::string>& command) {
  const ProcessResult result = run_process(command, {.timeout_seconds = kTimeoutSeconds});
  if (result.status == 0) return result.out + result.err;
  // A compiler's last line says only that it failed.
  for (const std::string& line : split(result.err, '\n')) {
    if (line.find("error: ") != std::string::npos || line.find("/ld: ") != std::string::npos)
      fail(ErrorKind::Runtime, "{} failed: {}", command[0], line.substr(line.rfind('/', line.find(": ")) + 1));
  }
  fail(ErrorKind::Runtime, "{} failed: {}", command[0], result.failure());
}

/// An image of micro/board/measure.c around a model.
class Firmware {
 public:
  Firmware(const Target& target, int tolerance)
      : target_(target),
        tolerance_(tolerance),
        compiler_(
            split(fmt::format("{} {} -O2 -ffunction-sections -fdata-sections", target.toolchain.compiler, target.flags),
                  ' ')) {
    const Toolchain& tools = target.toolchain;
    if (!find_program(compiler_[0]) || !find_program(std::string(tools.emulator))) {
      fail(ErrorKind::Runtime, "measuring needs {} and {} (Debian's {})", tools.compiler, tools.emulator,
           tools.packages);
    }
    Sha256 key;
    key.add(run_tool({compiler_[0], "--version"})).add(join(compiler_, " "));
    for (const auto& [path, text] : micro_sources()) {
      make_folder(folder_ / path.substr(0, path.rfind('/')));
      write_text_file(folder_ / path, text);
      key.add(path).add(text);
    }
    cache_key_ = key.hex();
    add_own_source("micro/board/board.c", "harness_");
    add_own_source("micro/board/measure.c", "harness_");
  }

  const TemporaryFolder& folder() const { return folder_; }

  void add_source(const std::string& path, const std::string& object, const std::vector<std::string>& flags = {}) {
    std::vector<std::string> command = compiler_;
    command.insert(command.end(), flags.begin(), flags.end());
    command.insert(command.end(),
                   {"-I", folder_.path(), "-c", folder_ / path, "-o", objects_.emplace_back(folder_ / object)});
    run_tool(command);
  }

  /// One of micro/'s, whose object is kept for the next time.
  void add_own_source(std::string_view path, const std::string& prefix = "") {
    const std::string object = prefix + c_identifier(path) + ".o";
    if (const std::optional<std::string> cached = read_cache("firmware", cache_key_ + object)) {
      return write_text_file(objects_.emplace_back(folder_ / object), *cached);
    }
    add_source(std::string(path), object);
    write_cache("firmware", cache_key_ + object, map_file(objects_.back()).text());
  }

  /// Assembly that defines a symbol as these bytes.
  std::string embed(std::string_view symbol, std::string_view section, std::string_view bytes) const {
    write_text_file(folder_ / symbol, bytes);
    return fmt::format(
        "__asm__(\".pushsection {1}, \\\"a\\\"\\n .balign 16\\n .global {0}\\n {0}: .incbin \\\"{0}\\\"\\n "
        ".popsection\");\n",
        symbol, section);
  }

  /// `code` defines the functions of measure.h.
  Measurement run(const std::string& code, const Subject& subject, const std::vector<Tensor>& inputs) {
    const std::vector<Tensor> expected = subject.run_on_host(inputs, 2);
    const std::span first_run(expected.data(), expected.size() / 2);
    std::string values;
    std::string sizes;
    for (const Tensor& input : inputs) values.append(input.data<char>(), input.byte_size());
    for (const std::span<const Tensor> tensors : {std::span<const Tensor>(inputs), first_run}) {
      for (const Tensor& tensor : tensors) sizes += fmt::format("{}, ", tensor.byte_size());
      sizes += "-1, ";
    }
    write_text_file(folder_ / "subject.c",
                    fmt::format("#include \"micro/board/measure.h\"\nconst int32_t ew_subject_sizes[] = {{{}}};\n{}{}",
                                sizes, embed("ew_subject_values", ".test_inputs", values), code));
    add_source("subject.c", "harness_subject.o", {"-Xassembler", "-I", "-Xassembler", folder_.path()});
    link();
    std::vector<std::string> command =
        split(fmt::format("{} -M {} {} -display none -monitor none -serial none -semihosting-config "
                          "enable=on,target=native -icount shift=7,align=off,sleep=off -kernel",
                          target_.toolchain.emulator, target_.board.machine, target_.toolchain.emulator_options),
              ' ');
    command.push_back(folder_ / "firmware.elf");
    return read_report(run_tool(command), expected);
  }

 private:
  void link() const {
    const Board& board = target_.board;
    std::vector<std::string> command = compiler_;
    command.push_back(fmt::format(
        "-Wl,--gc-sections,--defsym=ew_code_origin={},--defsym=ew_weights_origin={},--defsym=ew_ram_origin={},"
        "--defsym=ew_counter={}",
        board.code, board.weights, board.ram, board.counter));
    command.insert(command.end(), objects_.begin(), objects_.end());
    command.insert(command.end(),
                   {"-nostartfiles", "-T", folder_ / "micro/board/mps.ld", "-lm", "-o", folder_ / "firmware.elf"});
    run_tool(command);
  }

  Measurement read_report(const std::string& report, const std::vector<Tensor>& expected) const {
    std::map<std::string, std::vector<std::string>> rows;
    for (const std::string& line : split(report, '\n')) {
      const std::vector<std::string> words = split(line, ' ');
      if (words.size() != 2 || words[1].find_first_not_of("0123456789abcdef") != std::string::npos) continue;
      std::string& bytes = rows[words[0]].emplace_back();
      for (size_t i = 0; i < words[1].size(); i += 2)
        bytes += static_cast<char>(std::stoi(words[1].substr(i, 2), nullptr, 16));
    }
    const auto numbers = [&](const std::string& name, double unit) {
      std::vector<int64_t> values;
      for (std::string bytes : rows[name]) {
        bytes.resize(4);
        values.push_back(std::llround(ew_load_word(bytes.data()) / unit));
      }
      return values;
    };
    if (rows["run"].empty() || rows["output"].size() != expected.size())
      fail(ErrorKind::Runtime, "the firmware's report is incomplete");
    const double ticks = target_.board.ticks_per_instruction;
    Measurement result{.instructions = numbers("run", ticks).at(0),
                       .startup_instructions = numbers("startup", ticks).at(0),
                       .ram_bytes = numbers("ram", 1).at(0),
                       .stack_bytes = numbers("stack", 1).at(0),
                       .code_bytes = numbers("code", 1).at(0),
                       .layer_instructions = numbers("layer", ticks),
                       .matches_host = true};
    // The counter has 32 bits, and the layers' sum tells how often it wrapped.
    const double period = 0x1p32 / ticks;
    const int64_t sum = std::accumulate(result.layer_instructions.begin(), result.layer_instructions.end(), int64_t{0});
    result.instructions += std::llround(std::round(static_cast<double>(sum - result.instructions) / period) * period);
    for (size_t i = 0; i < expected.size(); ++i) {
      Tensor output(expected[i].type());
      const std::string& bytes = rows["output"][i];
      std::copy_n(bytes.data(), std::min(bytes.size(), output.byte_size()), output.data<char>());
      result.matches_host =
          result.matches_host && ew_values_agree(type_code(output.element()), output.data(), expected[i].data(),
                                                 static_cast<int32_t>(output.size()), tolerance_) != 0;
      if (i < expected.size() / 2) result.outputs.push_back(std::move(output));
    }
    return result;
  }

  const Target& target_;
  int tolerance_;  ///< Of integer outputs.
  std::vector<std::string> compiler_;
  TemporaryFolder folder_;
  std::string cache_key_;
  std::vector<std::string> objects_;
};

}  // namespace

Measurement measure_bundle(const Subject& subject, const CompiledModel& model, const std::vector<Tensor>& inputs) {
  Firmware firmware(*model.target, model.tolerance);
  write_bundle(bundle_files(subject, model, "measured"), firmware.folder().path());
  firmware.add_source("measured.c", "measured.o");
  firmware.add_source("measured_weights.c", "weights.o", {"-DMEASURED_WEIGHTS_SECTION=\".weights\""});
  const auto offsets = [](const std::vector<Port>& ports) {
    std::string text;
    for (const Port& port : ports) text += fmt::format("{}, ", port.offset);
    return text;
  };
  Measurement result = firmware.run(fmt::format(fmt::runtime(kBundleSubject), fmt::arg("inputs", offsets(model.inputs)),
                                                fmt::arg("outputs", offsets(model.outputs))),
                                    subject, inputs);
  result.weight_bytes = model.weight_bytes();
  return result;
}

Measurement measure_interpreter(const Subject& subject, const Target& target, const std::vector<Tensor>& inputs) {
  const Bytes& file = subject.model->file();
  const InterpreterNeeds needs = interpreter_needs(*subject.model);
  Firmware firmware(target, needs.computes_floats ? 1 : 0);
  for (const std::string& path : needs.sources) firmware.add_own_source(path);
  std::string operators;
  for (const std::string& name : needs.operators) operators += "&" + name + ", ";
  const std::string code = fmt::format(fmt::runtime(kInterpreterSubject), fmt::arg("operators", operators),
                                       fmt::arg("arena", needs.arena_bytes), fmt::arg("size", file.size()));
  Measurement result = firmware.run(firmware.embed("measured_model", ".weights", file.text()) + code, subject, inputs);
  result.weight_bytes = static_cast<int64_t>(file.size());
  return result;
}

}  // namespace edgewise::aot
