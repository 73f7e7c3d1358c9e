#include "backends/gpu_acc/kernels/weights.h"

#include "backends/weight_cache.h"
#include "ops/elements.h"

namespace edgewise::gpu_acc {

WeightBlocks::WeightBlocks(const Recorder& recorder, const LinearView& layer, bool by_output) {
  const int64_t outputs = layer.outputs();
  const int64_t depth = layer.depth();
  const int64_t taps = layer.taps();
  const auto first_input = [&](int64_t output) { return output / (outputs / layer.groups) * depth; };
  for (int64_t output = 0; output < outputs; output += 4) {
    starts.push_back(static_cast<int32_t>(first_input(output) / 4));
    span = std::max(span, divide_up(first_input(std::min(output + 3, outputs - 1)) + depth, 4) - starts.back());
  }
  for (int32_t& start : starts) start = std::min(start, static_cast<int32_t>(slices_of(layer.input.shape) - span));

  const bool is_stored = is_8_bit(layer.weights.element);
  const DataType element = is_stored ? layer.weights.element : recorder.storage_of(DataType::Float32);
  const std::string layout = fmt::format("{} groups, by output {}, {}", layer.groups, by_output, weights_key(layer));
  const TensorType type{element, {std::ssize(starts), taps, span, 4, 4}};
  blocks = recorder.weights(layer.weights_id, type, layout, [&](const Tensor& from, Tensor& to) {
    const int64_t places = taps * span * 4;
    const int64_t output_step = by_output ? 4 : 1;
    const int64_t input_step = by_output ? 1 : 4;
    std::vector<float> row;
    std::vector<float> packed(places * 4);
    for (int64_t output = 0; output < outputs; ++output) {
      read_weights(layer, from, output, row, /*scaled=*/!is_stored);
      const auto zero = static_cast<float>(is_stored ? layer.weights.quantization.zero_point(output) : 0);
      const int64_t skipped = first_input(output) - int64_t{starts[output / 4]} * 4;
      for (int64_t tap = 0; tap < taps; ++tap) {
        float* own = &packed[tap * span * 16 + output % 4 * output_step];
        for (int64_t i = 0; i < span * 4; ++i) {
          const bool inside = i >= skipped && i < skipped + depth;
          own[i / 4 * 16 + i % 4 * input_step] = (inside ? row[tap * depth + i - skipped] : 0) + zero;
        }
      }
      if (output % 4 == 3 || output + 1 == outputs)
        save_stored(to, {output / 4 * places * 4, places * 4}, packed.data());
    }
  });
}

std::vector<int32_t> weight_sums(const Recorder& recorder, const LinearView& layer) {
  const std::string layout = fmt::format("GpuAcc: sums of {}, {}", layer.weights, weights_key(layer));
  const ConstantPtr& constant = recorder.graph.tensors[layer.weights_id].constant;
  const Bytes cached = recorder.context.weights.get(constant, layout, [&](const Bytes& bytes) {
    const Tensor from = Tensor::borrow(layer.weights, const_cast<std::byte*>(bytes.data()));
    std::vector<uint32_t> sums(layer.outputs());
    std::vector<float> row;
    for (int64_t output = 0; output < layer.outputs(); ++output) {
      read_weights(layer, from, output, row, /*scaled=*/false);
      for (const float weight : row) sums[output] += static_cast<int32_t>(weight);
    }
    return Bytes::copy_of(sums.data(), sums.size() * sizeof(uint32_t));
  });
  return {cached.data<int32_t>(), cached.data<int32_t>() + layer.outputs()};
}

}  // namespace edgewise::gpu_acc
