#include "convert/empty_tensors.h"

#include "graph/rewriter.h"
#include "ops/movement.h"

namespace edgewise {

void bypass_empty_tensors(Graph& graph, ConstantFolder& folder) {
  Rewriter::apply(graph, folder, [](Rewriter& rewriter, const Node& node) {
    const auto is_empty = [&](TensorId id) { return id != kNoTensor && rewriter.size(id) == 0; };
    if (std::ranges::none_of(node.inputs, is_empty) || is_empty(node.output())) return kNoTensor;
    const TensorType output = rewriter.type(node.output());
    if (node.op.as<Concat>()) {
      std::vector<TensorId> parts = node.inputs;
      std::erase_if(parts, is_empty);
      return rewriter.add(node.op, std::move(parts), output);
    }
    std::vector<TensorId> inputs = node.inputs;
    const auto is_known = [&](TensorId id) { return id == kNoTensor || is_empty(id) || rewriter.is_constant(id); };
    if (node.op.uses_environment() || !std::ranges::all_of(inputs, is_known)) return kNoTensor;
    for (TensorId& id : inputs) id = is_empty(id) ? rewriter.add_constant(Tensor(rewriter.type(id))) : id;
    return rewriter.add(node.op, std::move(inputs), output);  // It folds.
  });
}

}  // namespace edgewise
