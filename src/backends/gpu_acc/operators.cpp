#include "backends/gpu_acc/operators.h"

#include <algorithm>

#include "ops/binary.h"
#include "ops/convert.h"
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
constexpr Way way(std::string_view types, Check* check, Write* write) {
  return {{T::kName, types}, [](const Op& op) { return op.as<T>() != nullptr; }, check, write};
}

constexpr std::string_view kLinearTypes = "float32, 8-bit, dynamic range";
constexpr std::string_view kUsualTypes = "float32, 8-bit";
constexpr std::string_view kMovedTypes = "float32, float16, 8-bit, int32";

constexpr Way kWays[] = {
    way<Conv>(kLinearTypes, check_linear, write_linear),
    way<TransposedConv>(kLinearTypes, check_linear, write_linear),
    way<Dense>(kLinearTypes, check_linear, write_linear),
    way<MatMul>(kUsualTypes, check_matmul, write_matmul),
    way<Pool>(kUsualTypes, check_pool, write_pool),
    way<Resize>(kUsualTypes, check_resize, write_resize),
    way<Unary>(kUsualTypes, check_elementwise, write_elementwise),
    way<Binary>(kUsualTypes, check_elementwise, write_elementwise),
    way<Quantize>("float32 or 8-bit to 8-bit", check_elementwise, write_elementwise),
    way<Dequantize>("8-bit, int32", check_elementwise, write_elementwise),
    way<Cast>("float32, float16, 8-bit or int32 to float32 or float16", check_elementwise, write_elementwise),
    way<Reduce>(kUsualTypes, check_reduce, write_reduce),
    way<Softmax>(kUsualTypes, check_softmax, write_softmax),
    way<Normalize>("float32", check_normalize, write_normalize),
    way<Reshape>(kMovedTypes, check_movement, write_reshape),
    way<Transpose>(kMovedTypes, check_movement, write_transpose),
    way<Slice>(kMovedTypes, check_movement, write_slice),
    way<Concat>(kMovedTypes, check_movement, write_concat),
    way<Broadcast>(kMovedTypes, check_movement, write_broadcast),
    way<Pad>(kMovedTypes, check_movement, write_pad),
};

Refusal check_tensor(const TensorType& type, const Traits& traits) {
  const DataType element = type.element;
  if (element != DataType::Float32 && element != DataType::Float16 && element != DataType::Int32 && !is_8_bit(element))
    return fmt::format("there are no GPU kernels for {} values", element);
  if (type.size() == 0) return "a tensor is empty";
  if (!fits_device({type.shape, element}, traits))
    return fmt::format("a tensor of {} is more than the device can hold in one piece", type);
  return std::nullopt;
}

}  // namespace

std::span<const Way> all_ways() { return kWays; }

const Way* way_for(const Op& op) {
  const auto* found = std::ranges::find_if(kWays, [&](const Way& way) { return way.applies(op); });
  return found != std::end(kWays) ? found : nullptr;
}

Refusal refusal_of(const CompileContext& context, const Traits& traits, const Node& node) {
  const Way* way = way_for(node.op);
  if (way == nullptr) return fmt::format("there is no GPU kernel for {}", node.op.name());
  for (const TensorId id : node.inputs) {
    if (id == kNoTensor || (node.op.as<Concat>() != nullptr && context.graph.type(id).size() == 0)) continue;
    if (Refusal refusal = check_tensor(context.graph.type(id), traits)) return refusal;
  }
  if (Refusal refusal = check_tensor(context.graph.type(node.output()), traits)) return refusal;
  return way->check(context, node);
}

}  // namespace edgewise::gpu_acc
