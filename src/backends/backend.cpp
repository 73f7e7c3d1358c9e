#include "backends/backend.h"

#include "ops/movement.h"

namespace edgewise {

Step reference_step(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  Step step{.nodes = {id}, .inputs = node.inputs, .outputs = node.outputs};
  if (node.op.as<Reshape>() != nullptr) {
    step.kernel = "view";
    step.view_offset = 0;
  } else {
    step.kernel = "reference";
    step.exact_inputs = node.op.uses_environment() ? 0 : UINT64_MAX;  // A nested graph has kernels of its own.
    step.scratch_bytes = node.scratch_bytes;
    step.run = [&node](const Operands& operands) { run_reference(node, operands); };
  }
  return step;
}

}  // namespace edgewise
