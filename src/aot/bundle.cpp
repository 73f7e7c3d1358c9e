#include "aot/bundle.h"

#include <fmt/format.h>

#include "aot/c_program.h"
#include "aot/c_text.h"
#include "aot/glow.h"
#include "aot/sources.h"
#include "base/os/path.h"
#include "base/os/write_file.h"
#include "base/text.h"
#include "edgewise/edgewise.h"

namespace edgewise::aot {
namespace {

constexpr std::string_view kProgramText = R"(#include "{name}.h"

#ifdef {NAME}_CODE_SECTION
#define EW_CODE __attribute__((section({NAME}_CODE_SECTION)))
#endif
{includes}

// Where each buffer lies in the arena. Those that are not in use at the same time share memory.
enum {{
{buffers}}};
#define AT(offset) ((void*)(arena + (offset)))
{definitions}
// False if a value is out of range.
EW_INLINE int ew_try_layer(const struct {name}_weights* weights, uint8_t* arena, int layer) {{
  (void)weights, (void)arena;
  switch (layer) {{
{cases}    default:
      break;
  }}
  return 1;
}}

EW_KERNEL void ew_run_layer(const struct {name}_weights* weights, uint8_t* arena, int layer) {{
{run_layer}  EW_BARRIER();
}}

int {name}_failed_layer(const void* arena) {{ return {failed_layer}; }}

void {name}_reset(void* memory) {{
  const struct {name}_weights* weights = &{name}_weights;
  uint8_t* arena = (uint8_t*)memory;
  (void)weights, (void)arena;
{reset}}}

void {name}_run_layer(void* arena, int layer) {{ ew_run_layer(&{name}_weights, (uint8_t*)arena, layer); }}

void {name}_run(void* arena) {{
  for (int layer = 0; layer < {NAME}_LAYER_COUNT; ++layer) {name}_run_layer(arena, layer);
}}

int {name}(uint8_t* constantWeight, uint8_t* mutableWeight, uint8_t* activations) {{
{copy_in}  for (int layer = 0; layer < {NAME}_LAYER_COUNT; ++layer) {{
    ew_run_layer((const void*)constantWeight, activations, layer);
  }}
{copy_out}  return {name}_failed_layer(activations) < 0 ? GLOW_SUCCESS : 1;
}}
)";

constexpr std::string_view kSureLayerText = "  ew_try_layer(weights, arena, layer);\n";
constexpr std::string_view kCheckedLayerText = R"(  int32_t* failure = (int32_t*)AT(kFailure);
  if (layer == 0) *failure = 0;
  if (*failure == 0 && !ew_try_layer(weights, arena, layer)) *failure = layer + 1;
)";

constexpr std::string_view kWeightsHeaderText = R"(#ifndef {NAME}_WEIGHTS_H_
#define {NAME}_WEIGHTS_H_

#include <stdint.h>

struct {name}_weights {{
{members}}};

extern const struct {name}_weights {name}_weights;

#endif  // {NAME}_WEIGHTS_H_
)";

constexpr std::string_view kWeightsText = R"(#include "{name}_weights.h"
{math}
#ifdef {NAME}_WEIGHTS_SECTION
__attribute__((section({NAME}_WEIGHTS_SECTION)))
#endif
const struct {name}_weights {name}_weights = {{
{values}}};
)";

constexpr std::string_view kSelfTestText = R"({includes}
{expected}
static const ew_test_port kPorts[] = {{
{ports}}};

static const char* const kLayers[] = {{
{layers}    NULL}};

int {name}_self_test(void* arena, uint32_t (*timer)(void), void (*print)(const char* text)) {{
  static const ew_test kTest = {{
      "{name}", kPorts, {NAME}_INPUT_COUNT, {NAME}_OUTPUT_COUNT, {tolerance},
      kLayers, {NAME}_LAYER_COUNT, {name}_reset, {name}_run_layer}};
  return ew_run_test(&kTest, arena, timer, print);
}}
)";

constexpr std::string_view kCmakeText =
    R"(# include() this file, and link {name}_bundle to your firmware. It builds with your project's flags for the CPU.
add_library({name}_bundle STATIC
  "${{CMAKE_CURRENT_LIST_DIR}}/{name}.c"
  "${{CMAKE_CURRENT_LIST_DIR}}/{name}_self_test.c"
  "${{CMAKE_CURRENT_LIST_DIR}}/{name}_weights.c")
target_include_directories({name}_bundle PUBLIC "${{CMAKE_CURRENT_LIST_DIR}}")
target_compile_features({name}_bundle PRIVATE c_std_99)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options({name}_bundle PRIVATE -O2 -fno-fast-math -ffunction-sections -fdata-sections)
{math}endif()
)";

constexpr std::string_view kCmakeListsText =
    R"(# For add_subdirectory(): each bundle in this folder becomes a library, NAME_bundle.
cmake_minimum_required(VERSION 3.13)
project(edgewise_bundles LANGUAGES C)

file(GLOB bundles CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*_bundle.cmake")
foreach(bundle IN LISTS bundles)
  include("${bundle}")
endforeach()
)";

/// For code that calls one of the C library's float functions, whose names all end in f, or has a value that is not
/// finite.
std::string math_include(const std::string& code) {
  const auto has = [&](std::string_view text) { return code.find(text) != std::string::npos; };
  return has("f(") || has("INFINITY") || has("NAN") ? "#include <math.h>\n" : "";
}

std::span<const std::byte> bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

class BundleWriter {
 public:
  BundleWriter(const Subject& subject, const CompiledModel& model, const std::string& name)
      : subject_(subject), model_(model), name_(name) {}

  Files files() const {
    const std::string& path = subject_.model->name();
    const std::string banner = fmt::format("// Made by Edgewise {} from {}, for {}.\n", version(),
                                           c_safe(file_name_of(path)), model_.target->name);
    std::string image;
    for (const ConstantArray* array : model_.weights()) image += array->bytes;
    image.resize(model_.weight_bytes());
    const std::string code = program();
    const std::string kernel_code = kernels();
    const bool links_libm = (code + kernel_code).find("<math.h>") != std::string::npos;
    const std::string libm = fmt::format("  target_link_libraries({}_bundle PUBLIC m)\n", name_);
    return {{name_ + ".h", banner + bundle_header(model_, name_)},
            {name_ + ".c", banner + code},
            {name_ + "_kernels.h", banner + kernel_code},
            {name_ + "_weights.h", banner + weights_header()},
            {name_ + "_weights.c", banner + weights()},
            {name_ + "_self_test.c", banner + self_test()},
            {name_ + "_test_driver.h",
             banner + "#define EW_NO_HELIUM 1\n" + amalgamate({"micro/self_test.h"}, *model_.target)},
            {name_ + "_bundle.cmake", fill(kCmakeText, fmt::arg("math", links_libm ? libm : ""))},
            {name_ + ".weights.bin", image},
            {name_ + ".weights.txt", c_values(DataType::UInt8, bytes_of(image), 1)}};
  }

 private:
  template <typename... Arguments>
  std::string fill(std::string_view text, const Arguments&... arguments) const {
    return fmt::format(fmt::runtime(text), fmt::arg("name", name_), fmt::arg("NAME", upper_case(name_)), arguments...);
  }

  std::string own_includes(std::string_view first, std::string_view second) const {
    return fmt::format("#include \"{0}{1}\"\n#include \"{0}{2}\"", name_, first, second);
  }

  /// Scratch was planned for one instruction set. Plain C fits in that of either, which lets a bundle run on a PC.
  std::string kernels() const {
    const Isa isa = model_.target->isa;
    std::string text = "// The kernels that this model uses.\n";
    if (isa != Isa::Helium) text += "#define EW_NO_HELIUM 1\n";
    if (isa != Isa::Dsp) text += "#define EW_NO_DSP 1\n";
    if (!model_.target->widens) text += "#define EW_NO_WIDENING 1\n";
    text += "\n" + amalgamate(kernel_headers(model_), *model_.target);
    if (isa == Isa::Plain) return text;
    return text + fmt::format(
                      "#if defined(EW_PLAIN) && defined(__GNUC__) && defined(__ARM_ARCH_PROFILE) && "
                      "__ARM_ARCH_PROFILE == 'M' && !defined(EW_PLAIN_C)\n"
                      "#error \"This bundle is for {}: check -mcpu and -mfloat-abi, or define EW_PLAIN_C for slow "
                      "plain C.\"\n#endif\n",
                      model_.target->name);
  }

  std::string program() const {
    std::string buffers;
    for (const Buffer& buffer : model_.buffers) {
      buffers += fmt::format("  {} = {},  // {} bytes\n", buffer.name, buffer.offset, buffer.size);
    }
    std::string definitions;
    std::string cases;
    for (size_t i = 0; i < model_.layers.size(); ++i) {
      const ScheduledLayer& layer = model_.layers[i];
      const CCalls code = c_calls(model_, layer.statements, fmt::format("Layer{}", i));
      if (!code.definitions.empty())
        definitions += fmt::format("\n// {}\n{}", layer_title(model_, i), code.definitions);
      cases += fmt::format("    case {}: {{  // {}\n      {}\n      break;\n    }}\n", i, layer.op,
                           join(code.statements, "\n      "));
    }
    std::string reset;
    for (const std::string& statement : c_calls(model_, model_.reset, "Reset").statements)
      reset += "  " + statement + "\n";
    const GlowCopies copies = glow_copies(model_, name_);
    return fill(
        kProgramText,
        fmt::arg("includes", math_include(definitions + cases + reset) + own_includes("_kernels.h", "_weights.h")),
        fmt::arg("buffers", buffers), fmt::arg("definitions", definitions), fmt::arg("cases", cases),
        fmt::arg("run_layer", model_.failure ? kCheckedLayerText : kSureLayerText),
        fmt::arg("failed_layer",
                 model_.failure ? "(int)ew_load_word((const char*)arena + kFailure) - 1" : "(void)arena, -1"),
        fmt::arg("reset", reset), fmt::arg("copy_in", copies.in), fmt::arg("copy_out", copies.out));
  }

  std::string weights_header() const {
    std::string members = model_.constants.empty() ? "  int32_t none;\n" : "";
    for (const ConstantArray* array : model_.weights()) {
      members +=
          fmt::format("  {} {}[{}];\n", c_type(array->type), array->name, array->bytes.size() / size_of(array->type));
    }
    return fill(kWeightsHeaderText, fmt::arg("members", members));
  }

  std::string weights() const {
    std::string values = model_.constants.empty() ? "  0\n" : "";
    for (const ConstantArray* array : model_.weights()) {
      values += fmt::format("  .{} = {{\n{}  }},\n", array->name, c_values(array->type, bytes_of(array->bytes), 4));
    }
    return fill(kWeightsText, fmt::arg("math", math_include(values)), fmt::arg("values", values));
  }

  std::string self_test() const {
    const std::vector<Tensor> answers = subject_.run_on_host(subject_.test_inputs(model_.inputs), 1);
    std::string ports;
    const auto add_port = [&](const Port& port, const std::string& expected) {
      ports += fmt::format("    {{{}, {}, {}, {}}},\n", type_constant(port.type.element), port.offset, port.type.size(),
                           expected);
    };
    for (const Port& port : model_.inputs) add_port(port, "NULL");
    std::string expected;
    for (size_t i = 0; i < answers.size(); ++i) {
      const Tensor& answer = answers[i];
      const DataType element = model_.outputs[i].type.element;
      expected += fmt::format("\nstatic const {} kExpected{}[] = {{\n{}}};\n", c_type(element), i,
                              answer.size() > 0 ? c_values(element, answer.values<std::byte>(), 4) : "0");
      add_port(model_.outputs[i], fmt::format("kExpected{}", i));
    }
    std::string layers;
    for (size_t i = 0; i < model_.layers.size(); ++i) layers += fmt::format("    \"{}\",\n", layer_title(model_, i));
    return fill(kSelfTestText, fmt::arg("includes", math_include(expected) + own_includes(".h", "_test_driver.h")),
                fmt::arg("expected", expected), fmt::arg("ports", ports), fmt::arg("layers", layers),
                fmt::arg("tolerance", model_.tolerance));
  }

  const Subject& subject_;
  const CompiledModel& model_;
  const std::string& name_;
};

}  // namespace

std::string layer_title(const CompiledModel& model, size_t index) {
  const ScheduledLayer& layer = model.layers[index];
  return fmt::format("{} {}{}", index, layer.op, layer.names.empty() ? "" : ": " + c_safe(layer.names.front()));
}

Files bundle_files(const Subject& subject, const CompiledModel& model, const std::string& name) {
  return BundleWriter(subject, model, name).files();
}

std::string marked(std::string_view path, std::string_view text) {
  const std::string mark = fmt::format("Made by Edgewise {}.", version());
  if (path.ends_with(".pdsc"))
    return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?><!-- {} -->\n{}", mark, text);
  const bool is_code = path.ends_with(".c") || path.ends_with(".h") || path.ends_with(".cpp") || path.ends_with(".ino");
  return fmt::format("{} {}\n{}", is_code ? "//" : "#", mark, text);
}

void write_bundle(const Files& files, const std::string& folder) {
  std::vector<FileToWrite> set;
  for (const auto& [name, text] : files) {
    const std::string path = folder + "/" + name;
    make_folder(folder_of(path));
    set.push_back({path, text});
  }
  write_files(set);
  const std::string lists = folder + "/CMakeLists.txt";
  const bool has_cmake_file =
      std::ranges::any_of(files, [](const auto& file) { return file.first.ends_with("_bundle.cmake"); });
  if (has_cmake_file && !path_exists(lists)) write_text_file(lists, kCmakeListsText);
}

}  // namespace edgewise::aot
