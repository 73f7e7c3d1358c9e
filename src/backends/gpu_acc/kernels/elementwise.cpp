// Elementwise nodes, as lines of an epilogue.
#include <map>

#include "backends/gpu_acc/kernels/logic.h"
#include "backends/gpu_acc/kernels/values.h"
#include "backends/tabulate.h"
#include "ops/convert.h"
#include "ops/quantized_binary.h"
#include "ops/unary.h"

namespace edgewise::gpu_acc {
namespace {

/// Of {0}, with {1} for alpha and {2} for beta. Empty if there is none.
std::string_view formula_of(UnaryKind kind) {
  using enum UnaryKind;
  // clang-format off
  switch (kind) {
    case Abs: return "fabs({0})";
    case Negate: return "-{0}";
    case Sign: return "select(sign({0}), {0}, {0} != {0})";
    case Floor: return "floor({0})";
    case Ceil: return "ceil({0})";
    case Round: return "rint({0})";
    case Reciprocal: return "1.0f / {0}";
    case Square: return "{0} * {0}";
    case Sqrt: return "sqrt({0})";
    case Rsqrt: return "rsqrt({0})";
    case Exp: return "exp({0})";
    case Log: return "log({0})";
    case Erf: return "erf({0})";
    case Sin: return "sin({0})";
    case Cos: return "cos({0})";
    case Tan: return "tan({0})";
    case Asin: return "asin({0})";
    case Acos: return "acos({0})";
    case Atan: return "atan({0})";
    case Sinh: return "sinh({0})";
    case Cosh: return "cosh({0})";
    case Tanh: return "tanh({0})";
    case Asinh: return "asinh({0})";
    case Acosh: return "acosh({0})";
    case Atanh: return "atanh({0})";
    case Clip: return "limited({0}, {1}, {2})";
    case LeakyRelu: return "select({0}, {1} * {0}, {0} < 0.0f)";
    case Elu: return "select({0}, {1} * expm1({0}), {0} < 0.0f)";
    case HardSigmoid: return "limited({1} * {0} + {2}, 0.0f, 1.0f)";
    case ScaledTanh: return "{1} * tanh({2} * {0})";
    case HardSwish: return "{0} * limited({0} + 3.0f, 0.0f, 6.0f) * (1.0f / 6.0f)";
    case Sigmoid: return "1.0f / (1.0f + exp(-{0}))";
    case Silu: return "{0} / (1.0f + exp(-{0}))";
    case Softplus: return "fmax({0}, 0.0f) + log1p(exp(-fabs({0})))";
    case Gelu: return "0.5f * {0} * erfc({0} * -M_SQRT1_2_F)";
    case GeluTanh: return "0.5f * {0} * (1.0f + tanh(0.79788456f * ({0} + 0.044715f * {0} * {0} * {0})))";
    default: return "";
  }
  // clang-format on
}

/// Of {0} and {1}. Empty if there is none. A GPU's quotient may be an ulp or two off, which FloorDiv would magnify.
std::string_view formula_of(BinaryKind kind) {
  using enum BinaryKind;
  // clang-format off
  switch (kind) {
    case Add: return "{0} + {1}";
    case Sub: return "{0} - {1}";
    case Mul: return "{0} * {1}";
    case Div: return "{0} / {1}";
    case Pow: return "pow({0}, {1})";
    case Min: return "smaller({0}, {1})";
    case Max: return "larger({0}, {1})";
    case SquaredDifference: return "({0} - {1}) * ({0} - {1})";
    case Atan2: return "atan2({0}, {1})";
    case PRelu: return "select({0}, {0} * {1}, {0} < 0.0f)";
    default: return "";
  }
  // clang-format on
}

TensorId first_variable(const Graph& graph, const Node& node) {
  return node.inputs[node.inputs.size() > 1 && graph.is_constant(node.inputs[0]) ? 1 : 0];
}

bool follows_recipe(const Graph& graph, const Node& node) {
  const auto* op = node.op.as<Binary>();
  return op != nullptr && op->kind != BinaryKind::Div &&
         has_integer_recipe(*op, graph.type(node.inputs[0]), graph.type(node.inputs[1]), graph.type(node.output()));
}

class Splicer {
 public:
  Splicer(Recorder& recorder, KernelWriter& kernel, TensorId computed)
      : recorder_(recorder), graph_(recorder.graph), kernel_(kernel), values_{{computed, kernel.result}} {}

  void add(NodeId id) {
    const Node& node = graph_.nodes[id];
    const TensorId x = first_variable(graph_, node);
    Lookup lookup = lookups_.contains(x) ? lookups_[x] : Lookup{{x}};
    if (is_tabulable(graph_, node, lookup.known)) {
      lookup.known.push_back(node.output());
      lookup.nodes.push_back(id);
      lookups_[node.output()] = lookup;
    } else {
      values_[node.output()] = kernel_.let(graph_.type(node.output()).element, compute(node));
    }
  }

  /// The name of a tensor's slice.
  std::string value(TensorId id) {
    if (!values_.contains(id)) {
      const std::string code =
          lookups_.contains(id) ? look_up(lookups_[id]) : broadcast_slice(kernel_, recorder_.tensor(id));
      values_[id] = kernel_.let(graph_.type(id).element, code);
    }
    return values_[id];
  }

 private:
  /// Nodes that make a tensor from one 8-bit tensor alone. They become a table only if something needs that tensor.
  struct Lookup {
    std::vector<TensorId> known;  ///< The source, then each node's output.
    std::vector<NodeId> nodes;
  };

  std::string look_up(const Lookup& lookup) {
    const std::string index = kernel_.let(false, value(lookup.known.front()) + " & 255");
    const std::string table = kernel_.input(recorder_.table(tabulate(graph_, lookup.nodes, lookup.known.front())));
    return fmt::format("(int4)(element_{0}({1}.x), element_{0}({1}.y), element_{0}({1}.z), element_{0}({1}.w))", table,
                       index);
  }

  std::string real(TensorId id) { return kernel_.let(true, real_of(kernel_, value(id), graph_.type(id))); }

  std::string compute(const Node& node) {
    const TensorId x = node.inputs[0];
    const TensorType& output = graph_.type(node.output());
    if (const std::string formula = logic_formula(graph_, node); !formula.empty()) {
      std::array<std::string, 3> names;
      for (size_t i = 0; i < node.inputs.size(); ++i) names.at(i) = value(node.inputs[i]);
      return fmt::format(fmt::runtime(formula), names[0], names[1], names[2]);
    }
    if (follows_recipe(graph_, node)) return by_recipe(node);
    if (const auto* op = node.op.as<Binary>()) {
      const std::string a = real(x);
      const std::string b = real(node.inputs[1]);
      return from_real(kernel_, fmt::format(fmt::runtime(formula_of(op->kind)), a, b), output, op->clamp, op->rounding);
    }
    if (const auto* op = node.op.as<Unary>())
      return fmt::format(fmt::runtime(formula_of(op->kind)), value(x), kernel_.real(op->alpha), kernel_.real(op->beta));
    if (const auto* op = node.op.as<Quantize>()) return from_real(kernel_, value(x), output, {}, op->rounding);
    return real(x);
  }

  /// QuantizedBinary::apply. Nothing here can overflow, since 8-bit values are at most 255 steps from zero.
  std::string by_recipe(const Node& node) {
    const Binary& op = *node.op.as<Binary>();
    const TensorType& a = graph_.type(node.inputs[0]);
    const TensorType& b = graph_.type(node.inputs[1]);
    const TensorType& out = graph_.type(node.output());
    const Quantizer output = Quantizer::of(out, op.clamp);
    std::string x = value(node.inputs[0]);
    std::string y = value(node.inputs[1]);
    if (op.kind == BinaryKind::Min || op.kind == BinaryKind::Max) {
      return from_steps(kernel_, fmt::format("{}({}, {})", op.kind == BinaryKind::Min ? "min" : "max", x, y),
                        {1, 0, output.range});
    }
    x = kernel_.let(false, fmt::format("{} - {}", x, kernel_.integer(a.quantization.zero_point())));
    y = kernel_.let(false, fmt::format("{} - {}", y, kernel_.integer(b.quantization.zero_point())));
    if (op.kind == BinaryKind::Mul || op.kind == BinaryKind::PRelu) {
      std::string steps = rescaled(kernel_, fmt::format("{} * {}", x, y), QuantizedMul::of(op, a, b, out).rescale);
      if (op.kind == BinaryKind::PRelu) {
        const Rescale positive = Rescale::of(a.quantization.scale() / out.quantization.scale());
        steps = fmt::format("select({}, {}, {} < 0)", rescaled(kernel_, x, positive), steps, x);
      }
      return from_steps(kernel_, steps, output);
    }
    const QuantizedAdd add = QuantizedAdd::of(op, a, b, out);
    x = kernel_.let(false, rescaled(kernel_, fmt::format("{} << {}", x, add.a.left_shift), add.a.rescale));
    y = kernel_.let(false, rescaled(kernel_, fmt::format("{} << {}", y, add.b.left_shift), add.b.rescale));
    return from_steps(kernel_, rescaled(kernel_, fmt::format(fmt::runtime(formula_of(op.kind)), x, y), add.rescale),
                      output);
  }

  Recorder& recorder_;
  const Graph& graph_;
  KernelWriter& kernel_;
  std::map<TensorId, std::string> values_;
  std::map<TensorId, Lookup> lookups_;
};

}  // namespace

Refusal check_elementwise(const CompileContext& context, const Node& node) {
  const Graph& graph = context.graph;
  const TensorId x = first_variable(graph, node);
  if (is_tabulable(graph, node, {&x, 1}) || !logic_formula(graph, node).empty()) return std::nullopt;
  const bool is_narrow = size_of(graph.type(x).element) <= 4;
  if (node.op.as<Dequantize>() != nullptr && is_narrow && !graph.type(x).quantization.per_axis()) return std::nullopt;
  const auto* binary = node.op.as<Binary>();
  if (binary != nullptr && formula_of(binary->kind).empty())
    return fmt::format("there is no GPU kernel for {}", node.op.name());
  if (Refusal refusal = check_float_or_8_bit(context, node)) return refusal;
  return follows_recipe(graph, node) ? Refusal() : check_inexact(context, node);
}

KernelWriter write_elementwise(Recorder& recorder, const Node& node) {
  KernelWriter kernel("elementwise", recorder.graph.shape(node.output()), false);
  kernel.add("store(get_global_id(1), get_global_id(0), (int4)(0));");
  return kernel;
}

void splice(Recorder& recorder, KernelWriter& kernel, std::span<const NodeId> nodes, TensorId computed) {
  if (nodes.empty()) return;
  Splicer splicer(recorder, kernel, computed);
  for (const NodeId id : nodes) splicer.add(id);
  kernel.result = splicer.value(recorder.graph.nodes[nodes.back()].output());
}

}  // namespace edgewise::gpu_acc
