#include "backends/cpu_acc/element_op.h"
#include "backends/cpu_acc/steps/steps.h"
#include "ops/linear.h"

namespace edgewise::cpu_acc {

Step make_dynamic_scale_step(StepBuilder& builder, NodeId id) {
  const TensorId input = builder.graph.nodes[id].inputs[0];
  const size_t x = builder.operand(input);
  const int64_t size = builder.graph.type(input).size();
  return builder.finish({id}, "range", [x, size, find_range = builder.kernels.value_range](const Worker& worker) {
    Clamp range{0, 0};
    apply_flat(find_range, {}, worker.input(x), &range, size);
    *worker.output<float>() = DynamicRange::of(range.min, range.max, InputQuantization::AsymmetricTensor).scale;
  });
}

}  // namespace edgewise::cpu_acc
