// Reading and writing by indices that are known only when the model runs.
#include "aot/c_text.h"
#include "aot/schedulers.h"
#include "ops/gather.h"
#include "ops/scatter.h"

namespace edgewise::aot {
namespace {

/// The node's second input has `depth` coordinates for each slice, along the data's axes from `axis` on.
Record indexing_of(const ScheduleBuilder& builder, const Node& node, int batch_axes, int axis, int depth, bool wraps) {
  const TensorType& data = builder.type(node.input(0));
  const TensorType& indices = builder.type(node.input(1));
  require_supported(depth > 0 && depth <= EW_MAX_AXES, "indices of {} coordinates", depth);
  require_supported(!data.quantization.per_axis(), "a scale for each channel");
  const int64_t batches = product(data.shape, 0, batch_axes);
  return {"ew_indexing",
          {{"batches", batches},
           {"outer", product(data.shape, batch_axes, axis)},
           {"count", indices.size() / batches / depth},
           {"bytes", product(data.shape, axis + depth, data.rank()) * element_bytes(data.element)},
           {"index_type", Symbol{type_constant(indices.element)}},
           {"wraps", wraps},
           {"depth", depth},
           {"lengths", list_of(std::span(data.shape).subspan(axis, depth))}}};
}

int coordinate_count(const ScheduleBuilder& builder, const Node& node) {
  return static_cast<int>(builder.type(node.input(1)).shape.back());
}

void gather_slices(ScheduleBuilder& builder, const Node& node, const Record& indexing) {
  builder.checked_call(
      "indexing.h", "ew_gather_slices",
      {indexing, builder.read(node.input(0)), builder.read(node.input(1)), builder.write(node.output())});
}

}  // namespace

void schedule_computed_gather(ScheduleBuilder& builder, const Node& node) {
  const Gather& op = *node.op.as<Gather>();
  gather_slices(builder, node, indexing_of(builder, node, op.batch_axes, op.axis, 1, op.wraps));
}

void schedule_gather_nd(ScheduleBuilder& builder, const Node& node) {
  const GatherNd& op = *node.op.as<GatherNd>();
  gather_slices(builder, node,
                indexing_of(builder, node, op.batch_axes, op.batch_axes, coordinate_count(builder, node), op.wraps));
}

void schedule_scatter_nd(ScheduleBuilder& builder, const Node& node) {
  const ScatterNd& op = *node.op.as<ScatterNd>();
  const TensorType& type = builder.type(node.output());
  const bool adds = op.kind == ScatterKind::Add && type.element != DataType::Complex64;
  require_supported(adds || op.kind == ScatterKind::Replace, "updates that neither replace nor add");
  const Address data = builder.read(node.input(0), 0);
  const Address indices = builder.read(node.input(1));
  const Address updates = builder.read(node.input(2));
  const Address output = builder.write(node.output());
  builder.call("walk.h", "ew_move_down", {output, data, static_cast<int64_t>(type.byte_size())});
  builder.checked_call("indexing.h", "ew_scatter_slices",
                       {indexing_of(builder, node, 0, 0, coordinate_count(builder, node), op.wraps),
                        adds ? Argument(Symbol{type_constant(type.element)}) : -1, indices, updates, output});
}

}  // namespace edgewise::aot
