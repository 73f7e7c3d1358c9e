#include "backends/gpu_acc/operators.h"

#include <algorithm>

#include "ops/attention.h"
#include "ops/binary.h"
#include "ops/block_dense.h"
#include "ops/cache_append.h"
#include "ops/convert.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/unary.h"

namespace edgewise::gpu_acc {
namespace {

template <typename T>
constexpr KernelEntry entry(std::string_view types, Check* check, Write* write) {
  return {{T::kName, types}, [](const Op& op) { return op.as<T>() != nullptr; }, check, write};
}

Refusal check_nothing(const CompileContext& /*context*/, const Node& /*node*/) { return std::nullopt; }

constexpr std::string_view kLinearTypes = "float32, 8-bit, dynamic range";
constexpr std::string_view kUsualTypes = "float32, 8-bit";
constexpr std::string_view kMovedTypes = "float32, float16, 8-bit, int32, int64, bool";

constexpr KernelEntry kKernelEntries[] = {
    entry<Conv>(kLinearTypes, check_linear, write_linear),
    entry<TransposedConv>(kLinearTypes, check_linear, write_linear),
    entry<Dense>(kLinearTypes, check_linear, write_linear),
    entry<MatMul>(kUsualTypes, check_matmul, write_matmul),
    entry<BlockDense>("float32 by 2, 4 or 8 bits", check_block_dense, write_block_dense),
    entry<Attention>("float32", check_nothing, write_attention),
    entry<CacheAppend>("float32", check_nothing, write_cache_append),
    entry<AppendInPlace>("float32", check_nothing, write_append_in_place),
    entry<Pool>(kUsualTypes, check_pool, write_pool),
    entry<Resize>(kUsualTypes, check_resize, write_resize),
    entry<Unary>("float32, 8-bit; Not on integers and bool", check_elementwise, write_elementwise),
    entry<Binary>("float32, 8-bit; on integers and bool, all but division and powers", check_elementwise,
                  write_elementwise),
    entry<Select>(kMovedTypes, check_elementwise, write_elementwise),
    entry<Quantize>("float32 or 8-bit to 8-bit", check_elementwise, write_elementwise),
    entry<Dequantize>("8-bit, int32", check_elementwise, write_elementwise),
    entry<Cast>(kMovedTypes, check_elementwise, write_elementwise),
    entry<Reduce>("float32, 8-bit; sums of int32 and int64", check_reduce, write_reduce),
    entry<Softmax>(kUsualTypes, check_softmax, write_softmax),
    entry<Normalize>("float32", check_normalize, write_normalize),
    entry<Reshape>(kMovedTypes, check_movement, write_reshape),
    entry<Transpose>(kMovedTypes, check_movement, write_transpose),
    entry<Slice>(kMovedTypes, check_movement, write_slice),
    entry<Concat>(kMovedTypes, check_movement, write_concat),
    entry<Broadcast>(kMovedTypes, check_movement, write_broadcast),
    entry<Pad>(kMovedTypes, check_movement, write_pad),
    entry<Gather>(kMovedTypes, check_gather, write_gather),
    entry<Iota>("int32, int64", check_iota, write_iota),
};

Refusal check_tensor(const TensorType& type, const Traits& traits) {
  const DataType element = type.element;
  using enum DataType;
  if (element == Int64 && !traits.long_integers) return "the device has no int64";
  if (!is_one_of(element, {Float32, Float16, Int8, UInt8, Int32, Int64, Bool}))
    return fmt::format("there are no GPU kernels for {} values", element);
  if (type.size() == 0) return "a tensor is empty";
  if (!fits_device({type.shape, element}, traits))
    return fmt::format("a tensor of {} is more than the device can hold in one piece", type);
  return std::nullopt;
}

}  // namespace

std::span<const KernelEntry> all_kernel_entries() { return kKernelEntries; }

const KernelEntry* kernel_entry_for(const Op& op) {
  const auto* found = std::ranges::find_if(kKernelEntries, [&](const KernelEntry& entry) { return entry.applies(op); });
  return found != std::end(kKernelEntries) ? found : nullptr;
}

Refusal refusal_of(const CompileContext& context, const Traits& traits, const Node& node) {
  const KernelEntry* entry = kernel_entry_for(node.op);
  if (entry == nullptr) return fmt::format("there is no GPU kernel for {}", node.op.name());
  const bool appends = node.op.as<CacheAppend>() != nullptr || node.op.as<AppendInPlace>() != nullptr;
  for (const TensorId& id : node.inputs) {
    const bool may_be_empty = node.op.as<Concat>() != nullptr || (appends && &id == node.inputs.data());
    if (id == kNoTensor || (may_be_empty && context.graph.type(id).size() == 0)) continue;
    if (Refusal refusal = check_tensor(context.graph.type(id), traits)) return refusal;
  }
  if (Refusal refusal = check_tensor(context.graph.type(node.output()), traits)) return refusal;
  return entry->check(context, node);
}

}  // namespace edgewise::gpu_acc
