#include "ops/linear.h"

#include "formats/onnx/lower/lowerings.h"
#include "ops/determinant.h"

namespace edgewise::onnx {

Value gemm(const Attributes& attributes, Value a, Value b, Value bias) {
  a = a.with_rank(2, "A").move_axis(0, attributes.flag("transA") ? 1 : 0);
  const Value weights = b.with_rank(2, "B").move_axis(0, attributes.flag("transB") ? 0 : 1);
  const float alpha = attributes.number("alpha", 1);
  if (!is_float(a.element())) return a.apply(MatMul{.transpose_b = true}, {weights}).scaled(alpha).plus_optional(bias);
  const bool is_row =
      bias && bias.size() == weights.dimension(0) && (bias.rank() == 0 || bias.dimension(-1) == bias.size());
  if (is_row && alpha == 1) return a.apply(Dense{}, {weights, bias.flatten()});
  return a.apply(Dense{}, {weights}).scaled(alpha).plus_optional(bias);
}

void lower_gemm(NodeLowering& node) {
  const float beta = node.number("beta", 1);
  node.set_output(
      gemm(node, node.input(0), node.input(1), node.has_input(2) && beta != 0 ? node.input(2).scaled(beta) : Value()));
}

void lower_matmul(NodeLowering& node) { node.set_output(matmul(node.input(0), node.input(1))); }

void lower_det(NodeLowering& node) { node.set_output(node.input(0).apply(Determinant{})); }

}  // namespace edgewise::onnx
