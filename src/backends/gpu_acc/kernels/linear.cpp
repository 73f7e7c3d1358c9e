#include "backends/gpu_acc/kernels/linear.h"

#include "base/sha256.h"
#include "ops/elements.h"

namespace edgewise::gpu_acc {

void read_weights(const LinearView& layer, const Tensor& from, int64_t output, std::vector<float>& row, bool scaled) {
  row.resize(layer.taps() * layer.depth());
  load_stored(from, {output * std::ssize(row), std::ssize(row)}, row.data());
  if (is_float(layer.weights.element)) return;
  const auto zero_point = static_cast<float>(layer.weights.quantization.zero_point(output));
  const float scale = scaled ? layer.weights.quantization.scale(output) : 1;
  for (float& value : row) value = (value - zero_point) * scale;
}

std::string weights_key(const LinearView& layer) {
  const Quantization& quantization = layer.weights.quantization;
  const auto bytes = [](const auto& values) {
    return std::string_view(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0]));
  };
  return Sha256().add(bytes(quantization.scales)).add(bytes(quantization.zero_points)).hex();
}

DeviceTensor bias_of(const Recorder& recorder, const LinearView& layer, std::span<const int32_t> extra) {
  Tensor bias({layer.has_float_input() ? DataType::Float32 : DataType::Int32, {layer.outputs()}});
  if (layer.bias_id != kNoTensor)
    std::copy_n(ConstantValues(recorder.graph.tensors[layer.bias_id])->data(), bias.byte_size(), bias.data());
  for (size_t i = 0; i < extra.size(); ++i) bias.data<uint32_t>()[i] += extra[i];
  return recorder.table(bias);
}

DeviceTensor zero_points_of(const Recorder& recorder, const Quantization& quantization, int64_t channels) {
  std::vector<int32_t> zero_points;
  for (int64_t i = 0; i < channels; ++i) zero_points.push_back(quantization.zero_point(i));
  return recorder.table(zero_points);
}

Refusal check_products(const TensorType& input, const TensorType& weights, const TensorType& output) {
  if (input.element == DataType::Float32) return std::nullopt;
  const bool raw = output.element == DataType::Int32 && !is_quantized(output);
  if (is_8_bit(input.element) && is_8_bit(weights.element) &&
      (raw || (is_8_bit(output.element) && is_quantized(output))))
    return std::nullopt;
  return fmt::format("there is no GPU kernel for {} times {} with {} output", input.element, weights.element,
                     output.element);
}

void finish_sums(const Recorder& recorder, KernelWriter& kernel, const TensorType& input, const TensorType& weights,
                 const TensorType& output, Clamp clamp, Rounding rounding) {
  // Even an open clamp is applied, so that layers with and without an activation share a kernel.
  if (is_float(output.element)) return kernel.then(true, limited(kernel, kernel.result, clamp));
  std::string steps = kernel.result;
  if (is_quantized(output)) {
    std::vector<float> factors;
    std::vector<int32_t> multipliers;
    std::vector<int32_t> shifts;
    for (int64_t i = 0; i < output.shape.back(); ++i) {
      const Rescale rescale = Rescale::of_sums(input.quantization.scale(), weights.quantization.scale(i),
                                               output.quantization.scale(), rounding);
      factors.push_back(rescale.factor);
      multipliers.push_back(rescale.multiplier);
      shifts.push_back(rescale.shift);
    }
    const auto own = [&](const auto& values) {
      return fmt::format("read_{}(slice)", kernel.input(recorder.table(values)));
    };
    steps = rounding == Rounding::NearestEven
                ? fmt::format("whole(rint(convert_float4({}) * {}))", steps, own(factors))
                : fmt::format("rescale({}, {}, {})", steps, own(multipliers), own(shifts));
  }
  kernel.then(false, from_steps(kernel, steps, Quantizer::of(output, clamp, rounding)));
}

Refusal check_linear(const CompileContext& context, const Node& node) {
  const LinearView layer(context.graph, node);
  if (!context.graph.is_constant(layer.weights_id) ||
      (layer.bias_id != kNoTensor && !context.graph.is_constant(layer.bias_id))) {
    return "the weights or the bias are computed during the run, and the GPU needs constants";
  }
  if (Refusal refusal = layer.is_dense() ? Refusal() : check_window(layer.window)) return refusal;
  return check_products(layer.input, layer.weights, layer.output);
}

KernelWriter write_linear(Recorder& recorder, const Node& node) {
  const LinearView layer(recorder.graph, node);
  DeviceTensor x = recorder.tensor(node.inputs[0]);
  if (layer.is_dynamic()) x = snap_to_own_range(recorder, layer, x);
  KernelWriter kernel = (layer.is_depthwise() ? depthwise : convolution)(recorder, layer, x);
  finish_sums(recorder, kernel, layer.input, layer.weights, layer.output, layer.clamp, layer.rounding);
  return kernel;
}

}  // namespace edgewise::gpu_acc
