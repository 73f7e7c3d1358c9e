#include "passes/passes.h"

#include "graph/rewriter.h"

namespace edgewise {

void optimize(Graph& graph, ConstantFolder& /*folder*/) { remove_dead_nodes(graph); }

}  // namespace edgewise
