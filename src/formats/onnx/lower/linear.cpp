#include "ops/linear.h"

#include <cmath>

#include "formats/onnx/lower/lowerings.h"
#include "ops/determinant.h"
#include "ops/gather.h"

namespace edgewise::onnx {

Value gemm(const Attributes& attributes, Value a, Value b, Value bias) {
  require(a.rank() > 0, "A cannot be a scalar");
  if (attributes.flag("transA") && a.rank() > 1) a = a.move_axis(-1, -2);
  const Value weights = b.with_rank(2, "B").move_axis(0, attributes.flag("transB") ? 0 : 1);
  const float alpha = attributes.number("alpha", 1);
  if (!is_float(a.element())) {
    require_supported(alpha == std::trunc(alpha), "integers cannot be scaled by an alpha of {}", alpha);
    return matmul(a, weights.transpose({1, 0})).scaled(alpha).plus_optional(bias);
  }
  const bool is_row =
      bias && bias.size() == weights.dimension(0) && (bias.rank() == 0 || bias.dimension(-1) == bias.size());
  if (is_row && alpha == 1) return a.apply(Dense{}, {weights, bias.flatten()});
  return a.apply(Dense{}, {weights}).scaled(alpha).plus_optional(bias);
}

Value gemm_bias(NodeLowering& node) {
  const float beta = node.number("beta", 1);
  if (!node.has_input(2) || beta == 0) return {};
  const Value bias = node.input(2);
  require_supported(is_float(bias.element()) || beta == std::trunc(beta), "integers cannot be scaled by a beta of {}",
                    beta);
  return bias.scaled(beta);
}

void lower_gemm(NodeLowering& node) {
  if (node.opset < 7) node.ignore({"broadcast"});  // Without it, C has the result's shape.
  node.set_output(gemm(node, node.input(0), node.input(1), gemm_bias(node)));
}

/// Few tokens fetch the matrices that they select. More are multiplied by every matrix, and the products are selected.
void lower_grouped_matmul(NodeLowering& node) {
  const Value x = node.input(0).with_rank(2, "the input");
  const Value weights = node.input(1).with_rank(3, "the weights").move_axis(1, node.flag("transB") ? 1 : 2);
  const Value groups = node.input(2).with_rank(2, "the group indices");
  const int64_t count = weights.dimension(0);
  const Extents shape{x.dimension(0), groups.dimension(1), weights.dimension(1)};
  require(groups.dimension(0) == shape[0], "the group indices {} do not fit {}", groups.type(), x.type());

  Value result;
  if (groups.size() < count) {
    result = matmul(weights.apply(Gather{}, {groups}), x.reshape({shape[0], 1, x.dimension(1), 1})).reshape(shape);
  } else {
    const Value products = x.apply(MatMul{.transpose_b = true}, {weights.flatten_at(2)});
    result =
        products.reshape({shape[0], count, shape[2]}).apply(GatherElements{1}, {groups.unsqueeze(2).broadcast(shape)});
  }
  node.set_output(node.has_input(3) ? result + node.input(3).apply(Gather{}, {groups}) : result);
}

void lower_matmul(NodeLowering& node) { node.set_output(matmul(node.input(0), node.input(1))); }

void lower_det(NodeLowering& node) { node.set_output(node.input(0).apply(Determinant{})); }

}  // namespace edgewise::onnx
