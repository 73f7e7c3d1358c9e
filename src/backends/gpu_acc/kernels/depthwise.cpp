// A work item computes one slice of four neighbouring pixels. For the usual windows it unrolls a row of taps, and loads
// each input once for all the pixels that use it.
#include "backends/gpu_acc/kernels/linear.h"
#include "ops/elements.h"

namespace edgewise::gpu_acc {
namespace {

constexpr int kPixelsPerItem = 4;

/// [tap, channel], as real values or as steps.
DeviceTensor depthwise_weights(const Recorder& recorder, const LinearView& layer) {
  const DataType element = layer.has_float_input() ? recorder.storage_of(DataType::Float32) : DataType::Int16;
  const TensorType type{element, {layer.taps(), layer.outputs()}};
  return recorder.weights(layer.weights_id, type, "depthwise " + weights_key(layer),
                          [&](const Tensor& from, Tensor& to) {
                            std::vector<float> row;
                            for (int64_t output = 0; output < layer.outputs(); ++output) {
                              read_weights(layer, from, output, row, /*scaled=*/layer.has_float_input());
                              save_stored(to, {output, layer.taps(), layer.outputs()}, row.data());
                            }
                          });
}

void add_unrolled_row(KernelWriter& kernel, int size, int stride) {
  kernel.add(R"(
      const VALUE in$r = fetch(left + $r);
      const VALUE w$c = read_weights((ky * size_x + $c) * slices + slice);)",
             {(kPixelsPerItem - 1) * stride + size, size});
  for (int tap = 0; tap < size; ++tap) {
    for (int pixel = 0; pixel < kPixelsPerItem; ++pixel)
      kernel.add(fmt::format("accumulate(sum{}, in{}, w{});", pixel, pixel * stride + tap, tap));
  }
}

}  // namespace

KernelWriter depthwise(Recorder& recorder, const LinearView& layer, const DeviceTensor& x) {
  const WindowAxis& along = layer.window[1];
  const Shape& shape = layer.output.shape;
  const bool unrolled = along.size <= 7 && along.stride <= 2 && along.dilation == 1;
  KernelWriter kernel(unrolled ? fmt::format("depthwise {} wide, stride {}", along.size, along.stride) : "depthwise",
                      shape, layer.has_float_input());
  const int64_t tiles = divide_up(shape[2], kPixelsPerItem);
  kernel.grid = {{x.slices(), shape[0] * shape[1] * tiles, 1}};
  kernel.input("source", x, recorder.repeated_reading(x));
  kernel.input("weights", depthwise_weights(recorder, layer));
  kernel.input("bias", bias_of(recorder, layer));
  add_window(kernel, layer.window, x);
  kernel.integers(
      {{"tiles", tiles}, {"lines", shape[0] * shape[1]}, {"out_height", shape[1]}, {"out_width", shape[2]}});
  const std::string offset =
      layer.has_float_input() ? "" : " - " + kernel.integer(layer.input.quantization.zero_point());
  kernel.define("fetch(x)",
                fmt::format("((uint)(x) < (uint)width ? read_source(at + (x) * slices){} : (VALUE)(0))", offset));
  kernel.define("accumulate(sum, in, w)", layer.has_float_input() ? "sum += in * w" : "sum = mad24(in, w, sum)");
  kernel.define("PIXELS", std::to_string(kPixelsPerItem));

  const Tile tile{kPixelsPerItem, 1};
  kernel.add(R"(
    const int slice = get_global_id(0), line = (int)get_global_id(1) / tiles, image = line / out_height;
    if (slice >= slices || line >= lines) return;
    const int first = ((int)get_global_id(1) - line * tiles) * PIXELS;
    const int top = (line - image * out_height) * stride_y - pad_y, left = first * stride_x - pad_x;
    VALUE sum$r = read_bias(slice);
    for (int ky = 0, y = top; ky < size_y; ++ky, y += dilation_y) {
      if (y < 0 || y >= height) continue;
      const int at = (image * height + y) * width * slices + slice;)",
             tile);
  if (unrolled) {
    add_unrolled_row(kernel, static_cast<int>(along.size), static_cast<int>(along.stride));
  } else {
    kernel.add(R"(
      for (int kx = 0, x = left; kx < size_x; ++kx, x += dilation_x) {
        const VALUE w = read_weights((ky * size_x + kx) * slices + slice);
        accumulate(sum$r, fetch(x + $r * stride_x), w);
      })",
               tile);
  }
  kernel.add("}\nif (first + $r < out_width) store(line * out_width + first + $r, slice, sum$r);", tile);
  return kernel;
}

}  // namespace edgewise::gpu_acc
