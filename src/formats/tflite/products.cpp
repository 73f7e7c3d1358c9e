#include "formats/tflite/products.h"

namespace edgewise::tflite {

bool is_hybrid(const GraphBuilder& graph, TensorId x, TensorId weights) {
  return graph.element(x) == DataType::Float32 && is_8_bit(graph.element(weights));
}

TensorId weights_for(GraphBuilder& graph, TensorId x, TensorId weights) {
  if (!is_hybrid(graph, x, weights)) return graph.element(x) == DataType::Float32 ? as_float(graph, weights) : weights;
  // Hybrid weights are symmetric int8, even where early converters declared them as uint8.
  Quantization symmetric = graph.type(weights).quantization;
  require(!symmetric.empty(), "8-bit weights have no scale");
  std::ranges::fill(symmetric.zero_points, 0);
  return reinterpret(graph, weights, {DataType::Int8, symmetric});
}

TensorId float_dense(GraphBuilder& graph, const Options& options, TensorId x, TensorId weights, TensorId bias,
                     Clamp clamp) {
  Dense dense{clamp};
  if (is_hybrid(graph, x, weights)) {
    dense.input_quantization =
        options.asymmetric_quantize_inputs ? InputQuantization::AsymmetricRows : InputQuantization::SymmetricRows;
  }
  return graph.add(dense, {x, weights_for(graph, x, weights), as_float(graph, bias)});
}

TensorId integer_sums(GraphBuilder& graph, TensorId x, TensorId weights, TensorId bias) {
  return graph.add(Dense{}, {x, weights, bias}, DataType::Int32);
}

}  // namespace edgewise::tflite
