#include "aot/schedulers.h"

#include "aot/c_text.h"
#include "aot/nested_graphs.h"
#include "export/obstacle.h"
#include "ops/convert.h"
#include "ops/cum_sum.h"
#include "ops/detection.h"
#include "ops/fourier.h"
#include "ops/gather.h"
#include "ops/integer_l2_normalize.h"
#include "ops/integer_lstm.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/recurrent.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/scatter.h"
#include "ops/selection.h"
#include "ops/signal.h"
#include "ops/softmax.h"
#include "ops/variable.h"

namespace edgewise::aot {
namespace {

struct Scheduler {
  bool (*serves)(const Op&);
  void (*schedule)(ScheduleBuilder&, const Node&);
  bool chooses_signs;  ///< It asks for its uint8 inputs in the form that it wants.
};

template <typename T>
constexpr Scheduler scheduler(void (*schedule)(ScheduleBuilder&, const Node&), bool chooses_signs = false) {
  return {[](const Op& op) { return op.as<T>() != nullptr; }, schedule, chooses_signs};
}

constexpr Scheduler kSchedulers[] = {
    scheduler<Conv>(schedule_conv, true),
    scheduler<TransposedConv>(schedule_transposed_conv, true),
    scheduler<Dense>(schedule_dense, true),
    scheduler<MatMul>(schedule_matmul, true),
    scheduler<Binary>(schedule_binary, true),
    scheduler<Pool>(schedule_pool, true),
    scheduler<Reshape>(schedule_reshape, true),
    scheduler<Unary>(schedule_unary),
    scheduler<Quantize>(schedule_quantize),
    scheduler<Dequantize>(schedule_dequantize),
    scheduler<Cast>(schedule_cast),
    scheduler<Reduce>(schedule_reduce),
    scheduler<ArgExtreme>(schedule_arg_extreme),
    scheduler<Normalize>(schedule_normalize),
    scheduler<Softmax>(schedule_softmax),
    scheduler<Transpose>(schedule_transpose),
    scheduler<Slice>(schedule_slice),
    scheduler<Concat>(schedule_concat),
    scheduler<Broadcast>(schedule_broadcast),
    scheduler<Pad>(schedule_pad),
    scheduler<Gather>(schedule_gather),
    scheduler<Resize>(schedule_resize),
    scheduler<ReadVariable>(schedule_read_variable),
    scheduler<WriteVariable>(schedule_write_variable),
    scheduler<Recurrent>(schedule_recurrent),
    scheduler<IntegerLstm>(schedule_integer_lstm),
    scheduler<Select>(schedule_select),
    scheduler<CumSum>(schedule_cum_sum),
    scheduler<TopK>(schedule_top_k),
    scheduler<IntegerL2Normalize>(schedule_integer_l2_normalize),
    scheduler<GatherNd>(schedule_gather_nd),
    scheduler<ScatterNd>(schedule_scatter_nd),
    scheduler<Fourier>(schedule_fourier),
    scheduler<Signal>(schedule_signal),
    scheduler<PaddedNonMaxSuppression>(schedule_suppression),
    scheduler<DetectionPostProcess>(schedule_detection),
    scheduler<NestedGraphs>(schedule_nested_graphs),
};

}  // namespace

void schedule_node(ScheduleBuilder& builder, const Node& node) {
  if (builder.absorbed(node)) return;
  const auto is_empty = [&](TensorId id) { return id != kNoTensor && builder.type(id).size() == 0; };
  if (const auto* stand_in = node.op.as<StandIn>()) fail(ErrorKind::Unsupported, "{}", stand_in->reason);
  if (!node.outputs.empty() && std::ranges::all_of(node.outputs, is_empty)) return builder.skip(node);
  const Scheduler* row = std::ranges::find_if(kSchedulers, [&](const Scheduler& row) { return row.serves(node.op); });
  require_supported(row != std::end(kSchedulers), "");
  require_supported(node.op.as<Concat>() != nullptr || std::ranges::none_of(node.inputs, is_empty), "an empty input");
  for (const TensorId id : node.outputs) require_c_type(builder.type(id).element);
  builder.begin(node);
  for (const TensorId id : node.inputs) {
    if (id != kNoTensor && !row->chooses_signs) builder.require_form(id, false);
  }
  row->schedule(builder, node);
}

void schedule_nodes(ScheduleBuilder& builder, Refusals& refusals) {
  for (const Node& node : builder.graph().nodes) {
    try {
      schedule_node(builder, node);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported || node.origins.empty()) throw with_context(error, describe(node));
      refusals.add(*node.origins[0], error.what());
      builder.skip(node);
    }
  }
}

}  // namespace edgewise::aot
