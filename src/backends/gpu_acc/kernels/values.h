// Expressions that many kernels need. Each takes OpenCL code, adds the parameters that it uses, and returns code.
#pragma once

#include <string>
#include <string_view>

#include "backends/gpu_acc/kernels/kernels.h"
#include "ops/requantization.h"
#include "ops/window.h"

namespace edgewise::gpu_acc {

/// The real values of a float tensor, or of one that is quantised as a whole.
std::string real_of(KernelWriter& kernel, std::string_view value, const TensorType& type);
/// The other way, through a fused activation.
std::string from_real(KernelWriter& kernel, std::string_view real, const TensorType& type, Clamp clamp,
                      Rounding rounding);
/// Quantizer::from_steps.
std::string from_steps(KernelWriter& kernel, std::string_view steps, const Quantizer& quantizer);
/// Rescale::apply, in fixed point.
std::string rescaled(KernelWriter& kernel, std::string_view value, const Rescale& rescale);
std::string limited(KernelWriter& kernel, std::string_view real, Clamp clamp);

/// For the epilogue: the slice of an operand that is broadcast to the kernel's shape.
std::string broadcast_slice(KernelWriter& kernel, const DeviceTensor& operand);

/// Adds `height`, `width` and `in_slices` of the input, and `size_`, `stride_`, `dilation_` and `pad_` with y and x.
void add_window(KernelWriter& kernel, const Window& window, const DeviceTensor& input);

/// Refuses a window that those parameters cannot describe.
Refusal check_window(const Window& window);
/// Refuses all but float32, and 8-bit values that are quantised as a whole.
Refusal check_float_or_8_bit(const CompileContext& context, const Node& node);
/// For a node that computes its output in floats: refuses an integer one in exact mode.
Refusal check_inexact(const CompileContext& context, const Node& node);

}  // namespace edgewise::gpu_acc
