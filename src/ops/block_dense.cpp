#include "ops/block_dense.h"

#include <cmath>

#include "base/checked.h"
#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/compose.h"
#include "ops/elements.h"
#include "ops/linear.h"

namespace edgewise {
namespace {

/// A NaN or an infinity makes them all NaN. Values too small for their steps to be normal become zeros.
void round_to_steps(std::span<float> values) {
  float largest = 0;
  for (const float value : values) largest = larger_of(largest, std::abs(value));
  const float step = largest / 127;
  const float inverse = step >= 0x1p-126F ? 127 / largest : 0;
  for (float& value : values) value = std::nearbyint(value * inverse) * step;
}

}  // namespace

void BlockDense::infer(Inference& inference) const {
  const TensorType& input = inference.input(kInput);
  const TensorType& codes = inference.input(kCodes);
  require(bits == 2 || bits == 4 || bits == 8, "weights cannot have {} bits", bits);
  require(block > 0 && block <= kMaxElements && block % 16 == 0, "weights cannot come in blocks of {}", block);
  require(!rounds_input || (bits == 4 && block % kRoundedInputs == 0), "these weights cannot meet rounded inputs");
  require(input.rank() > 0 && codes.rank() == 2 && codes.element == DataType::UInt8, "{} cannot be multiplied by {}",
          input, codes);
  const int64_t outputs = codes.shape[0];
  const int64_t blocks = divide_up(input.shape.back(), block);
  require_shape("codes", codes, {outputs, blocks * block * bits / 8});
  require_shape("scales", inference.input(kScales), {outputs, blocks});
  if (inference.has_input(kZeroPoints)) require_shape("zero points", inference.input(kZeroPoints), {outputs, blocks});
  if (inference.has_input(kBias)) require_shape("bias", inference.input(kBias), {outputs});
  for (const Input index : {kInput, kScales, kZeroPoints, kBias}) {
    if (inference.has_input(index))
      require_type(inference.input(index).element == DataType::Float32, kName, inference.input(index));
  }
  Shape shape = input.shape;
  shape.back() = outputs;
  inference.multiply_adds = checked_multiply(input.size(), outputs);
  inference.scratch_bytes = input.shape.back() * sizeof(float);
  inference.add_output(std::move(shape), DataType::Float32);
}

void BlockDense::trace(Tracing& tracing) const {
  Extents shape = tracing.shape(kInput);
  shape.back() = tracing.shape(kCodes).front();
  tracing.add_output(std::move(shape));
}

void BlockDense::run(const Operands& operands) const {
  const Tensor& codes = operands.input(kCodes);
  const Tensor* zero_points = operands.optional_input(kZeroPoints);
  const Tensor* bias = operands.optional_input(kBias);
  const int64_t depth = operands.input(kInput).shape().back();
  const int64_t outputs = codes.shape()[0];
  const int64_t blocks = divide_up(depth, block);
  const std::span x(reinterpret_cast<float*>(operands.scratch), depth);

  for (int64_t row = 0; row < operands.output().size() / outputs; ++row) {
    std::copy_n(operands.input(kInput).data<float>() + row * depth, depth, x.begin());
    for (int64_t first = 0; rounds_input && first < depth; first += kRoundedInputs) {
      round_to_steps(x.subspan(first, std::min(kRoundedInputs, depth - first)));
    }
    for (int64_t output = 0; output < outputs; ++output) {
      const uint8_t* packed = codes.data<uint8_t>() + output * codes.shape()[1];
      float sum = bias != nullptr ? bias->data<float>()[output] : 0;
      for (int64_t b = 0; b < blocks; ++b) {
        const int64_t at = output * blocks + b;
        const float zero =
            zero_points != nullptr ? zero_points->data<float>()[at] : static_cast<float>(1 << (bits - 1));
        float part = 0;
        for (int64_t k = b * block; k < std::min(depth, (b + 1) * block); ++k) {
          const int code = packed[k * bits / 8] >> (k * bits % 8) & ((1 << bits) - 1);
          part += x[k] * (static_cast<float>(code) - zero);
        }
        sum += part * operands.input(kScales).data<float>()[at];
      }
      operands.output().data<float>()[row * outputs + output] = sum;
    }
  }
}

TensorId BlockDense::spell_out(GraphBuilder& builder, const std::vector<TensorId>& inputs) const {
  const auto input = [&](Input index) { return index < inputs.size() ? inputs[index] : kNoTensor; };
  const TensorId zero_points =
      input(kZeroPoints) != kNoTensor ? input(kZeroPoints) : builder.add_scalar(1 << (bits - 1));
  const TensorId codes =
      slice(builder, unpack_codes(builder, input(kCodes), bits), 1, 0, builder.extent(inputs[0], -1));
  const TensorId weights = dequantize_blocks(builder, codes, input(kScales), zero_points, block);
  return builder.add(Dense{}, {input(kInput), weights, input(kBias)});
}

TensorId unpack_codes(GraphBuilder& builder, TensorId packed, int64_t bits) {
  if (bits == 8) return packed;
  Extents shape = builder.extents(packed);
  require(!shape.empty(), "packed codes cannot be a scalar");
  shape.back() *= 8 / bits;
  // With a whole axis of bytes for each shift, the kernels' rows are long.
  const TensorId shifts =
      binary_scalar(builder, BinaryKind::Mul, iota(builder, 8 / bits, DataType::UInt8), static_cast<double>(bits));
  const TensorId shifted =
      binary(builder, BinaryKind::ShiftRight, unsqueeze(builder, packed, -2), unsqueeze(builder, shifts, 1));
  return reshape(builder, move_axis(builder, binary_scalar(builder, BinaryKind::And, shifted, (1 << bits) - 1), -2, -1),
                 shape);
}

TensorId dequantize_blocks(GraphBuilder& builder, TensorId codes, TensorId scales, TensorId zero_points,
                           int64_t block) {
  const int64_t length = builder.dimension(codes, -1);
  const auto spread = [&](TensorId per_block) {
    per_block = cast(builder, per_block, DataType::Float32);
    if (builder.rank(per_block) == 0) return per_block;
    return slice(builder, repeat_each(builder, per_block, -1, std::min(block, length)), -1, 0, length);
  };
  const TensorId centred =
      binary(builder, BinaryKind::Sub, cast(builder, codes, DataType::Float32), spread(zero_points));
  return binary(builder, BinaryKind::Mul, centred, spread(scales));
}

}  // namespace edgewise
