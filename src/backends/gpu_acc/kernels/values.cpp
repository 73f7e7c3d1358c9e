#include "backends/gpu_acc/kernels/values.h"

#include "base/text.h"

namespace edgewise::gpu_acc {

std::string real_of(KernelWriter& kernel, std::string_view value, const TensorType& type) {
  if (is_float(type.element)) return std::string(value);
  return fmt::format("((convert_float4({}) - {}) * {})", value,
                     kernel.real(static_cast<float>(type.quantization.zero_point())),
                     kernel.real(type.quantization.scale()));
}

std::string from_real(KernelWriter& kernel, std::string_view real, const TensorType& type, Clamp clamp,
                      Rounding rounding) {
  if (is_float(type.element)) return clamp.is_open() ? std::string(real) : limited(kernel, real, clamp);
  const std::string steps = fmt::format("whole({}(({}) / {}))", rounding == Rounding::NearestEven ? "rint" : "round",
                                        real, kernel.real(type.quantization.scale()));
  return from_steps(kernel, steps, Quantizer::of(type, clamp, rounding));
}

std::string from_steps(KernelWriter& kernel, std::string_view steps, const Quantizer& quantizer) {
  return fmt::format("stored({}, {}, {}, {})", steps, kernel.integer(quantizer.range.min - quantizer.zero_point),
                     kernel.integer(quantizer.range.max - quantizer.zero_point), kernel.integer(quantizer.zero_point));
}

std::string rescaled(KernelWriter& kernel, std::string_view value, const Rescale& rescale) {
  return fmt::format("rescale({}, (int4)({}), (int4)({}))", value, kernel.integer(rescale.multiplier),
                     kernel.integer(rescale.shift));
}

std::string limited(KernelWriter& kernel, std::string_view real, Clamp clamp) {
  return fmt::format("limited({}, {}, {})", real, kernel.real(clamp.min), kernel.real(clamp.max));
}

std::string broadcast_slice(KernelWriter& kernel, const DeviceTensor& operand) {
  const Shape& shape = kernel.shape();
  std::vector<std::string> terms;
  if (operand.pixels() == 1) {
    terms = {"0"};
  } else if (operand.pixels() == pixels_of(shape)) {
    terms = {"pixel"};
  } else {
    Shape own = operand.shape;
    own.insert(own.begin(), shape.size() - own.size(), 1);
    // One term for each run of axes along which the operand does not repeat, from the innermost.
    int64_t divisor = 1;
    int64_t stride = 1;
    for (int axis = static_cast<int>(shape.size()) - 2; axis >= 0; --axis) {
      int64_t run = 1;
      for (; axis >= 0 && own[axis] == shape[axis]; --axis) run *= shape[axis];
      if (run > 1) {
        terms.push_back(
            fmt::format("pixel / {} % {} * {}", kernel.integer(divisor), kernel.integer(run), kernel.integer(stride)));
      }
      divisor *= run * (axis >= 0 ? shape[axis] : 1);
      stride *= run;
    }
  }
  const std::string name = kernel.input(operand);
  if (operand.channels() == 1) return fmt::format("(read_{}({})).xxxx", name, join(terms, " + "));
  return fmt::format("read_{}(({}) * slices + slice)", name, join(terms, " + "));
}

void add_window(KernelWriter& kernel, const Window& window, const DeviceTensor& input) {
  const WindowAxis& y = window[0];
  const WindowAxis& x = window[1];
  kernel.integers({{"height", input.shape[1]}, {"width", input.shape[2]}, {"in_slices", input.slices()}});
  kernel.integers({{"size_y", y.size}, {"stride_y", y.stride}, {"dilation_y", y.dilation}, {"pad_y", y.pad_before}});
  kernel.integers({{"size_x", x.size}, {"stride_x", x.stride}, {"dilation_x", x.dilation}, {"pad_x", x.pad_before}});
}

Refusal check_window(const Window& window) {
  if (window.size() != 2) return fmt::format("there is no GPU kernel for a window over {} axes", window.size());
  // Keeps positions, and sums of 8-bit values over the window, within 32 bits.
  constexpr int64_t kLimit = 1 << 22;
  for (const WindowAxis& axis : window) {
    if (std::max({axis.extent(), axis.stride, std::abs(axis.pad_before), std::abs(axis.pad_after)}) > kLimit ||
        window[0].size * window[1].size > kLimit) {
      return "the window is too large for the GPU's kernels";
    }
  }
  return std::nullopt;
}

Refusal check_float_or_8_bit(const CompileContext& context, const Node& node) {
  std::vector<TensorId> ids = node.inputs;
  ids.push_back(node.output());
  for (const TensorId id : ids) {
    const TensorType& type = context.graph.type(id);
    if (type.quantization.per_axis()) return "there is no GPU kernel for activations with a scale per channel";
    if (type.element != DataType::Float32 && !(is_8_bit(type.element) && is_quantized(type))) {
      return fmt::format("there is no GPU kernel for {} on {} {} values", node.op.name(),
                         is_quantized(type) ? "quantised" : "plain", type.element);
    }
  }
  return std::nullopt;
}

Refusal check_inexact(const CompileContext& context, const Node& node) {
  if (!context.exact || is_float(context.graph.type(node.output()).element)) return std::nullopt;
  return fmt::format("exact mode is on, and the GPU may round a quantised {} one step away", node.op.name());
}

}  // namespace edgewise::gpu_acc
