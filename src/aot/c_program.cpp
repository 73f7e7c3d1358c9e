#include "aot/c_program.h"

#include <algorithm>

#include "aot/c_text.h"
#include "aot/kernel_arguments.h"
#include "base/text.h"
#include "micro/kernels/functions.h"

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

static_assert(EW_GREATER_EQUAL == static_cast<int>(BinaryKind::GreaterEqual));
static_assert(EW_IS_NAN == static_cast<int>(UnaryKind::IsNan));

/// Whether it is one of these, or a record with one inside.
template <typename... Kinds>
bool holds(const Argument& argument) {
  const auto* record = std::get_if<Record>(&argument);
  if (record == nullptr) return (std::holds_alternative<Kinds>(argument) || ...);
  return std::ranges::any_of(record->fields, holds<Kinds...>, &Field::value);
}

/// The type of one of the kernels' own structs; blank for any other argument.
std::string_view struct_type(const Argument& argument) {
  if (std::holds_alternative<ew_factor>(argument)) return "ew_factor";
  if (std::holds_alternative<ew_format>(argument)) return "ew_format";
  return std::holds_alternative<ew_walk>(argument) ? "ew_walk" : "";
}

class CallWriter {
 public:
  CallWriter(const Schedule& schedule, const std::string& label) : schedule_(schedule), label_(label) {}

  void write(const Statement& statement) {
    using enum Statement::Kind;
    std::vector<std::string> arguments;
    for (const Argument& argument : statement.arguments) {
      const std::string_view type = struct_type(argument);
      arguments.push_back(type.empty() ? text_of(argument) : "&" + define_constant(type, text_of(argument)));
    }
    const std::string call = wrapped(fmt::format("{}(", statement.kernel), arguments, 6 + 2 * depth_, 10 + 2 * depth_);
    switch (statement.kind) {
      case Call:
        return line(call + ");");
      case CheckedCall:
        return line(fmt::format("if (!{})) return 0;", call));
      case If:
        return open(fmt::format("if (*(const uint8_t*){})", arguments[0]));
      case Else:
        --depth_;
        return open("} else");
      case Loop:
        return open("for (;;)");
      case LeaveUnless:
        return line(fmt::format("if (!*(const uint8_t*){}) break;", arguments[0]));
      case Chain:
        return open_chain(arguments[0], std::get<Record>(statement.arguments[0]));
      case Stage:
        stage_rows_ = std::get<int64_t>(statement.arguments[1]);
        return open(fmt::format("if (turn.stage == {})", arguments[0]));
      case End:
        stage_rows_ = 0;
        --depth_;
        return line("}");
    }
  }

  CCalls result;

 private:
  void line(const std::string& text) { result.statements.push_back(std::string(2 * depth_, ' ') + text); }

  void open(const std::string& text) {
    line(text + " {");
    ++depth_;
  }

  void open_chain(const std::string& stages, const Record& chain) {
    line(fmt::format("ew_held held[{}];", chain.fields.size()));
    line("ew_turn turn;");
    line(fmt::format("ew_start_chain({}, {}, held);", stages, chain.fields.size()));
    open(fmt::format("while (ew_next_turn({}, {}, held, arena, &turn))", stages, chain.fields.size()));
  }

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

  std::string text(const TurnWindow& window) {
    if (stage_rows_ == 0) return text(window.whole);
    return fmt::format("ew_window_of_turn(&{}, &turn)", define_constant("ew_window", text(window.whole)));
  }

  std::string text(const TurnCount& count) const {
    return stage_rows_ == 0 ? text(count.whole) : fmt::format("turn.y.input * {}", count.whole / stage_rows_);
  }

  std::string text(IsFirstTurn) const { return stage_rows_ == 0 ? "1" : "turn.first == 0"; }

  std::string text(const Address& address) const {
    if (stage_rows_ > 0 && address.part != Address::Part::Whole) {
      return fmt::format("AT(turn.{})", std::array{"", "input", "other", "output"}[static_cast<size_t>(address.part)]);
    }
    const bool in_arena = address.space == Address::Space::Arena;
    std::string start = in_arena ? fmt::format("AT({})", schedule_.buffers[address.index].name)
                                 : "weights->" + schedule_.constants[address.index].name;
    if (address.offset == 0) return start;
    return fmt::format("({}{}*){} + {}", in_arena ? "" : "const ", c_type(address.element), start, address.offset);
  }

  std::string text(const UnaryFunction& function) {
    const Unary& op = function.op;
    return define_function("float x", fmt::format("ew_real_unary({}, {}, {}, x)", numbered(op.kind, op.name()).name,
                                                  c_float(op.alpha), c_float(op.beta)));
  }

  std::string text(const BinaryFunction& function) {
    const Symbol kind = numbered(function.kind, Binary{function.kind}.name());
    return define_function("float a, float b", fmt::format("ew_real_binary({}, a, b)", kind.name));
  }

  std::string text(const Record& record) {
    std::vector<std::string> fields;
    for (const auto& [name, value] : record.fields) {
      fields.push_back((name.empty() ? "" : fmt::format(".{} = ", name)) + text_of(value));
    }
    if (record.type.empty()) return wrapped("{", fields, 14, 14) + "}";
    const bool is_array = record.fields.front().name.empty();
    // The application chooses where the arena and the weights are, so addresses are known only when the layer runs.
    if (!holds<Address>(record) && (stage_rows_ == 0 || !holds<TurnWindow, TurnCount>(record))) {
      const std::string name = define_constant(record.type, wrapped("{\n    ", fields, 0, 4) + "}", is_array);
      return is_array ? name : "&" + name;
    }
    return wrapped(fmt::format(fmt::runtime(is_array ? "(const {}[]){{" : "&(const {}){{"), record.type), fields, 24,
                   14) +
           "}";
  }

  /// These two return the name.
  std::string define_constant(std::string_view type, const std::string& initializer, bool is_array = false) {
    std::string name = fmt::format("k{}{}", label_, defined_ > 0 ? fmt::format("_{}", defined_) : "");
    ++defined_;
    result.definitions += fmt::format("static const {} {}{} = {};\n", type, name, is_array ? "[]" : "", initializer);
    return name;
  }

  std::string define_function(std::string_view parameters, std::string_view expression) {
    std::string name = fmt::format("ew_{}_function{}", lower_case(label_), defined_++);
    result.definitions += fmt::format("EW_KERNEL float {}({}) {{ return {}; }}\n", name, parameters, expression);
    return name;
  }

  const Schedule& schedule_;
  const std::string& label_;
  int defined_ = 0;
  size_t depth_ = 0;
  int64_t stage_rows_ = 0;  ///< Of the input, inside a stage.
};

}  // namespace

CCalls c_calls(const Schedule& schedule, std::span<const Statement> statements, const std::string& label) {
  CallWriter writer(schedule, label);
  for (const Statement& statement : statements) writer.write(statement);
  return std::move(writer.result);
}

std::vector<std::string> kernel_headers(const Schedule& schedule) {
  std::vector<std::string> headers = {"micro/kernels/common.h"};
  const auto add = [&](const Statement& statement) {
    if (!statement.header.empty()) headers.push_back("micro/" + statement.header);
    if (std::ranges::any_of(statement.arguments, holds<UnaryFunction, BinaryFunction>))
      headers.emplace_back("micro/kernels/functions.h");
  };
  for (const ScheduledLayer& layer : schedule.layers) std::ranges::for_each(layer.statements, add);
  std::ranges::for_each(schedule.reset, add);
  return headers;
}

}  // namespace edgewise::aot
