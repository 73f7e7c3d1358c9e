#include "formats/tflite/option_layouts.h"

#include <algorithm>
#include <cctype>

namespace edgewise::tflite {

std::span<const OptionLayout> option_layouts() {
  using O = Options;
  // clang-format off
  static const std::vector<OptionLayout> layouts = {
      {"Conv2D", 1, 1,
       {&O::padding, &O::stride_w, &O::stride_h, &O::activation, &O::dilation_w, &O::dilation_h,
        &O::quantized_bias_type}},
      {"DepthwiseConv2D", 1, 2,
       {&O::padding, &O::stride_w, &O::stride_h, &O::depth_multiplier, &O::activation, &O::dilation_w, &O::dilation_h}},
      {"LSHProjection", 1, 4, {&O::mode}},
      {"Pool2D", 1, 5, {&O::padding, &O::stride_w, &O::stride_h, &O::filter_w, &O::filter_h, &O::activation}},
      {"SVDF", 1, 6, {&O::rank, &O::activation, &O::asymmetric_quantize_inputs}},
      {"RNN", 1, 7, {&O::activation, &O::asymmetric_quantize_inputs}},
      {"FullyConnected", 1, 8,
       {&O::activation, &O::mode, &O::keep_dims, &O::asymmetric_quantize_inputs, &O::quantized_bias_type}},
      {"Softmax", 1, 9, {&O::beta}},
      {"Concatenation", 1, 10, {&O::axis, &O::activation}},
      {"Add", 1, 11, {&O::activation, {}}},  // pot_scale_int16 only picks a quicker kernel, as for Sub.
      {"L2Norm", 1, 12, {&O::activation}},
      {"LocalResponseNormalization", 1, 13, {&O::radius, &O::bias, &O::alpha, &O::beta}},
      {"LSTM", 1, 14, {&O::activation, &O::cell_clip, &O::projection_clip, &O::mode, &O::asymmetric_quantize_inputs}},
      {"ResizeBilinear", 1, 15, {{}, {}, &O::align_corners, &O::half_pixel_centers}},  // The size is an input now.
      {"Reshape", 1, 17, {&O::dims}},
      {"SpaceToDepth", 1, 19, {&O::block_size}},
      {"EmbeddingLookupSparse", 1, 20, {&O::mode}},
      {"Mul", 1, 21, {&O::activation}},
      {"Gather", 1, 23, {&O::axis, &O::batch_axis}},
      {"Reducer", 1, 27, {&O::keep_dims}},
      {"Sub", 1, 28, {&O::activation, {}}},
      {"Div", 1, 29, {&O::activation}},
      {"Squeeze", 1, 30, {&O::dims}},
      {"SequenceRNN", 1, 31, {&O::time_major, &O::activation, &O::asymmetric_quantize_inputs}},
      {"StridedSlice", 1, 32,
       {&O::begin_mask, &O::end_mask, &O::ellipsis_mask, &O::new_axis_mask, &O::shrink_axis_mask, &O::end_is_offset}},
      {"Split", 1, 35, {&O::count}},
      {"ArgMax", 1, 40, {&O::mode}},
      {"TransposeConv", 1, 49, {&O::padding, &O::stride_w, &O::stride_h, &O::activation, &O::quantized_bias_type}},
      {"ArgMin", 1, 57, {&O::mode}},
      {"FakeQuant", 1, 58, {&O::min, &O::max, &O::bits, &O::narrow_range}},
      {"Pack", 1, 59, {&O::count, &O::axis}},
      {"OneHot", 1, 61, {&O::axis}},
      {"Unpack", 1, 64, {&O::count, &O::axis}},
      {"BidirectionalSequenceLSTM", 1, 69,
       {&O::activation, &O::cell_clip, &O::projection_clip, &O::merge_outputs, &O::bidirectional_lstm_time_major,
        &O::asymmetric_quantize_inputs}},
      {"BidirectionalSequenceRNN", 1, 70,
       {&O::time_major, &O::activation, &O::merge_outputs, &O::asymmetric_quantize_inputs}},
      {"UnidirectionalSequenceLSTM", 1, 71,
       {&O::activation, &O::cell_clip, &O::projection_clip, &O::time_major, &O::asymmetric_quantize_inputs,
        &O::diagonal_recurrence}},
      {"ResizeNearestNeighbor", 1, 74, {&O::align_corners, &O::half_pixel_centers}},
      {"LeakyRelu", 1, 75, {&O::alpha}},
      {"MirrorPad", 1, 77, {&O::mode}},
      {"SplitV", 1, 79, {&O::count}},
      {"ReverseSequence", 1, 87, {&O::axis, &O::batch_axis}},
      {"If", 1, 92, {&O::subgraph, &O::second_subgraph}},
      {"While", 1, 93, {&O::subgraph, &O::second_subgraph}},
      {"DepthToSpace", 1, 94, {&O::block_size}},
      {"BatchMatMul", 1, 101, {&O::adjoint_x, &O::adjoint_y, &O::asymmetric_quantize_inputs}},
      {"Cumsum", 1, 102, {&O::exclusive, &O::reverse}},
      {"CallOnce", 1, 103, {&O::subgraph}},
      {"Conv3D", 1, 106,
       {&O::padding, &O::stride_d, &O::stride_w, &O::stride_h, &O::activation, &O::dilation_d, &O::dilation_w,
        &O::dilation_h}},
      {"VarHandle", 1, 111, {&O::container, &O::name}},
      {"Random", 1, 114, {&O::seed, &O::seed2}},
      {"Bucketize", 1, 115, {&O::boundaries}},
      {"Gelu", 1, 116, {&O::approximate}},
      {"StablehloScatter", 2, 7,
       {{}, &O::window_axes, &O::collapsed_axes, &O::index_map, &O::index_vector_axis, {}, &O::subgraph}},  // Hints.
      {"StablehloPad", 2, 10, {&O::pad_low, &O::pad_high, &O::pad_interior}},
      {"StablehloReduceWindow", 2, 13,
       {&O::window_sizes, &O::window_strides, &O::base_dilations, &O::window_dilations, &O::window_padding,
        &O::subgraph}},
      {"StablehloGather", 2, 16,
       {&O::window_axes, &O::collapsed_axes, &O::index_map, &O::index_vector_axis, &O::window_sizes, {}}},  // A hint.
      {"StablehloRngBitGenerator", 2, 19, {&O::mode}},
      {"ReduceWindow", 2, 20, {&O::reduce_function}},
      {"StableHLOComposite", 2, 21, {&O::name, &O::subgraph, {}, {}, {}}},  // The graph says all that attributes do.
      {"StablehloCase", 2, 23, {&O::branches}},
  };
  // clang-format on
  return layouts;
}

/// Most option tables are named after their operator.
const OptionLayout* layout_of(std::string name) {
  if (name.ends_with("_POOL_2D")) name = "POOL2D";
  if (name == "MEAN" || name == "SUM" || (name.starts_with("REDUCE_") && name != "REDUCE_WINDOW")) name = "REDUCER";
  if (name.starts_with("RANDOM_") || name == "MULTINOMIAL") name = "RANDOM";
  if (name == "CONV_3D_TRANSPOSE") name = "CONV3D";
  if (name == "L2_NORMALIZATION") name = "L2NORM";
  if (name == "UNIDIRECTIONAL_SEQUENCE_RNN") name = "SEQUENCERNN";
  std::erase(name, '_');
  for (const OptionLayout& layout : option_layouts()) {
    if (std::ranges::equal(layout.name, name, [](char a, char b) { return std::toupper(a) == b; })) return &layout;
  }
  return nullptr;
}

}  // namespace edgewise::tflite
