// Functions of each element of one tensor, and changes of type.
#include "aot/c_text.h"
#include "aot/schedulers.h"
#include "backends/tabulate.h"
#include "ops/convert.h"
#include "ops/quantized_unary.h"

namespace edgewise::aot {
namespace {

/// The longest run of nodes from this one on that are functions of `x` alone, and of whose results only the last is
/// used elsewhere.
std::vector<NodeId> tabulable_nodes(const ScheduleBuilder& builder, const Node& first, TensorId x) {
  constexpr NodeId kFurthest = 32;
  const Graph& graph = builder.graph();
  const auto start = static_cast<NodeId>(&first - graph.nodes.data());
  std::vector<TensorId> known = {x};
  std::vector<NodeId> nodes;
  size_t closed = 0;
  int64_t open_uses = 0;  // Of the results so far, by nodes that are not among these.
  for (NodeId id = start; id < std::min<int64_t>(start + kFurthest, std::ssize(graph.nodes)); ++id) {
    const Node& node = graph.nodes[id];
    const auto is_result = [&](TensorId input) { return input != x && std::ranges::count(known, input) > 0; };
    const int64_t uses = std::ranges::count_if(node.inputs, is_result);
    if (node.outputs.empty() || (id > start && (uses == 0 || builder.absorbed(node))) ||
        !is_tabulable(graph, node, known)) {
      if (id == start) break;
      continue;
    }
    nodes.push_back(id);
    known.push_back(node.output());
    open_uses -= uses;
    if (open_uses == 0) closed = nodes.size();
    open_uses += std::ssize(builder.readers(node.output()));
  }
  nodes.resize(closed);
  return nodes;
}

/// Calls a kernel that takes an ew_unary, these arguments, the input and the output.
void call_unary(ScheduleBuilder& builder, const Node& node, std::string_view kernel, std::vector<Argument> arguments,
                Clamp clamp = {}, std::string_view header = "unary.h") {
  const TensorType& input = builder.type(node.input(0));
  const TensorType& output = builder.type(node.output());
  arguments.insert(
      arguments.begin(),
      Record{"ew_unary",
             {{"count", TurnCount{input.size()}}, {"input", format_of(input)}, {"output", format_of(output, clamp)}}});
  // Between types, only bytes may be written over what is read.
  Address from = builder.read(node.input(0), is_8_bit(output.element) ? 0 : elementwise_lead(input, output));
  Address to = builder.write(node.output());
  builder.allow_rows(rows_of(output), from, to);
  arguments.insert(arguments.end(), {from, to});
  builder.call(header, kernel, arguments);
}

void call_requantize(ScheduleBuilder& builder, const Node& node, const Rescale& below, const Rescale& above,
                     Clamp clamp = {}) {
  call_unary(builder, node, "ew_requantize", {factor_of(below), factor_of(above)}, clamp);
}

/// For a kernel that takes these arguments, the input, the output and their count.
void call_on_stored(ScheduleBuilder& builder, const Node& node, std::string_view header, std::string_view kernel,
                    std::vector<Argument> arguments) {
  const TensorType& output = builder.type(node.output());
  require_supported(output.element != DataType::Complex64, "complex values");
  const Address from = builder.read(node.input(0), elementwise_lead(builder.type(node.input(0)), output));
  arguments.insert(arguments.end(), {from, builder.write(node.output()), output.size()});
  builder.call(header, kernel, arguments);
}

}  // namespace

Address samples_of(ScheduleBuilder& builder, std::string_view role, const SampledFunction& function) {
  return builder.constant(role, std::vector<int16_t>(function.samples().begin(), function.samples().end()));
}

int64_t elementwise_lead(const TensorType& input, const TensorType& output) {
  return input.size() == output.size() && input.element == output.element ? 0 : ScheduleBuilder::kApart;
}

bool schedule_table(ScheduleBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph();
  const TensorId x = node.input(graph.is_constant(node.input(0)) ? node.inputs.size() - 1 : 0);
  const std::vector<NodeId> nodes = tabulable_nodes(builder, node, x);
  if (nodes.empty()) return false;
  builder.require_form(x, false);
  for (const NodeId id : std::span(nodes).subspan(1)) builder.absorb(graph.nodes[id]);
  const Tensor table = tabulate(graph, nodes, x);
  Address input = builder.read(x, 0);
  Address output = builder.write(graph.nodes[nodes.back()].output());
  builder.allow_rows(rows_of(graph.type(x)), input, output);
  builder.call("unary.h", "ew_look_up",
               {builder.constant("table", DataType::UInt8, {table.data<char>(), 256}), input, output,
                TurnCount{graph.type(x).size()}});
  return true;
}

void schedule_unary(ScheduleBuilder& builder, const Node& node) {
  if (schedule_table(builder, node)) return;
  const Unary& op = *node.op.as<Unary>();
  const TensorType& input = builder.type(node.input(0));
  using enum UnaryKind;
  if (is_real(input.element) || op.kind == Not || (is_quantized(input) && op.rounding == Rounding::NearestEven)) {
    require_supported(op.kind != Not || input.element == DataType::Bool, "{} values", input.element);
    return call_unary(builder, node, "ew_map_real", {UnaryFunction{op}, true});
  }
  if (!is_quantized(input)) {
    require_supported(is_one_of(op.kind, {Abs, Negate, Sign, Square}) && input.element != DataType::UInt64, "{} values",
                      input.element);
    return call_on_stored(builder, node, "functions.h", "ew_unary_integer",
                          {numbered(op.kind, op.name()), Symbol{type_constant(input.element)}});
  }
  const QuantizedUnary recipe(op, input, builder.type(node.output()));
  if (const SampledFunction* function = recipe.sampled()) {
    return call_unary(builder, node, "ew_interpolate_s16", {samples_of(builder, "samples", *function)});
  }
  if (const Rescale* factor = recipe.to_logistic_table()) {
    return call_unary(builder, node, "ew_logistic_s16", {factor_of(*factor), op.kind == Tanh}, {}, "logistic.h");
  }
  require_supported(is_one_of(op.kind, {Clip, LeakyRelu, Abs}), "{} values", input.element);
  const float from = input.quantization.scale();
  const float to = builder.type(node.output()).quantization.scale();
  const Rescale rescale = Rescale::of(from / to);
  if (op.kind == Clip) return call_requantize(builder, node, rescale, rescale, {op.alpha, op.beta});
  call_requantize(builder, node, Rescale::of(from * (op.kind == Abs ? -1 : op.alpha) / to), rescale);
}

void schedule_quantize(ScheduleBuilder& builder, const Node& node) {
  if (schedule_table(builder, node)) return;
  const TensorType& input = builder.type(node.input(0));
  const bool to_even = node.op.as<Quantize>()->rounding == Rounding::NearestEven;
  if (is_real(input.element) && size_of(builder.type(node.output()).element) <= 2) {
    return call_unary(builder, node, "ew_quantize_floats", {to_even});
  }
  if (is_real(input.element) || to_even) return call_unary(builder, node, "ew_map_real", {nullptr, to_even});
  const Rescale rescale =
      Rescale::of(double{input.quantization.scale()} / builder.type(node.output()).quantization.scale());
  call_requantize(builder, node, rescale, rescale);
}

void schedule_dequantize(ScheduleBuilder& builder, const Node& node) {
  call_unary(builder, node, "ew_dequantize_values", {});
}

void schedule_cast(ScheduleBuilder& builder, const Node& node) {
  const TensorType& input = builder.type(node.input(0));
  const DataType output = builder.type(node.output()).element;
  require_supported(input.element != DataType::Complex64, "complex values");
  if (is_integer(input.element) && is_integer(output) && size_of(input.element) == size_of(output) &&
      !builder.graph().is_constant(node.input(0)))
    return builder.alias(node.output(), node.input(0));
  call_on_stored(builder, node, "unary.h", "ew_cast",
                 {Symbol{type_constant(input.element)}, Symbol{type_constant(output)}});
}

}  // namespace edgewise::aot
