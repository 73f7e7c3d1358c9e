#include "aot/glow.h"

#include <set>

#include <fmt/format.h>

#include "aot/c_text.h"
#include "base/checked.h"
#include "base/text.h"

namespace edgewise::aot {
namespace {

/// An input or an output, in the mutable region.
struct Placeholder {
  const Port* port;
  bool is_input;
  bool flips_sign;
  int64_t offset;

  int64_t end() const { return round_up(offset + static_cast<int64_t>(port->type.byte_size()), kBufferAlignment); }
};

std::vector<Placeholder> placeholders_of(const CompiledModel& model) {
  std::vector<Placeholder> all;
  for (const auto* ports : {&model.inputs, &model.outputs}) {
    for (const Port& port : *ports) {
      const bool flips = model.is_from_tflite && port.type.element == DataType::UInt8 && is_quantized(port.type);
      all.push_back({&port, ports == &model.inputs, flips, all.empty() ? 0 : all.back().end()});
    }
  }
  return all;
}

/// Glow puts an A before a name that would not be an identifier by itself, such as PyTorch's numbers.
std::string glow_name(const std::string& tensor) {
  const bool is_number = tensor.empty() || (tensor.front() >= '0' && tensor.front() <= '9');
  return (is_number ? "A" : "") + c_identifier(tensor);
}

}  // namespace

int64_t glow_mutable_bytes(const CompiledModel& model) {
  const std::vector<Placeholder> all = placeholders_of(model);
  return all.empty() ? 0 : all.back().end();
}

std::string glow_macros(const CompiledModel& model, const std::string& name, std::string other_text) {
  const std::string identifiers = c_identifier(other_text);
  for (size_t i = 0; i < identifiers.size(); ++i) other_text[i] = other_text[i] == identifiers[i] ? other_text[i] : ' ';
  const std::vector<std::string> words = split(other_text, ' ');
  std::set<std::string> taken(words.begin(), words.end());
  std::string text;
  for (size_t index = 0; const Placeholder& placeholder : placeholders_of(model)) {
    const TensorType& type = placeholder.port->type;
    std::string macro = upper_case(name) + "_" + glow_name(placeholder.port->name);
    while (!taken.insert(macro).second) macro += fmt::format("__{}", index);
    text += fmt::format("#define {} {}  // {} bytes of {}\n", macro, placeholder.offset, type.byte_size(),
                        placeholder.flips_sign ? "int8_t: the model's uint8 values, less 128" : c_type(type.element));
    ++index;
  }
  return text;
}

GlowCopies glow_copies(const CompiledModel& model, const std::string& name) {
  GlowCopies copies;
  for (const auto& [port, is_input, flips_sign, offset] : placeholders_of(model)) {
    const std::string macro = upper_case(name) + (is_input ? fmt::format("_INPUT{}", port - model.inputs.data())
                                                           : fmt::format("_OUTPUT{}", port - model.outputs.data()));
    std::string from = fmt::format("mutableWeight + {}", offset);
    std::string to = fmt::format("activations + {}_OFFSET", macro);
    if (!is_input) std::swap(from, to);
    (is_input ? copies.in : copies.out) +=
        flips_sign ? fmt::format("  for (int32_t i = 0; i < {}_BYTES; ++i) ({})[i] = (uint8_t)(({})[i] ^ 0x80);\n",
                                 macro, to, from)
                   : fmt::format("  memcpy({}, {}, {}_BYTES);\n", to, from, macro);
  }
  return copies;
}

}  // namespace edgewise::aot
