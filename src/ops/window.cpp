#include "ops/window.h"

#include "base/checked.h"
#include "graph/types.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

void check(const WindowAxis& axis, int64_t least_padding) {
  const auto within = [](int64_t value, int64_t least) { return value >= least && value <= kMaxElements; };
  require(within(axis.size, 1) && within(axis.stride, 1) && within(axis.dilation, 1),
          "a window cannot have size {}, stride {} and dilation {}", axis.size, axis.stride, axis.dilation);
  require(within(axis.pad_before, least_padding) && within(axis.pad_after, least_padding),
          "a window cannot have the padding {} and {}", axis.pad_before, axis.pad_after);
}

struct TapVisitor {
  const WindowWalk& walk;
  Index position;
  FunctionRef<void(int64_t, int64_t)> visit;

  void descend(size_t index, int64_t tap, int64_t pixel) const {
    if (index == walk.window.size()) return visit(tap, pixel);
    const WindowAxis& axis = walk.window[index];
    const int64_t length = walk.input[index];
    if (!walk.transposed) {
      const auto [first, end] = axis.taps_within(position[index], 0, length);
      for (int64_t t = first; t < end; ++t) {
        descend(index + 1, tap * axis.size + t, pixel * length + axis.source(position[index], t));
      }
      return;
    }
    for (int64_t t = 0; t < axis.size; ++t) {
      const int64_t distance = position[index] - axis.source(0, t);
      if (distance < 0 || distance % axis.stride != 0 || distance / axis.stride >= length) continue;
      descend(index + 1, tap * axis.size + t, pixel * length + distance / axis.stride);
    }
  }
};

}  // namespace

int64_t WindowAxis::output_length(int64_t input_length) const {
  check(*this, 0);
  if (input_length == 0 && pad_before + pad_after < extent()) return 0;
  const int64_t padded = input_length + pad_before + pad_after;
  require(padded >= extent(), "a window of extent {} does not fit in a padded length of {}", extent(), padded);
  return (padded - extent()) / stride + 1;
}

int64_t WindowAxis::transposed_length(int64_t input_length) const {
  check(*this, -kMaxElements);
  const int64_t full = checked_add((input_length - 1) * stride, extent());
  const int64_t length = checked_add(full, -pad_before - pad_after);
  require(length >= 0, "the padding {} and {} exceeds an output of length {}", pad_before, pad_after, full);
  return length;
}

std::array<int64_t, 2> WindowAxis::taps_within(int64_t output, int64_t low, int64_t high) const {
  const auto taps_below = [&](int64_t bound) {
    const int64_t distance = std::max<int64_t>(bound - source(output, 0), 0);
    return std::min(size, dilation == 1 ? distance : divide_up(distance, dilation));
  };
  return {taps_below(low), taps_below(high)};
}

void WindowAxis::pad_same(int64_t input_length, bool extra_before) {
  pad_before = pad_after = 0;
  check(*this, 0);
  const int64_t total = std::max<int64_t>((divide_up(input_length, stride) - 1) * stride + extent() - input_length, 0);
  pad_before = extra_before ? total - total / 2 : total / 2;
  pad_after = total - pad_before;
}

Shape windowed_shape(const Window& window, const Shape& input, bool transposed) {
  require(input.size() == window.size() + 2, "a window over {} axes needs an input of {} dimensions, not {}",
          window.size(), window.size() + 2, Dims{input});
  Shape output = input;
  int64_t taps = 1;
  for (size_t i = 0; i < window.size(); ++i) {
    output[i + 1] = transposed ? window[i].transposed_length(input[i + 1]) : window[i].output_length(input[i + 1]);
    taps = checked_multiply(taps, window[i].size);
  }
  return output;
}

Extents windowed_extents(const Window& window, Extents shape, bool transposed) {
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    const int64_t overhang = axis.extent() - axis.pad_before - axis.pad_after;
    Extent& length = shape[i + 1];
    if (transposed) {
      length = (length - 1) * axis.stride + overhang;
    } else if (length >= overhang) {
      length = (length - overhang) / axis.stride + 1;
    }
  }
  return shape;
}

void WindowWalk::for_each_tap(int64_t output_pixel, FunctionRef<void(int64_t, int64_t)> visit) const {
  TapVisitor{*this, coordinates_of(output_pixel, output), visit}.descend(0, 0, 0);
}

}  // namespace edgewise
