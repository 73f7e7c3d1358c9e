// The QOperator form: each node dequantises, applies a float operator and quantises, which is how it is lowered.
// The passes fuse those three into an integer node, as they do for the QDQ form.
#include "formats/onnx/lower/lowerings.h"
#include "formats/onnx/lower/quantization.h"
#include "formats/onnx/lower/spatial.h"

namespace edgewise::onnx {
namespace {

/// An input whose scale and zero point are the next two.
Value real_input(NodeLowering& node, size_t index, int64_t axis = 1) {
  return dequantize(node.raw(index), {node.input(index + 1), node.optional_input(index + 2), axis});
}

/// The scale is that of the sums: the product of inputs 1 and 4.
Value real_bias(NodeLowering& node, size_t index) {
  return node.has_input(index) ? dequantize(node.raw(index), {node.input(1) * node.input(4), {}, -1}) : Value();
}

/// The zero point follows the scale. Without one, the output has the first input's type.
void set_quantized_output(NodeLowering& node, Value real, size_t scale) {
  const Value zero_point = node.optional_input(scale + 1);
  node.set_output(quantize(real, {node.input(scale), zero_point}, (zero_point ? zero_point : node.raw(0)).element()));
}

template <typename Pooling>
void lower_qlinear_pool(NodeLowering& node, const Pooling& pool) {
  const Value x = real_input(node, 0);
  set_quantized_output(node, node.flag("channels_last") ? pool(x.channels_first()).channels_last() : pool(x), 3);
}

}  // namespace

void lower_qlinear_conv(NodeLowering& node) {
  set_quantized_output(node, convolve(node, real_input(node, 0), real_input(node, 3, 0), real_bias(node, 8)), 6);
}

void lower_qlinear_matmul(NodeLowering& node) {
  set_quantized_output(node, matmul(real_input(node, 0, -2), real_input(node, 3, -1)), 6);
}

void lower_qgemm(NodeLowering& node) {
  const Value bias = real_bias(node, 6);
  const Value result = gemm(node, real_input(node, 0), real_input(node, 3, node.flag("transB") ? 0 : 1),
                            bias ? bias.scaled(node.number("alpha", 1)) : bias);
  if (!node.has_input(7)) return node.set_output(result);
  set_quantized_output(node, result, 7);
}

void lower_qlinear_binary(NodeLowering& node, BinaryKind kind) {
  set_quantized_output(node, real_input(node, 0).binary(kind, real_input(node, 3)), 6);
}

void lower_qlinear_unary(NodeLowering& node, UnaryKind kind) {
  const float alpha = kind == UnaryKind::LeakyRelu ? node.number("alpha", 0.01F) : 0;
  set_quantized_output(node, real_input(node, 0).unary(kind, alpha), 3);
}

void lower_qlinear_average_pool(NodeLowering& node) {
  lower_qlinear_pool(node, [&](Value x) { return average_pool(node, x); });
}

void lower_qlinear_global_average_pool(NodeLowering& node) {
  lower_qlinear_pool(node, [](Value x) { return global_pool(x, ReduceKind::Mean); });
}

void lower_qlinear_softmax(NodeLowering& node) {
  set_quantized_output(node, softmax(real_input(node, 0), node.integer("axis", -1), node.integer("opset")), 3);
}

void lower_qlinear_concat(NodeLowering& node) {
  std::vector<Value> parts;
  for (size_t i = 2; i < node.own_inputs; i += 3) parts.push_back(real_input(node, i));
  set_quantized_output(node, concat(parts, node.integer("axis")), 0);
}

void lower_qlinear_where(NodeLowering& node) {
  set_quantized_output(node, node.input(0).select(real_input(node, 1), real_input(node, 4)), 7);
}

}  // namespace edgewise::onnx
