#include "backends/gpu_acc/kernels/logic.h"

#include "backends/gpu_acc/kernel_writer.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/unary.h"

namespace edgewise::gpu_acc {
namespace {

bool is_plain_integer(const TensorType& type) { return !is_float(type.element) && !is_quantized(type); }

/// OpenCL's comparisons of vectors give -1 for true.
std::string as_bool(std::string_view comparison) { return fmt::format("convert_int4(-({}))", comparison); }

/// Keeps the low bits, as storing it would.
std::string wrapped(std::string_view value, DataType element) {
  return fmt::format("convert_{}(convert_{}4({}))", value_type(element), scalar_type(element), value);
}

/// Signed overflow is undefined in OpenCL, so this computes without a sign.
std::string wrapping(std::string_view a, char sign, std::string_view b, DataType element) {
  return wrapped(fmt::format("as_{0}(as_u{0}({1}) {2} as_u{0}({3}))", value_type(element), a, sign, b), element);
}

std::string binary_formula(const Binary& op, const TensorType& input) {
  using enum BinaryKind;
  if (is_quantized(input) || !op.clamp.is_open()) return "";
  if (is_comparison(op.kind)) {
    constexpr std::string_view kSigns[] = {"==", "!=", "<", "<=", ">", ">="};
    return as_bool(fmt::format("{{0}} {} {{1}}", kSigns[static_cast<int>(op.kind) - static_cast<int>(Equal)]));
  }
  if (!is_plain_integer(input)) return "";
  const bool is_byte = input.element == DataType::UInt8;
  // clang-format off
  switch (op.kind) {
    case Add: return wrapping("{0}", '+', "{1}", input.element);
    case Sub: return wrapping("{0}", '-', "{1}", input.element);
    case Mul: return wrapping("{0}", '*', "{1}", input.element);
    case Min: return "min({0}, {1})";
    case Max: return "max({0}, {1})";
    case And: return "{0} & {1}";
    case Or: return "{0} | {1}";
    case Xor: return "{0} ^ {1}";
    case ShiftLeft: return is_byte ? "({0} << min({1}, (int4)(8))) & 255" : "";
    case ShiftRight: return is_byte ? "{0} >> min({1}, (int4)(8))" : "";
    default: return "";
  }
  // clang-format on
}

std::string unary_formula(const Unary& op, const TensorType& input) {
  if (op.kind == UnaryKind::IsNan && is_float(input.element)) return as_bool("{0} != {0}");
  if (op.kind != UnaryKind::Not || !is_plain_integer(input)) return "";
  return input.element == DataType::Bool ? as_bool("{0} == 0") : wrapped("~{0}", input.element);
}

std::string cast_formula(DataType from, DataType to) {
  if (to == DataType::Bool) return as_bool(fmt::format("{{0}} != ({})(0)", value_type(from)));
  if (is_float(to)) return to == DataType::Float16 ? "rounded_to_half(convert_float4({0}))" : "convert_float4({0})";
  if (!is_float(from)) return wrapped("{0}", to);
  // A saturating conversion should make NaN 0, but not every driver's does.
  return wrapped(fmt::format("convert_{}4_sat(select({{0}}, (float4)(0), {{0}} != {{0}}))", scalar_type(to)), to);
}

}  // namespace

std::string logic_formula(const Graph& graph, const Node& node) {
  const TensorType& input = graph.type(node.inputs[0]);
  const TensorType& output = graph.type(node.output());
  if (node.op.as<Cast>() != nullptr) return cast_formula(input.element, output.element);
  if (node.op.as<Select>() != nullptr)
    return output.element == DataType::Int64 ? "select({2}, {1}, convert_long4({0} != 0))"
                                             : "select({2}, {1}, {0} != 0)";
  if (is_quantized(output)) return "";
  if (const auto* op = node.op.as<Binary>()) return binary_formula(*op, input);
  if (const auto* op = node.op.as<Unary>()) return unary_formula(*op, input);
  return "";
}

}  // namespace edgewise::gpu_acc
