#pragma once

#include <cstdint>
#include <vector>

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
  /// Pads so that the output length is ceil(input / stride). An odd element goes after, unless `extra_before`.
  void pad_same(int64_t input_length, bool extra_before = false);

  bool operator==(const WindowAxis&) const = default;
};

/// One entry per spatial axis: two for [N, H, W, C], or three. Readers turn one axis into two, with a height of 1.
using Window = std::vector<WindowAxis>;

}  // namespace edgewise
