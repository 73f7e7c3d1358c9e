// ONNX Runtime's operators on weights of a few bits.
#include "base/checked.h"
#include "formats/onnx/lower/lowerings.h"
#include "ops/block_dense.h"
#include "ops/gather.h"

namespace edgewise::onnx {
namespace {

int64_t code_bits(const NodeLowering& node) {
  const int64_t bits = node.integer("bits", 4);
  require(bits == 2 || bits == 4 || bits == 8, "weights cannot have {} bits", bits);
  return bits;
}

Value unpacked(Value packed, int64_t bits) {
  return {packed.builder(), unpack_codes(packed.builder(), packed.id(), bits)};
}

}  // namespace

void lower_matmul_n_bits(NodeLowering& node) {
  constexpr int64_t kAllowsInt8 = 4;
  BlockDense op{code_bits(node), node.count("block_size")};
  // The other levels allow less precision than float32, and do not ask for it.
  op.rounds_input = node.integer("accuracy_level", 0) == kAllowsInt8 && op.bits == 4 && op.block % kRoundedInputs == 0;
  require_supported(!node.flag("weight_prepacked"), "weights that are packed for one device are not supported");
  require_supported(!node.has_input(4), "reordered groups (g_idx) are not supported");

  const Value x = node.input(0);
  const int64_t outputs = node.count("N");
  require(x.dimension(-1) == node.count("K"), "{} does not have K = {} columns", x.type(), node.count("K"));
  const auto rows = [&](size_t index) {
    return node.input(index).reshape({outputs, node.raw(index).size() / outputs});
  };
  Value zero_points;
  if (node.has_input(3)) {
    zero_points = node.raw(3).element() == DataType::UInt8 ? unpacked(rows(3), op.bits) : rows(3);
    zero_points = zero_points.slice(1, 0, divide_up(node.count("K"), op.block)).cast(DataType::Float32);
  }
  const std::vector<Value> parameters{rows(1), rows(2), zero_points, node.optional_input(5)};
  if (std::ranges::all_of(parameters, [](Value value) { return !value || value.is_constant(); })) {
    return node.set_output(x.apply(op, parameters));
  }
  std::vector<TensorId> inputs = ids_of(parameters);
  inputs.insert(inputs.begin(), x.id());
  node.set_output({node.lowering(), op.spell_out(node.lowering(), inputs)});
}

/// Only the rows that are read get dequantised.
void lower_gather_block_quantized(NodeLowering& node) {
  const Value data = node.input(0);
  const int axis = data.axis(node.integer("gather_axis", 0));
  const int block_axis = data.axis(node.integer("quantize_axis", 1));
  require_supported(axis != block_axis, "gathering along the quantised axis is not supported");
  // The reader has widened int4 and uint4 to bytes. Any other data is uint8, and packed along its last axis.
  const bool is_packed = narrow_bits(node.stored_code(0)) == 0;
  const int64_t bits = code_bits(node);
  require_supported(!is_packed || (data.element() == DataType::UInt8 && block_axis == data.rank() - 1),
                    "packed data must be uint8, and quantised along its last axis");

  const Value given = node.input(1).cast(DataType::Int64);
  const Extent length = data.dimension(axis);
  const Value indices = given.binary(BinaryKind::Max, -length).binary(BinaryKind::Min, length - 1);
  const int gathered_block_axis = block_axis < axis ? block_axis : block_axis + indices.rank() - 1;
  const auto gathered = [&](Value table) {
    return table.apply(Gather{axis}, {indices}).move_axis(gathered_block_axis, -1);
  };
  const auto codes_of = [&](Value table) { return is_packed ? unpacked(gathered(table), bits) : gathered(table); };

  const Value codes = codes_of(data);
  const Value scales = gathered(node.raw(2));
  const int64_t block = node.count("block_size", 128);
  require(scales.dimension(-1) == divide_up(codes.dimension(-1), block), "the scales {} do not fit {} in blocks of {}",
          node.raw(2).type(), data.type(), block);
  const Value zero_points = node.has_input(3) ? codes_of(node.input(3)).slice(-1, 0, scales.dimension(-1))
                                              : node.scalar(is_packed ? 1 << (bits - 1) : 0, DataType::Float32);
  const Value values(node.lowering(),
                     dequantize_blocks(node.lowering(), codes.id(), scales.id(), zero_points.id(), block));

  // An index that is out of range gives zeros.
  Extents mask_shape = indices.shape();
  mask_shape.insert(mask_shape.end(), data.rank() - axis - 1, 1);
  const Value is_inside = given.equals(indices).reshape(mask_shape);
  node.set_output(is_inside.select(values.move_axis(-1, gathered_block_axis), values.constant(0)));
}

}  // namespace edgewise::onnx
