// A TfliteGraph as the C structures that a delegate reads.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "formats/tflite/abi/builtin_data.h"

namespace edgewise::npu {

namespace abi = tflite::abi;

struct ShownNode {
  abi::Node node{};
  abi::Registration registration{};
  std::unique_ptr<abi::BuiltinData> builtin_data;
};

/// Owns the arrays that tensors and nodes point to, which a delegate may replace.
class ShownGraph {
 public:
  /// Only the weights of these operators are shown, since some delegates copy all that they see.
  ShownGraph(tflite::TfliteGraph graph, const std::vector<int>& operators);
  ShownGraph(const ShownGraph&) = delete;
  ShownGraph& operator=(const ShownGraph&) = delete;
  ~ShownGraph();

  ShownNode& add_node(std::span<const int> inputs, std::span<const int> outputs,
                      std::span<const int> intermediates = {});
  /// Takes over `dims`. False if the tensor is a constant, or the shape is not valid.
  static bool resize(abi::Tensor& tensor, abi::IntArray* dims);

  std::vector<abi::Tensor> tensors;  ///< Only constants have data at first.
  std::deque<ShownNode> nodes;       ///< The graph's, then any that were added.

 private:
  struct Affine {
    abi::OwnedArray<float> scales;
    abi::OwnedArray<int> zero_points;
    abi::AffineQuantization shown;
  };

  void add_tensor(const tflite::TfliteTensor& tensor, bool show_values);
  void add_operator(const tflite::TfliteOperator& op);

  tflite::TfliteGraph graph_;
  std::deque<Affine> quantizations_;
};

}  // namespace edgewise::npu
