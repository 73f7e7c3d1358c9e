// The header of a bundle.
#include <fmt/format.h>

#include "aot/bundle.h"
#include "aot/c_text.h"
#include "aot/glow.h"

namespace edgewise::aot {
namespace {

constexpr std::string_view kHeaderText = R"(#ifndef {NAME}_H_
#define {NAME}_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

// The arena is all the RAM that the model needs, besides its stack. It holds the inputs, the outputs and any state.
//
//     {NAME}_DEFINE_ARENA(arena);
//     {name}_reset(arena);
//     // Fill {name}_input0(arena), then:
//     {name}_run(arena);
//     // Read {name}_output0(arena).
//
// A run uses up its inputs, and new inputs may overwrite the outputs.
#define {NAME}_ARENA_BYTES {arena}
#define {NAME}_ARENA_ALIGNMENT {alignment}
#define {NAME}_WEIGHT_BYTES {weights}
#define {NAME}_LAYER_COUNT {layers}
#define {NAME}_INPUT_COUNT {inputs}
#define {NAME}_OUTPUT_COUNT {outputs}

// A quantised value stands for SCALE * (value - ZERO_POINT).
{ports}
/// Gives any state its first values. Call it before the first run, and to start a new stream.
void {name}_reset(void* arena);
void {name}_run(void* arena);
/// A run is each layer in turn, from 0. Other work may come between them.
void {name}_run_layer(void* arena, int layer);
/// After a run: -1, or the layer that stopped it at an index out of range or a divisor of 0. It then has no outputs.
int {name}_failed_layer(const void* arena);

/// Runs a known input, and returns how many outputs are wrong. Prints each layer's time by `timer`, a rising counter,
/// or by the DWT's cycle counter if that is null. `print` may be null. Leaves the state reset.
int {name}_self_test(void* arena, uint32_t (*timer)(void), void (*print)(const char* text));

// To place the parts, as in ITCM or DTCM, define any of these for the compiler as a section's name in quotes:
// {NAME}_CODE_SECTION, {NAME}_WEIGHTS_SECTION, {NAME}_ARENA_SECTION.
#ifdef {NAME}_ARENA_SECTION
#define {NAME}_DEFINE_ARENA(name) \
  static uint64_t name[{NAME}_ARENA_BYTES / 8] __attribute__((section({NAME}_ARENA_SECTION)))
#else
#define {NAME}_DEFINE_ARENA(name) static uint64_t name[{NAME}_ARENA_BYTES / 8]
#endif

// The interface of a Glow bundle. The constant region takes {name}.weights.txt or {name}.weights.bin.
#ifndef _GLOW_BUNDLE_COMMON_DEFS
#define _GLOW_BUNDLE_COMMON_DEFS
#define GLOW_SUCCESS 0
#define GLOW_MEM_ALIGN(size) __attribute__((aligned(size)))
#define GLOW_GET_ADDR(mutableBaseAddr, placeholderOff) (((uint8_t*)(mutableBaseAddr)) + (placeholderOff))
#endif
#define {NAME}_CONSTANT_MEM_SIZE {NAME}_WEIGHT_BYTES
#define {NAME}_MUTABLE_MEM_SIZE {mutable}
#define {NAME}_ACTIVATIONS_MEM_SIZE {NAME}_ARENA_BYTES
#define {NAME}_MEM_ALIGN {NAME}_ARENA_ALIGNMENT
{offsets}
/// A model with state keeps it in `activations`, which then needs {name}_reset first.
int {name}(uint8_t* constantWeight, uint8_t* mutableWeight, uint8_t* activations);

#ifdef __cplusplus
}}
#endif

#endif  // {NAME}_H_
)";

std::string port_text(const std::string& name, const Port& port, std::string_view side, size_t index) {
  const std::string macro = upper_case(fmt::format("{}_{}{}", name, side, index));
  const TensorType& type = port.type;
  std::string text = fmt::format("\n// '{}': {}\n", c_safe(port.name), type);
  const auto define = [&](std::string_view what, const auto& value) {
    text += fmt::format("#define {}_{} {}\n", macro, what, value);
  };
  define("OFFSET", port.offset);
  define("BYTES", type.byte_size());
  define("ELEMENTS", type.size());
  define("RANK", type.rank());
  if (type.rank() > 0) define("SHAPE", fmt::format("{{{}}}", fmt::join(type.shape, ", ")));
  for (int axis = 0; axis < type.rank(); ++axis) define(fmt::format("DIM{}", axis), type.shape[axis]);
  if (is_quantized(type) && !type.quantization.per_axis()) {
    define("SCALE", c_float(type.quantization.scale()));
    define("ZERO_POINT", fmt::format("({})", type.quantization.zero_point()));
  }
  return text + fmt::format(
                    "static inline {0}{1}* {2}_{3}{4}({0}void* arena) {{\n"
                    "  return ({0}{1}*)({0}void*)(({0}char*)arena + {5}_OFFSET);\n}}\n",
                    side == "output" ? "const " : "", c_type(type.element), name, side, index, macro);
}

}  // namespace

std::string bundle_header(const CompiledModel& model, const std::string& name) {
  std::string ports;
  for (size_t i = 0; i < model.inputs.size(); ++i) ports += port_text(name, model.inputs[i], "input", i);
  for (size_t i = 0; i < model.outputs.size(); ++i) ports += port_text(name, model.outputs[i], "output", i);
  const auto text = [&](const std::string& offsets) {
    using fmt::arg;
    return fmt::format(fmt::runtime(kHeaderText), arg("name", name), arg("NAME", upper_case(name)),
                       arg("arena", model.arena_bytes), arg("alignment", kBufferAlignment),
                       arg("weights", model.weight_bytes()), arg("layers", model.layers.size()),
                       arg("inputs", model.inputs.size()), arg("outputs", model.outputs.size()), arg("ports", ports),
                       arg("mutable", glow_mutable_bytes(model)), arg("offsets", offsets));
  };
  return text(glow_macros(model, name, text("") + fmt::format(" {0}_weights {0}_WEIGHTS_H_", upper_case(name))));
}

}  // namespace edgewise::aot
