#include <algorithm>

#include "backends/cpu_acc/element_nodes.h"
#include "backends/cpu_acc/layers/layers.h"

namespace edgewise::cpu_acc {
namespace {

/// Small enough to stay in the first-level cache from one op to the next.
constexpr int64_t kBlockElements = 2048;

class ElementwiseLayer final : public Layer {
 public:
  ElementwiseLayer(StepBuilder& builder, std::span<const NodeId> nodes, TensorId x) : input_(builder.operand(x)) {
    epilogue = element_ops(builder, nodes, x);
    first_ = std::move(epilogue.front());
    epilogue.erase(epilogue.begin());
    kernel = first_.kernel == builder.kernels.lookup ? "lookup" : "elementwise";
    extent = ImageShape::of_pixels(builder.graph.shape(x));
    element_size = first_.out_size;
    cycles = static_cast<double>(builder.graph.type(x).size()) / 3;
    block_rows_ = epilogue.empty() ? extent.height : std::max<int64_t>(kBlockElements / extent.channels, 1);
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    for (int64_t row = region.rows.begin; row < region.rows.end; row += block_rows_) {
      const PixelRun run{row, std::min(block_rows_, region.rows.end - row), region.channels};
      std::byte* out = advanced(target, row - region.rows.begin).data;
      first_.apply(worker, run, worker.input(input_) + row * extent.channels * first_.x_size, extent.channels, out,
                   extent.channels);
      run_epilogue(worker, run, out, extent.channels);
    }
  }

 private:
  size_t input_;
  ElementOp first_;
  int64_t block_rows_;
};

}  // namespace

std::unique_ptr<Layer> make_elementwise_layer(StepBuilder& builder, std::span<const NodeId> nodes, TensorId x) {
  return std::make_unique<ElementwiseLayer>(builder, nodes, x);
}

}  // namespace edgewise::cpu_acc
