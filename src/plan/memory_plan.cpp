#include "plan/memory_plan.h"

#include "ops/cache_append.h"

namespace edgewise {
namespace {

/// A smaller result is quicker to copy than to hand over.
constexpr size_t kSmallestSeparateResult = 64 << 10;

/// Growing by a quarter at a time makes planning rare. Beside the work on a large tensor, it costs little anyway.
size_t with_room_to_grow(size_t size) {
  constexpr size_t kMostRoom = 256 << 10;
  return size + std::min(size / 4 + kAlignment, kMostRoom);
}

/// Takes the buffers that are outputs out of the arena. `owners` holds the tensor for which each was made.
void separate(const Graph& graph, const std::vector<TensorId>& owners, MemoryPlan& plan) {
  std::vector<std::optional<size_t>> outputs(plan.buffers.size());
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const TensorId id = graph.outputs[i];
    const Location& location = plan.tensors[id];
    if (location.kind != Location::Arena || outputs[location.base]) continue;
    const size_t size = graph.type(id).byte_size();
    const bool is_whole = location.offset == 0 && size == graph.type(owners[location.base]).byte_size();
    if (!is_whole || !(graph.varies(id) || size >= kSmallestSeparateResult)) continue;
    outputs[location.base] = i;
    plan.results[i] = owners[location.base];
    plan.buffers[location.base].size = 0;
  }
  for (Location& location : plan.tensors) {
    if (location.kind == Location::Arena && outputs[location.base]) {
      location = {Location::Result, *outputs[location.base], location.offset};
    }
  }
}

}  // namespace

MemoryPlan plan_memory(const Graph& graph, std::span<const PlacedStep> steps, bool separate_results) {
  MemoryPlan plan{.tensors = std::vector<Location>(graph.tensors.size()),
                  .results = std::vector(graph.outputs.size(), kNoTensor)};
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (!graph.is_constant(graph.inputs[i])) plan.tensors[graph.inputs[i]] = {Location::Argument, i};
  }

  // Until the arena is packed, an offset counts from the start of the tensor's buffer.
  std::vector<ArenaBuffer>& buffers = plan.buffers;
  std::vector<TensorId> owners;
  const auto add_buffer = [&](TensorId owner, size_t size, bool varies, size_t step) {
    buffers.push_back({varies && size > 0 ? with_room_to_grow(size) : size, step, step});
    owners.push_back(owner);
    return buffers.size() - 1;
  };
  const auto read = [&](TensorId id, size_t step) {
    if (id == kNoTensor) return;
    Location& location = plan.tensors[id];
    if (graph.is_constant(id)) location = {Location::Constant, static_cast<size_t>(id)};
    if (location.kind == Location::Arena) buffers[location.base].last_step = step;
  };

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
      } else if (graph.nodes[step.nodes.back()].op.as<AppendInPlace>() != nullptr) {
        location = {Location::Paged};
      } else if (location.kind == Location::Arena) {  // An earlier step wrote another part of it.
        read(id, i);
      } else {
        location = {Location::Arena, add_buffer(id, graph.type(id).byte_size(), graph.varies(id), i)};
      }
    }
    const bool varies = graph.trace && graph.varies(graph.nodes[step.nodes.front()]);
    plan.scratch_buffers.push_back(add_buffer(kNoTensor, step.scratch_bytes, varies, i));
  }
  for (const TensorId id : graph.outputs) read(id, steps.size());

  if (separate_results) separate(graph, owners, plan);
  plan.arena_bytes = pack_arena(buffers);
  for (Location& location : plan.tensors) {
    if (location.kind == Location::Arena) location.offset += buffers[location.base].offset;
  }
  return plan;
}

bool fits(const Graph& graph, const MemoryPlan& plan, const Step& step, size_t index) {
  const auto has_room = [&](TensorId id) {
    const Location& location = plan.tensors[id];
    return location.kind != Location::Arena || graph.type(id).byte_size() <= plan.buffers[location.base].size;
  };
  return step.scratch_bytes <= plan.buffers[plan.scratch_buffers[index]].size &&
         std::ranges::all_of(step.outputs, has_room);
}

}  // namespace edgewise
