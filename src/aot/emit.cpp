#include "aot/emit.h"

#include "aot/c_text.h"
#include "export/obstacle.h"
#include "ops/convert.h"
#include "ops/gather.h"
#include "ops/integer_lstm.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/pool.h"
#include "ops/recurrent.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/variable.h"

namespace edgewise::aot {
namespace {

struct Emitter {
  bool (*serves)(const Op&);
  void (*emit)(Listing&, const Node&);
  bool chooses_signs;  ///< It asks for its uint8 inputs in the form that it wants.
};

template <typename T>
constexpr Emitter emitter(void (*emit)(Listing&, const Node&), bool chooses_signs = false) {
  return {[](const Op& op) { return op.as<T>() != nullptr; }, emit, chooses_signs};
}

constexpr Emitter kEmitters[] = {
    emitter<Conv>(emit_conv, true),
    emitter<TransposedConv>(emit_transposed_conv, true),
    emitter<Dense>(emit_dense, true),
    emitter<MatMul>(emit_matmul, true),
    emitter<Binary>(emit_binary, true),
    emitter<Pool>(emit_pool, true),
    emitter<Reshape>(emit_reshape, true),
    emitter<Unary>(emit_unary),
    emitter<Quantize>(emit_quantize),
    emitter<Dequantize>(emit_dequantize),
    emitter<Cast>(emit_cast),
    emitter<Reduce>(emit_reduce),
    emitter<ArgExtreme>(emit_arg_extreme),
    emitter<Normalize>(emit_normalize),
    emitter<Softmax>(emit_softmax),
    emitter<Transpose>(emit_transpose),
    emitter<Slice>(emit_slice),
    emitter<Concat>(emit_concat),
    emitter<Broadcast>(emit_broadcast),
    emitter<Pad>(emit_pad),
    emitter<Gather>(emit_gather),
    emitter<Resize>(emit_resize),
    emitter<ReadVariable>(emit_read_variable),
    emitter<WriteVariable>(emit_write_variable),
    emitter<Recurrent>(emit_recurrent),
    emitter<IntegerLstm>(emit_integer_lstm),
};

void emit_node(Listing& listing, const Node& node) {
  const auto is_empty = [&](TensorId id) { return id != kNoTensor && listing.type(id).size() == 0; };
  if (const auto* stand_in = node.op.as<StandIn>()) fail(ErrorKind::Unsupported, "{}", stand_in->reason);
  if (!node.outputs.empty() && std::ranges::all_of(node.outputs, is_empty)) return listing.skip(node);
  const Emitter* row = std::ranges::find_if(kEmitters, [&](const Emitter& row) { return row.serves(node.op); });
  require_supported(row != std::end(kEmitters), "");
  require_supported(node.op.as<Concat>() != nullptr || std::ranges::none_of(node.inputs, is_empty), "an empty input");
  for (const TensorId id : node.outputs) c_type(listing.type(id).element);
  listing.begin(node);
  for (const TensorId id : node.inputs) {
    if (id != kNoTensor && !row->chooses_signs) listing.require_form(id, false);
  }
  row->emit(listing, node);
}

}  // namespace

void emit_nodes(Listing& listing, Refusals& refusals) {
  for (const Node& node : listing.graph().nodes) {
    try {
      if (!listing.absorbed(node)) emit_node(listing, node);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported || node.origins.empty()) throw with_context(error, describe(node));
      refusals.add(*node.origins[0], error.what());
      listing.skip(node);
    }
  }
}

}  // namespace edgewise::aot
