// What the host shows a delegate of its graph, in the form that the file reader gives.
#pragma once

#include <span>
#include <vector>

#include "formats/tflite/abi/abi.h"
#include "formats/tflite/tflite_model.h"

namespace edgewise::delegate {

namespace abi = tflite::abi;

class HostGraph {
 public:
  /// Only while the host is in the delegate's `prepare`. Weights stay the host's.
  explicit HostGraph(abi::Context& context);

  /// Tensors keep the host's indices. Operators are in the order of its plan; an operator's place is its "position".
  const tflite::TfliteGraph& graph() const { return graph_; }
  int node_at(size_t position) const { return plan_[position]; }
  /// Whether the operator only decodes weights.
  bool is_static(size_t position) const { return is_static_[position]; }

  /// A partition as a graph of its own. It has its own copy of the static operators that it needs, wherever the host
  /// put those, so that their results are constants to it. Those results are not among its outputs.
  tflite::TfliteGraph partition(const abi::DelegateParams& params) const;

 private:
  void find_static_operators();
  std::vector<bool> operators_for(std::span<const int> nodes) const;

  tflite::TfliteGraph graph_;
  std::vector<int> plan_;
  std::vector<bool> is_static_;
  std::vector<bool> is_fixed_;  ///< By tensor: a weight, or a static operator's result.
};

Shape shape_of(const abi::Tensor& tensor);

}  // namespace edgewise::delegate
