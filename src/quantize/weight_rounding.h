// Rounding a layer's weights so that its outputs, rather than the weights themselves, change least.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace edgewise {

/// How the values that a layer's weights meet vary together, estimated from some of its windows.
///
/// Where two inputs rise and fall together, rounding one's weight up can be offset by rounding the other's down. Only
/// weights that lie close together are paired, which bounds the time and the memory.
class InputCovariance {
 public:
  /// `samples` is how often `add` will be called. The graph and the node must outlive this.
  InputCovariance(const Graph& graph, const Node& layer, int64_t samples);

  void add(const Tensor& input);
  /// Chooses the stored values anew, for the scales that `rounded` has. The mean error is left to the bias.
  void improve(const Tensor& exact, Tensor& rounded) const;

 private:
  /// Some consecutive weights of each output in one group.
  struct Block {
    int64_t group;
    int64_t start;
    int64_t length;
    std::vector<float> origin;  ///< The first values seen. Sums are taken from here, so that they do not cancel.
    std::vector<float> sums;
    std::vector<float> products;  ///< A square, of which the lower triangle is used.

    void add(const float* values);
    std::vector<double> cholesky_factor(int64_t count) const;
  };

  const Graph& graph_;
  const Node& layer_;
  int64_t groups_;
  int64_t windows_per_sample_;
  int64_t count_ = 0;
  std::vector<Block> blocks_;
};

}  // namespace edgewise
