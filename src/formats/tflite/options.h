// The settings of TFLite's builtin operators.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace edgewise::tflite {

// These keep the schema's numbers. A damaged file may hold others.
// clang-format off
enum class TfliteType : uint8_t {
  Float32, Float16, Int32, UInt8, Int64, String, Bool, Int16, Complex64, Int8, Float64, Complex128, UInt64,
  Resource, Variant, UInt32, UInt16, Int4, BFloat16, Int2, UInt4,
};
// clang-format on
enum class Padding : uint8_t { Same, Valid };
enum class Activation : uint8_t { None, Relu, ReluN1To1, Relu6, Tanh, SignBit };

/// The schema has a table of options per operator, but the tables share most of their fields. This is their union:
/// an operator sets the few that it has, and option_layouts.cpp says which those are.
struct Options {
  Activation activation = Activation::None;
  /// The operator's one enumeration, if it has another: a mirror mode, a combiner, an LSTM's kernel and so on.
  uint8_t mode = 0;
  int32_t axis = 0;
  int32_t batch_axis = 0;  ///< For GATHER, the number of batch axes.
  bool keep_dims = false;
  float alpha = 0;
  float beta = 0;
  std::vector<int32_t> dims;  ///< RESHAPE's shape, or SQUEEZE's axes.

  // Windows.
  Padding padding = Padding::Same;
  int32_t stride_d = 0, stride_h = 0, stride_w = 0;
  int32_t dilation_d = 1, dilation_h = 1, dilation_w = 1;
  int32_t filter_h = 0, filter_w = 0;
  int32_t depth_multiplier =
      0;  ///< Only passed on: like TFLite, lowering goes by the shapes, since converters err here.
  int32_t block_size = 0;
  bool align_corners = false;
  bool half_pixel_centers = false;

  // Products.
  bool asymmetric_quantize_inputs = false;
  TfliteType quantized_bias_type = TfliteType::Float32;  ///< Float32 stands for "not stated".
  bool adjoint_x = false, adjoint_y = false;

  // Recurrent layers.
  float cell_clip = 0, projection_clip = 0;
  bool time_major = false;
  bool bidirectional_lstm_time_major = true;  ///< Apart from the other, as its default differs.
  bool merge_outputs = false;
  bool diagonal_recurrence = false;
  int32_t rank = 0;

  // STRIDED_SLICE.
  int32_t begin_mask = 0, end_mask = 0, ellipsis_mask = 0, new_axis_mask = 0, shrink_axis_mask = 0;
  bool end_is_offset = false;

  // Nested graphs and variables. Graph 0 cannot be nested, so it stands for none.
  int32_t subgraph = 0;         ///< The only one, IF's "then", or WHILE's condition.
  int32_t second_subgraph = 0;  ///< IF's "else", or WHILE's body.
  std::vector<int32_t> branches;
  std::string container, name;
  int64_t variable = 0;  ///< The number that `to_source` gives to that name.

  // One operator each.
  int32_t count = 0;  ///< Of the parts that are packed or split.
  int32_t radius = 0;
  float bias = 0;
  float min = 0, max = 0;
  int32_t bits = 0;
  bool narrow_range = false;
  bool exclusive = false, reverse = false;
  bool approximate = false;
  int64_t seed = 0, seed2 = 0;
  std::vector<float> boundaries;
  int32_t reduce_function = 0;

  // StableHLO. Gather and scatter describe their index maps alike.
  std::vector<int64_t> window_axes, collapsed_axes, index_map;
  int64_t index_vector_axis = 0;
  std::vector<int64_t> window_sizes, window_strides, base_dilations, window_dilations, window_padding;
  std::vector<int64_t> pad_low, pad_high, pad_interior;
};

}  // namespace edgewise::tflite
