#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "graph/extent.h"

namespace edgewise {

/// How a convolution's or a pool's window moves along one spatial axis.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  int64_t extent() const { return (size - 1) * dilation + 1; }
  /// The input position of a tap, which may lie in the padding.
  int64_t source(int64_t output, int64_t tap) const { return output * stride - pad_before + tap * dilation; }
  /// Checks the attributes, and that the window fits.
  int64_t output_length(int64_t input_length) const;
  /// The same for a transposed convolution, whose padding crops the output.
  int64_t transposed_length(int64_t input_length) const;
  /// The taps [first, end) of an output position that fall on input positions [low, high).
  std::array<int64_t, 2> taps_within(int64_t output, int64_t low, int64_t high) const;
  /// Pads so that the output length is ceil(input / stride). An odd element goes after, unless `extra_before`.
  void pad_same(int64_t input_length, bool extra_before = false);

  bool operator==(const WindowAxis&) const = default;
};

/// One entry per spatial axis: two for [N, H, W, C], or three. Readers turn one axis into two, with a height of 1.
using Window = std::vector<WindowAxis>;

/// The output's shape for an input [N, spatial..., C], still with the input's channels. Checks the window.
std::vector<int64_t> windowed_shape(const Window& window, const std::vector<int64_t>& input, bool transposed = false);
/// The same for a window that has been checked.
Extents windowed_extents(const Window& window, Extents shape, bool transposed = false);

/// A window over the images of a tensor. Taps and pixels are numbered in row-major order, within one image.
struct WindowWalk {
  std::span<const WindowAxis> window;
  std::span<const int64_t> input;  ///< The spatial lengths.
  std::span<const int64_t> output;
  bool transposed = false;

  /// Visits each tap that joins an input pixel to this output pixel.
  void for_each_tap(int64_t output_pixel, FunctionRef<void(int64_t tap, int64_t input_pixel)> visit) const;
};

}  // namespace edgewise
