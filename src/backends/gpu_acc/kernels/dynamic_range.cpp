#include <numeric>

#include "backends/gpu_acc/kernels/linear.h"
#include "backends/gpu_acc/kernels/teams.h"

namespace edgewise::gpu_acc {
namespace {

/// DynamicRange::quantize: declares `scale` and `steps`, from `real` and its row's `low` and `high`.
std::string_view stepping_of(InputQuantization mode) {
  if (mode == InputQuantization::SymmetricRows) {
    return R"(
    const float scale = fmax(-low, high) / 127.0f;
    const float4 steps = limited(round(real * (127.0f / fmax(-low, high))), -127.0f, 127.0f);)";
  }
  if (mode == InputQuantization::AsymmetricRows) {
    return R"(
    const float scale = (high - low) / 255.0f, zero = round(-128.0f - low / (high - low) * 255.0f);
    const float4 steps = limited(round(zero + real * (1.0f / scale)), -128.0f, 127.0f) - zero;)";
  }
  return R"(
    const float scale = (high - low) / 255.0f, zero = rint(-low / scale);
    const float4 steps = limited(rint(real / scale), -zero, 255.0f - zero);)";
}

}  // namespace

DeviceTensor snap_to_own_range(Recorder& recorder, const LinearView& layer, const DeviceTensor& x) {
  const int rank = layer.input.rank();
  const int first = layer.input_quantization == InputQuantization::AsymmetricTensor ? 0
                    : layer.is_dense()                                              ? rank - 1
                                                                                    : 1;
  std::vector<int> axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  KernelWriter kernel("snap", x.shape, true);
  kernel.input("x", x);
  kernel.input("lows", recorder.emit(reduction(recorder, x, axes, ReduceKind::Min), DataType::Float32));
  kernel.input("highs", recorder.emit(reduction(recorder, x, axes, ReduceKind::Max), DataType::Float32));
  kernel.integers({{"row_pixels", product(x.shape, first, rank - 1)}});
  kernel.start_per_slice();
  kernel.add(R"(
    const float low = fmin(read_lows(pixel / row_pixels).s0, 0.0f), high = fmax(read_highs(pixel / row_pixels).s0, 0.0f);
    const float4 real = read_x(pixel * slices + slice);)");
  kernel.add(stepping_of(layer.input_quantization));
  kernel.add("store(pixel, slice, low < high ? steps * scale : (float4)(0));");
  return recorder.emit(std::move(kernel), recorder.storage_of(DataType::Float32));
}

}  // namespace edgewise::gpu_acc
