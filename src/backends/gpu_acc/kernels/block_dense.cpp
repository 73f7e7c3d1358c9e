// Dense layers whose weights stay at 2, 4 or 8 bits on the device. A work item expands the weights of four outputs, and
// uses them for eight rows; or, for a single row, a team shares each sum.
#include "ops/block_dense.h"

#include <cstring>

#include "backends/gpu_acc/kernels/teams.h"

namespace edgewise::gpu_acc {
namespace {

/// From a row for each output to [output slice, column, 4], for values of 32 bits.
DeviceTensor by_output_slice(const Recorder& recorder, TensorId id, DataType element) {
  const TensorType& type = recorder.graph.type(id);
  const int64_t outputs = type.shape[0];
  const auto columns = static_cast<int64_t>(type.byte_size() / outputs / 4);
  return recorder.weights(id, {element, {divide_up(outputs, 4), columns, 4}}, "by output slice",
                          [&](const Tensor& from, Tensor& to) {
                            for (int64_t output = 0; output < outputs; ++output) {
                              for (int64_t column = 0; column < columns; ++column) {
                                std::memcpy(to.data() + ((output / 4 * columns + column) * 4 + output % 4) * 4,
                                            from.data() + (output * columns + column) * 4, 4);
                              }
                            }
                          });
}

/// The rounding of BlockDense::rounds_input, which leaves floats.
DeviceTensor round_to_steps(Recorder& recorder, const DeviceTensor& x) {
  KernelWriter kernel("round", x.shape, true);
  kernel.input("x", x);
  kernel.define("RUN", std::to_string(kRoundedInputs / 4));
  kernel.start_per_slice();
  kernel.add(R"(
    float4 peak = (float4)(0);
    for (int s = 0; s < RUN; ++s) peak = larger(peak, fabs(read_x(pixel * slices + min(slice / RUN * RUN + s, slices - 1))));
    peak = larger(peak, peak.zwxy);
    peak = larger(peak, peak.yxwz);
    const float unit = peak.x / 127.0f, inverse = unit >= FLT_MIN ? 127.0f / peak.x : 0.0f;
    store(pixel, slice, rint(read_x(pixel * slices + slice) * inverse) * unit);)");
  return recorder.emit(std::move(kernel), DataType::Float32);
}

}  // namespace

Refusal check_block_dense(const CompileContext& context, const Node& node) {
  for (const BlockDense::Input input : {BlockDense::kCodes, BlockDense::kScales, BlockDense::kZeroPoints}) {
    if (node.input(input) != kNoTensor && !context.graph.is_constant(node.input(input)))
      return "the weights are computed during the run, and the GPU needs constants";
  }
  return std::nullopt;
}

KernelWriter write_block_dense(Recorder& recorder, const Node& node) {
  const BlockDense& op = *node.op.as<BlockDense>();
  const Shape& shape = recorder.graph.shape(node.output());
  DeviceTensor x = recorder.tensor(node.inputs[BlockDense::kInput]);
  if (op.rounds_input) x = round_to_steps(recorder, x);
  const DeviceTensor codes = by_output_slice(recorder, node.inputs[BlockDense::kCodes], DataType::Int32);
  const DeviceTensor scales = by_output_slice(recorder, node.inputs[BlockDense::kScales], DataType::Float32);
  const bool shares = x.pixels() == 1;
  const Tile tile{shares ? 1 : 8, 4};  // Here the columns number a slice's inputs.

  KernelWriter kernel(fmt::format("blocks {}-bit {}", op.bits, shares ? "gemv" : "8x4"), shape, true);
  kernel.input("x", x, recorder.repeated_reading(x));
  kernel.input("codes", codes);
  kernel.input("scales", scales);
  kernel.integers({{"span", x.slices()}, {"words", codes.shape[1]}, {"blocks", scales.shape[1]}});
  kernel.define("BITS", std::to_string(op.bits));
  kernel.define("WORDS_PER_BLOCK", std::to_string(op.block * op.bits / 32));
  if (node.input(BlockDense::kZeroPoints) != kNoTensor) {
    kernel.input("zeros", by_output_slice(recorder, node.input(BlockDense::kZeroPoints), DataType::Float32));
  } else {
    kernel.define("read_zeros(at)", "(float4)(1 << (BITS - 1))");
  }
  if (shares) {
    form_teams(kernel, recorder.traits, slices_of(shape), codes.shape[1]);
    kernel.add("const int slice = job, first = 0;");
  } else {
    kernel.grid = {{slices_of(shape), divide_up(x.pixels(), tile.rows), 1}};
    kernel.add(R"(
    const int slice = get_global_id(0), first = get_global_id(1) * 8, member = 0, team = 1;
    if (slice >= slices || first >= pixels) return;)");
  }
  kernel.add(R"(
    const int at$r = min(first + $r, pixels - 1) * span;
    float4 sum$r = (float4)(0);
    for (int word = member; word < words; word += team) {
      const int block = slice * blocks + word / WORDS_PER_BLOCK;
      const float4 scale = read_scales(block), zero = read_zeros(block);
      const int4 packed = read_codes(slice * words + word);
      for (int part = 0; part < 8 / BITS; ++part) {
        const int s = word * (8 / BITS) + part;
        if (s >= span) break;
        const float4 w$c = (convert_float4((packed >> ((4 * part + $c) * BITS)) & ((1 << BITS) - 1)) - zero) * scale;
        const float4 in$r = read_x(at$r + s);
        sum$r += in$r.s$c * w$c;
      }
    })",
             tile);
  if (shares) combine(kernel, "sum0", "plus");
  kernel.add(shares ? "if (member == 0 && !spare) store(0, slice, sum0);" : "store(first + $r, slice, sum$r);", tile);
  if (node.input(BlockDense::kBias) != kNoTensor) {
    const std::string bias = kernel.input(recorder.tensor(node.input(BlockDense::kBias)));
    kernel.then(true, fmt::format("{} + read_{}(slice)", kernel.result, bias));
  }
  return kernel;
}

}  // namespace edgewise::gpu_acc
