#include "plan/memory_plan.h"

namespace edgewise {

MemoryPlan plan_memory(const Graph& graph, std::span<const PlacedStep> steps) {
  MemoryPlan plan{.tensors = std::vector<Location>(graph.tensors.size())};
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (!graph.is_constant(graph.inputs[i])) plan.tensors[graph.inputs[i]] = {Location::Argument, i};
  }

  // Until the arena is packed, `base` is the number of a tensor's buffer.
  std::vector<ArenaBuffer>& buffers = plan.buffers;
  const auto add_buffer = [&](size_t size, size_t step) {
    buffers.push_back({size, step, step});
    return buffers.size() - 1;
  };
  const auto read = [&](TensorId id, size_t step) {
    if (id == kNoTensor) return;
    Location& location = plan.tensors[id];
    if (graph.is_constant(id)) location = {Location::Constant, static_cast<size_t>(id)};
    if (location.kind == Location::Arena) buffers[location.base].last_step = step;
  };

  std::vector<size_t> scratch_buffers;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    for (const TensorId id : step.inputs) read(id, i);
    for (const TensorId id : step.outputs) {
      Location& location = plan.tensors[id];
      if (step.view_offset) {
        location = plan.tensors[step.inputs.front()];
        location.offset += *step.view_offset;
      } else if (graph.nodes[step.nodes.back()].dynamic) {
        location = {Location::Dynamic};
      } else if (location.kind == Location::Arena) {  // An earlier step wrote another part of it.
        read(id, i);
      } else {
        location = {Location::Arena, add_buffer(graph.type(id).byte_size(), i)};
      }
    }
    scratch_buffers.push_back(add_buffer(step.scratch_bytes, i));
  }
  for (const TensorId id : graph.outputs) read(id, steps.size());

  plan.arena_bytes = pack_arena(buffers);
  for (Location& location : plan.tensors) {
    if (location.kind == Location::Arena)
      location = {Location::Arena, 0, buffers[location.base].offset + location.offset};
  }
  for (const size_t buffer : scratch_buffers) plan.scratch_offsets.push_back(buffers[buffer].offset);
  return plan;
}

}  // namespace edgewise
