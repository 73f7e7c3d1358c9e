#include "aot/c_program.h"

#include "aot/c_functions.h"
#include "aot/c_text.h"
#include "base/text.h"

namespace edgewise::aot {
namespace {

/// A call or a list, wrapped between its items.
std::string wrapped(std::string text, const std::vector<std::string>& items, size_t margin, size_t indent) {
  constexpr size_t kWidth = 118;
  size_t column = margin + text.size();
  for (size_t i = 0; i < items.size(); ++i) {
    const std::string_view item = items[i];
    const bool breaks = i > 0 && column + 2 + std::min(item.find('\n'), item.size()) > kWidth;
    if (i > 0) text += breaks ? ",\n" + std::string(indent, ' ') : ", ";
    text += item;
    column = item.find('\n') != std::string_view::npos ? kWidth : (breaks ? indent : column + 2) + item.size();
  }
  return text;
}

/// Then it is known only when the layer runs, since the application chooses where the arena and the weights are.
bool holds_address(const Argument& argument) {
  const auto* record = std::get_if<Record>(&argument);
  if (record == nullptr) return std::holds_alternative<Address>(argument);
  return std::ranges::any_of(record->fields, holds_address, &Field::value);
}

/// The type of one of the kernels' own structs; blank for any other argument.
std::string_view struct_type(const Argument& argument) {
  if (std::holds_alternative<ew_factor>(argument)) return "ew_factor";
  if (std::holds_alternative<ew_format>(argument)) return "ew_format";
  if (std::holds_alternative<ew_walk>(argument)) return "ew_walk";
  return std::holds_alternative<ew_window>(argument) ? "ew_window" : "";
}

class CallWriter {
 public:
  CallWriter(const Schedule& schedule, const std::string& label) : schedule_(schedule), label_(label) {}

  void write(const KernelCall& call) {
    std::vector<std::string> arguments;
    for (const Argument& argument : call.arguments) {
      const std::string_view type = struct_type(argument);
      arguments.push_back(type.empty() ? text_of(argument) : define_constant(type, text_of(argument)));
    }
    const std::string statement = wrapped(fmt::format("{}(", call.kernel), arguments, 6, 10) + ");";
    if (call.repetitions == 1) {
      result.statements.push_back(statement);
    } else {
      result.statements.insert(
          result.statements.end(),
          {fmt::format("for (int32_t i = 0; i < {}; ++i) {{", call.repetitions), "  " + statement, "}"});
    }
  }

  CCalls result;

 private:
  std::string text_of(const Argument& argument) {
    return std::visit([this](const auto& value) { return this->text(value); }, argument);
  }

  static std::string text(std::nullptr_t) { return "NULL"; }
  static std::string text(bool value) { return value ? "1" : "0"; }
  static std::string text(int64_t value) { return std::to_string(value); }
  static std::string text(float value) { return c_float(value); }
  static std::string text(const Symbol& symbol) { return symbol.name; }
  static std::string text(const ew_factor& factor) {
    return fmt::format("{{{}, {}}}", factor.multiplier, factor.shift);
  }

  static std::string text(const Scalar& scalar) {
    return fmt::format("&(const {}){{{}}}", c_type(scalar.type),
                       c_value(scalar.type, std::as_bytes(std::span(scalar.bytes))));
  }

  static std::string text(const ew_format& format) {
    if (format.type == EW_FLOAT32) return "{.type = EW_FLOAT32}";
    return fmt::format("{{.type = {}, .zero_point = {}, .min = {}, .max = {}, .scale = {}}}",
                       type_constant(format.type), format.zero_point, format.min, format.max, c_float(format.scale));
  }

  static std::string text(const ew_walk& walk) {
    std::vector<std::string> axes;
    for (const ew_walk_axis& axis : std::span(walk.axes, std::max(walk.rank, 1))) {
      axes.push_back(fmt::format("{{{}, {}, {}}}", axis.length, axis.a, axis.b));
    }
    return fmt::format("{{.rank = {}, .axes = {{{}}}}}", walk.rank, join(axes, ", "));
  }

  static std::string text(const ew_axis& axis) {
    return fmt::format("{{.input = {}, .output = {}, .size = {}, .stride = {}, .dilation = {}, .padding = {}}}",
                       axis.input, axis.output, axis.size, axis.stride, axis.dilation, axis.padding);
  }

  static std::string text(const ew_window& window) {
    return fmt::format(
        "{{.batch = {}, .input_channels = {}, .output_channels = {},\n"
        "               .y = {},\n"
        "               .x = {}}}",
        window.batch, window.input_channels, window.output_channels, text(window.y), text(window.x));
  }

  std::string text(const Address& address) const {
    const bool in_arena = address.space == Address::Space::Arena;
    std::string start = in_arena ? fmt::format("AT({})", schedule_.buffers[address.index].name)
                                 : "weights->" + schedule_.constants[address.index].name;
    if (address.offset == 0 && address.step == 0) return start;
    std::string pointer = fmt::format("({}{}*){}", in_arena ? "" : "const ", c_type(address.element), start);
    if (address.offset != 0) pointer += fmt::format(" + {}", address.offset);
    if (address.step != 0) pointer += fmt::format(" + i * {}", address.step);
    return pointer;
  }

  std::string text(const UnaryFunction& function) {
    return define_function("float", "float x", c_expression(function));
  }

  std::string text(const BinaryFunction& function) {
    const std::string_view type = function.on_floats ? "float" : "int32_t";
    return define_function(type, fmt::format("{0} a, {0} b", type), c_expression(function));
  }

  std::string text(const Record& record) {
    std::vector<std::string> fields;
    for (const auto& [name, value] : record.fields) {
      fields.push_back((name.empty() ? "" : fmt::format(".{} = ", name)) + text_of(value));
    }
    if (record.type.empty()) return wrapped("{", fields, 14, 14) + "}";
    if (!holds_address(record)) return define_constant(record.type, wrapped("{\n    ", fields, 0, 4) + "}");
    const bool is_array = record.fields.front().name.empty();
    return wrapped(fmt::format(fmt::runtime(is_array ? "(const {}[]){{" : "&(const {}){{"), record.type), fields, 24,
                   14) +
           "}";
  }

  std::string define_constant(std::string_view type, const std::string& initializer) {
    const std::string name = fmt::format("k{}{}", label_, defined_ > 0 ? fmt::format("_{}", defined_) : "");
    ++defined_;
    result.definitions += fmt::format("static const {} {} = {};\n", type, name, initializer);
    return "&" + name;
  }

  std::string define_function(std::string_view type, std::string_view parameters, std::string_view expression) {
    std::string name = fmt::format("ew_{}_function{}", lower_case(label_), defined_++);
    result.definitions += fmt::format("EW_KERNEL {} {}({}) {{ return {}; }}\n", type, name, parameters, expression);
    return name;
  }

  const Schedule& schedule_;
  const std::string& label_;
  int defined_ = 0;
};

}  // namespace

CCalls c_calls(const Schedule& schedule, std::span<const KernelCall> calls, const std::string& label) {
  CallWriter writer(schedule, label);
  for (const KernelCall& call : calls) writer.write(call);
  return std::move(writer.result);
}

std::vector<std::string> kernel_headers(const Schedule& schedule) {
  std::vector<std::string> headers = {"micro/kernels/common.h"};
  const auto add = [&](const KernelCall& call) {
    const std::string path = fmt::format("micro/kernels/{}", call.header);
    if (!call.header.empty() && std::ranges::count(headers, path) == 0) headers.push_back(path);
  };
  for (const ScheduledLayer& layer : schedule.layers) std::ranges::for_each(layer.calls, add);
  std::ranges::for_each(schedule.reset, add);
  return headers;
}

}  // namespace edgewise::aot
