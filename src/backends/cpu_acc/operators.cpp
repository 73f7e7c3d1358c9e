#include "backends/cpu_acc/operators.h"

#include <algorithm>

#include "backends/cpu_acc/element_nodes.h"
#include "backends/cpu_acc/layers/layers.h"
#include "backends/cpu_acc/layers/linear_layer.h"
#include "backends/cpu_acc/steps/steps.h"
#include "ops/attention.h"
#include "ops/block_dense.h"
#include "ops/cache_append.h"
#include "ops/convert.h"
#include "ops/dynamic_quantize.h"
#include "ops/fourier.h"
#include "ops/gather.h"
#include "ops/integer_lstm.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/recurrent.h"
#include "ops/resize.h"
#include "ops/softmax.h"

namespace edgewise::cpu_acc {
namespace {

template <typename T>
constexpr KernelEntry entry(std::string_view types, decltype(KernelEntry::check) check,
                            decltype(KernelEntry::make_layer) make_layer = nullptr,
                            decltype(KernelEntry::make_step) make_step = nullptr) {
  return {{T::kName, types}, [](const Op& op) { return op.as<T>() != nullptr; }, check, make_layer, make_step};
}

template <typename T>
constexpr KernelEntry step_entry(std::string_view types, decltype(KernelEntry::check) check,
                                 decltype(KernelEntry::make_step) make_step) {
  return entry<T>(types, check, nullptr, make_step);
}

Refusal check_nothing(const Context&, const Node&) { return std::nullopt; }

template <typename T>
constexpr KernelEntry movement_entry(std::string_view types = "all") {
  return step_entry<T>(types, check_nothing, make_movement_step);
}

Refusal check_element_op(const Context& context, const Node& node) {
  if (element_source(context, node) != kNoTensor) return std::nullopt;
  return fmt::format("there is no kernel for {} from {} to {}", node.op.name(),
                     context.graph.type(node.inputs[0]).element, context.graph.type(node.output()).element);
}

Refusal check_global_average(const Context& context, const Node& node) {
  return is_global_average(context, node) ? Refusal() : "it does not average whole images";
}

constexpr std::string_view kLinearTypes = "float32, 8-bit, int16x8, dynamic range";
constexpr std::string_view kBinaryTypes = "float32, 8-bit, int32";
constexpr std::string_view kUsualTypes = "float32, 8-bit";

constexpr KernelEntry kKernelEntries[] = {
    entry<Conv>(kLinearTypes, check_linear, make_linear_layer),
    entry<TransposedConv>(kLinearTypes, check_linear, make_linear_layer),
    entry<Dense>(kLinearTypes, check_linear, make_linear_layer),
    entry<MatMul>(kUsualTypes, check_matmul, make_matmul_layer),
    entry<BlockDense>("float32 by 2, 4 or 8 bits", check_block_dense, make_block_layer),
    step_entry<Attention>("float32", check_nothing, make_attention_step),
    step_entry<Pool>(kUsualTypes, check_global_average, make_reduce_step),
    entry<Pool>(kUsualTypes, check_pool, make_pool_layer),
    entry<Resize>(kUsualTypes, check_resize, make_resize_layer),
    entry<Unary>(kUsualTypes, check_element_op),
    entry<Binary>(kBinaryTypes, check_element_op),
    step_entry<Binary>(kBinaryTypes, check_broadcast, make_broadcast_step),
    entry<Quantize>("float32 or 8-bit to 8-bit; float32 to int16", check_element_op),
    entry<Dequantize>("8-bit, int16, int32", check_element_op),
    entry<Cast>("bool, 8-bit, int16, int32 or float16 to float32", check_element_op),
    step_entry<Reduce>(kUsualTypes, check_reduce, make_reduce_step),
    step_entry<ArgExtreme>(kUsualTypes, check_arg_extreme, make_arg_extreme_step),
    step_entry<DynamicScale>("float32", check_nothing, make_dynamic_scale_step),
    step_entry<Softmax>(kUsualTypes, check_softmax, make_softmax_step),
    step_entry<Normalize>("float32", check_normalize, make_normalize_step),
    step_entry<Recurrent>("float32", check_recurrent, make_recurrent_step),
    step_entry<IntegerLstm>("int8", check_integer_lstm, make_integer_lstm_step),
    step_entry<Fourier>("float32", check_fourier, make_fourier_step),
    movement_entry<Reshape>(),
    movement_entry<Transpose>(),
    movement_entry<Slice>(),
    movement_entry<Concat>(),
    movement_entry<Broadcast>(),
    movement_entry<Pad>(),
    movement_entry<Gather>(),
    movement_entry<CacheAppend>("float32"),
    movement_entry<AppendInPlace>("float32"),
};

}  // namespace

std::span<const KernelEntry> all_kernel_entries() { return kKernelEntries; }

Choice choose_kernel(const Context& context, const Node& node) {
  const auto is_empty = [&](TensorId id) { return id != kNoTensor && context.graph.type(id).size() == 0; };
  Refusal refusal;
  for (const KernelEntry& entry : kKernelEntries) {
    if (!entry.applies(node.op)) continue;
    const bool copes = entry.make_step == make_movement_step;
    if (std::ranges::any_of(node.outputs, is_empty) || (!copes && std::ranges::any_of(node.inputs, is_empty))) {
      return {nullptr, "a tensor is empty"};
    }
    refusal = entry.check(context, node);
    if (!refusal) return {&entry};
  }
  return {nullptr, refusal ? refusal : fmt::format("there is no kernel for {}", node.op.name())};
}

TensorId element_source(const Context& context, const Node& node) {
  for (const TensorId x : node.inputs) {
    if (x != kNoTensor && !context.graph.is_constant(x) && is_element_op(context, node, x)) return x;
  }
  return kNoTensor;
}

}  // namespace edgewise::cpu_acc
