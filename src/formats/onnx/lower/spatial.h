// What convolutions and pools have in common. ONNX's are channels-first, and ours channels-last.
#pragma once

#include "formats/onnx/lower/node_lowering.h"
#include "ops/linear.h"

namespace edgewise::onnx {

/// The lengths of the axes after batch and channels, of which there must be one at least.
Extents spatial_shape(Value x);

/// From the attributes strides, dilations, pads and auto_pad. Has one entry per axis of the input, even if that is one.
Window window_of(const Attributes& attributes, const Shape& kernel, const Extents& input);
/// Whether auto_pad is SAME_UPPER or SAME_LOWER.
bool pads_same(const Attributes& attributes);
/// Whether it is SAME_LOWER, which puts an odd element of padding before rather than after.
bool pads_lower(const Attributes& attributes);

// A single spatial axis becomes the width of an image with one row.
Window as_planar(Window window);
/// [N, C, spatial...] to [N, spatial..., C], and likewise for a convolution's weights.
Value to_image(Value x);
/// The reverse, to a tensor of this rank.
Value from_image(Value image, int rank);

/// ONNX's Conv on any element types. `conv` supplies the attributes that are not ONNX's.
Value convolve(const Attributes& attributes, Value x, Value weights, Value bias, Conv conv = {});
Value average_pool(const Attributes& attributes, Value x);
/// Reduces the spatial axes to length 1.
Value global_pool(Value x, ReduceKind kind);

}  // namespace edgewise::onnx
