#include "ops/block_weights.h"

#include "base/checked.h"
#include "ops/block_dense.h"
#include "ops/checks.h"
#include "ops/code_packing.h"
#include "ops/compose.h"
#include "ops/movement.h"
#include "ops/stored_matrix.h"

namespace edgewise {

void DequantizeBlocks::infer(Inference& inference) const {
  const TensorType& codes = inference.input(0);
  require_type(is_integer(codes.element) && codes.rank() > 0, kName, codes);
  require(block > 0, "weights cannot come in blocks of {}", block);
  const int64_t blocks = product(codes.shape, 0, codes.rank() - 1) * divide_up(codes.shape.back(), block);
  for (size_t index = 1; index < (inference.has_input(2) ? 3 : 2); ++index) {
    const TensorType& table = inference.input(index);
    require(table.size() == blocks && table.element != DataType::Complex64, "{} has no value per block", table);
  }
  inference.add_output(codes.shape, DataType::Float32);
}

void DequantizeBlocks::run(const Operands& operands) const {
  const Tensor& codes = operands.input(0);
  const Tensor* zero_points = operands.optional_input(2);
  const int64_t length = codes.shape().back();
  const int64_t blocks = divide_up(length, block);
  for (int64_t index = 0; index < operands.input(1).size(); ++index) {
    const double scale = number_at(operands.input(1), index);
    const double zero = zero_points != nullptr ? number_at(*zero_points, index) : 0;
    const int64_t column = index % blocks * block;
    const int64_t first = index / blocks * length + column;
    for (int64_t i = first; i < first + std::min(block, length - column); ++i) {
      operands.output().data<float>()[i] = static_cast<float>((number_at(codes, i) - zero) * scale);
    }
  }
}

TensorId dense_on_blocks(GraphBuilder& builder, TensorId x, TensorId weights, TensorId bias, bool may_round) {
  const std::optional<StoredMatrix> stored = stored_matrix(builder.graph().tensors[weights]);
  const auto* blocks = stored && stored->decoding ? stored->decoding->as<DequantizeBlocks>() : nullptr;
  if (blocks == nullptr || stored->transposed) return kNoTensor;
  const TensorType& type = stored->source.type;
  if (!is_8_bit(type.element) || blocks->block % 16 != 0 || blocks->block > type.shape[1] || type.size() == 0)
    return kNoTensor;

  const Shape table_shape{type.shape[0], divide_up(type.shape[1], blocks->block)};
  const auto table = [&](size_t index) {
    if (index >= stored->parameters.size() || !stored->parameters[index].constant) return kNoTensor;
    const GraphTensor& given = stored->parameters[index];
    return cast(builder, builder.add_constant({given.type.element, table_shape}, given.constant), DataType::Float32);
  };
  // Signed codes are moved up by half their range, which is also the zero point that BlockDense assumes.
  const bool is_signed = type.element == DataType::Int8;
  const double middle = 1 << (blocks->bits - 1);
  TensorId codes = builder.add_constant({DataType::UInt8, type.shape}, stored->source.constant);
  TensorId zero_points = table(1);
  if (is_signed) codes = binary_scalar(builder, BinaryKind::Add, codes, middle);
  if (is_signed && zero_points != kNoTensor) zero_points = binary_scalar(builder, BinaryKind::Add, zero_points, middle);
  if (!is_signed && zero_points == kNoTensor) zero_points = broadcast(builder, builder.add_scalar(0), table_shape);
  if (const int64_t missing = table_shape[1] * blocks->block - type.shape[1]; missing > 0) {
    codes = builder.add(Pad{{0, 0}, {0, missing}}, {codes});
  }
  if (blocks->bits < 8) codes = builder.add(PackCodes{{.radix = 1 << blocks->bits}}, {codes});
  const BlockDense op{blocks->bits, blocks->block,
                      may_round && blocks->bits == 4 && blocks->block % kRoundedInputs == 0};
  return builder.add(op, {x, codes, table(0), zero_points, bias});
}

}  // namespace edgewise
