#include "formats/tflite/write/rows.h"

#include "ops/cum_sum.h"
#include "ops/dynamic_quantize.h"
#include "ops/fourier.h"
#include "ops/gather.h"
#include "ops/integer_l2_normalize.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/random.h"
#include "ops/recurrent.h"
#include "ops/resize.h"
#include "ops/scatter.h"
#include "ops/selection.h"
#include "ops/softmax.h"
#include "ops/step_loop.h"
#include "ops/suppression.h"
#include "ops/variable.h"

namespace edgewise::tflite {
namespace {

struct WriterRow {
  using Function = Results (*)(Translator&, const Node&);

  bool (*matches)(const Op&);
  Function write;
  Function decompose;
};

Results as_results(Results results) { return results; }
Results as_results(TensorId result) { return result != kNoTensor ? Results{result} : Results(); }

template <typename Kind, auto Function>
constexpr WriterRow::Function with_attributes() {
  if constexpr (std::is_null_pointer_v<decltype(Function)>) {
    return nullptr;
  } else {
    return [](Translator& graph, const Node& node) { return as_results(Function(graph, node, *node.op.as<Kind>())); };
  }
}

template <typename Kind, auto Write, auto Decompose = nullptr>
constexpr WriterRow row() {
  return {[](const Op& op) { return op.as<Kind>() != nullptr; }, with_attributes<Kind, Write>(),
          with_attributes<Kind, Decompose>()};
}

constexpr WriterRow kWriterRows[] = {
    row<ArgExtreme, write_arg_extreme>(),
    row<Binary, write_binary, decompose_binary>(),
    row<Broadcast, write_broadcast>(),
    row<Cast, write_cast>(),
    row<Concat, write_concat>(),
    row<Conv, write_conv>(),
    row<CumSum, write_cum_sum>(),
    row<Dense, write_dense>(),
    row<Dequantize, write_dequantize>(),
    row<DynamicQuantize, write_dynamic_quantize>(),
    row<Fourier, write_fourier, decompose_fourier>(),
    row<Gather, write_gather>(),
    row<GatherElements, write_gather_elements>(),
    row<GatherNd, write_gather_nd>(),
    row<IntegerL2Normalize, write_l2_normalize>(),
    row<MatMul, write_matmul>(),
    row<Normalize, nullptr, decompose_normalize>(),
    row<Pad, write_pad>(),
    row<PaddedNonMaxSuppression, write_suppression>(),
    row<Pool, write_pool, decompose_pool>(),
    row<Quantize, write_quantize>(),
    row<RandomFloats, write_random>(),
    row<ReadVariable, write_read_variable>(),
    row<Recurrent, nullptr, decompose_recurrent>(),
    row<Reduce, write_reduce>(),
    row<Reshape, write_reshape>(),
    row<Resize, write_resize, decompose_resize>(),
    row<ScatterElements, write_scatter_elements>(),
    row<ScatterNd, write_scatter_nd>(),
    row<Select, write_select>(),
    row<Slice, write_slice>(),
    row<Softmax, write_softmax>(),
    row<StepLoop, write_step_loop>(),
    row<TopK, write_top_k>(),
    row<Transpose, write_transpose>(),
    row<TransposedConv, write_transposed_conv>(),
    row<Unary, write_unary, decompose_unary>(),
    row<WriteVariable, write_write_variable>(),
};

WriterRow row_of(const Op& op) {
  const auto* found = std::ranges::find_if(kWriterRows, [&](const WriterRow& row) { return row.matches(op); });
  return found != std::end(kWriterRows) ? *found : WriterRow{};
}

}  // namespace

bool has_row(const Op& op) { return row_of(op).matches != nullptr; }

Results write_node(Translator& graph, const Node& node) {
  const WriterRow found = row_of(node.op);
  require_supported(found.write != nullptr, "TFLite has no builtin operator for it");
  return found.write(graph, node);
}

Results decompose_node(Translator& graph, const Node& node) {
  const WriterRow found = row_of(node.op);
  const bool applies =
      found.decompose != nullptr && graph.element(node.input(0)) == DataType::Float32 && graph.size(node.output()) > 0;
  return applies ? found.decompose(graph, node) : Results();
}

}  // namespace edgewise::tflite
