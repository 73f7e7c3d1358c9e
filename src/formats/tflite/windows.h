#pragma once

#include "formats/tflite/options.h"
#include "graph/types.h"
#include "ops/window.h"

namespace edgewise::tflite {

/// The window of a convolution or pool over an image [N, spatial..., C], given its two or three sizes.
inline Window window_over(const Extents& image, std::span<const int64_t> sizes, const Options& options) {
  require(image.size() == sizes.size() + 2, "expected {} dimensions, got {}", sizes.size() + 2, image);
  require(options.padding == Padding::Same || options.padding == Padding::Valid, "the padding is of an unknown kind");
  Window window = {{1, options.stride_d, options.dilation_d},
                   {1, options.stride_h, options.dilation_h},
                   {1, options.stride_w, options.dilation_w}};
  if (sizes.size() == 2) window.erase(window.begin());
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    axis.size = sizes[i];
    require(axis.size > 0 && axis.stride > 0 && axis.dilation > 0, "a window has size {}, stride {} and dilation {}",
            axis.size, axis.stride, axis.dilation);
    // The padding depends only on what the stride leaves over.
    if (options.padding == Padding::Same) axis.pad_same((image[i + 1] % axis.stride).settled());
  }
  return window;
}

}  // namespace edgewise::tflite
