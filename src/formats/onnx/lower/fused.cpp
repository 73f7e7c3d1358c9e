#include "formats/onnx/lower/lowerings.h"
#include "formats/onnx/lower/spatial.h"
#include "ops/normalize.h"

namespace edgewise::onnx {
namespace {

Value activate(const NodeLowering& node, Value x, std::vector<float> alphas, std::vector<float> betas) {
  return node.has("activation") ? x.apply(named_activation(node.text("activation", ""), alphas, betas)) : x;
}

}  // namespace

void lower_fused_conv(NodeLowering& node) {
  const Value result =
      convolve(node, node.input(0), node.input(1), node.optional_input(2)).plus_optional(node.optional_input(3));
  const std::vector<float> parameters = node.numbers("activation_params");
  node.set_output(activate(node, result, parameters, {parameters.rbegin(), parameters.rend()}));
}

void lower_fused_gemm(NodeLowering& node) {
  node.set_output(activate(node, gemm(node, node.input(0), node.input(1), gemm_bias(node)),
                           node.numbers("activation_alpha"), node.numbers("activation_beta")));
}

void lower_fused_matmul(NodeLowering& node) {
  const auto operand = [&](size_t index, std::string_view batch_flag, std::string_view matrix_flag) {
    Value x = node.input(index);
    if (node.flag(batch_flag)) x = x.move_axis(0, -2);
    return node.flag(matrix_flag) && x.rank() > 1 ? x.move_axis(-1, -2) : x;
  };
  node.set_output(
      matmul(operand(0, "transBatchA", "transA"), operand(1, "transBatchB", "transB")).scaled(node.number("alpha", 1)));
}

void lower_bias_gelu(NodeLowering& node, UnaryKind kind) {
  node.set_output(node.input(0).plus_optional(node.optional_input(1)).unary(kind));
}

void lower_quick_gelu(NodeLowering& node) {
  const Value x = node.input(0);
  node.set_output(x * x.scaled(node.number("alpha", 1.702F)).unary(UnaryKind::Sigmoid));
}

void lower_skip_normalization(NodeLowering& node, bool subtract_mean) {
  const Value sum = node.input(0).plus_optional(node.optional_input(subtract_mean ? 4 : 3)) + node.input(1);
  const Normalize op{{sum.axis(-1)}, node.number("epsilon", 1e-12F), subtract_mean};
  node.set_output(sum.apply(op, {node.input(2), subtract_mean ? node.optional_input(3) : Value()}));
  set_statistics(node, sum, op, 1, 2);
  node.set_output(3, sum);
}

}  // namespace edgewise::onnx
