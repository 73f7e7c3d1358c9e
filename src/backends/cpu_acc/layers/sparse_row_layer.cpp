// A float dense layer on one row that a ReLU wrote. Fetching the weights is all its cost, and about half of them would
// only meet a zero.

#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/weight_facts.h"

namespace edgewise::cpu_acc {
namespace {

/// Fewer weights are in cache anyway, and checking more would delay the start.
constexpr Range kSparseRowWeights{1 << 13, 1 << 22};

class SparseRowLayer final : public LinearLayer {
 public:
  SparseRowLayer(StepBuilder& builder, const LinearView& linear, const GemmKernel& gemm)
      : LinearLayer(builder, linear, nullptr, Geometry::Pixels, DataType::Float32, DataType::Float32),
        product_(builder.kernels.sparse_row_product),
        row_(builder, input_, {0, 1}, 1, true),
        weights_(builder.context, linear.weights_id, gemm, {{{0, 0}}}, linear.depth()),
        places_(builder.own_scratch(linear.depth() * 4)) {
    kernel = "sparse row";
    plan_sums(builder, linear, 0);
    channel_split = ChannelSplit::of_bytes(weights_.panels(), linear.weights.size() * 4, linear.depth() * 4);
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    product_({.row = reinterpret_cast<const float*>(row_.load(worker, region.image, {0, 1})),
              .depth = input_.extent.channels,
              .places = worker.own<int32_t>(places_),
              .weights = reinterpret_cast<const float*>(weights_.panel(region.channels.begin)),
              .panels = weights_.panels(),
              .columns = region.channels,
              .out = reinterpret_cast<float*>(target.data),
              .finish = sum_finish(region.channels.begin)});
    finish(worker, region, target);
  }

 private:
  void (*product_)(const SparseRowProduct&);
  PaddedBand row_;
  PackedWeights weights_;
  Slot places_;
};

/// Looks only at the node before, which is where a stack of dense layers has it.
bool follows_relu(const Graph& graph, const Node& node) {
  if (&node == graph.nodes.data()) return false;
  const Node& before = *(&node - 1);
  const auto* dense = before.op.as<Dense>();
  return dense != nullptr && dense->clamp.min == 0 && before.output() == node.inputs[0];
}

}  // namespace

std::unique_ptr<Layer> make_sparse_row_layer(StepBuilder& builder, const LinearView& linear) {
  const int64_t size = linear.weights.size();
  if (!linear.is_dense() || !linear.has_float_weights() || linear.input.size() != linear.depth() ||
      size < kSparseRowWeights.begin || size > kSparseRowWeights.end || !follows_relu(builder.graph, linear.node)) {
    return nullptr;
  }
  const GemmKernel& gemm = direct_gemm(builder.context, linear);
  // Zero times an infinity is NaN, so only finite weights can be passed over.
  if (gemm.b_type != DataType::Float32 || !has_finite_weights(builder.context, linear.weights_id)) return nullptr;
  return std::make_unique<SparseRowLayer>(builder, linear, gemm);
}

}  // namespace edgewise::cpu_acc
