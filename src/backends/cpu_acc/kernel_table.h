// The inner loops of one instruction set, as plain functions over plain structs. Everything else in CpuAcc is shared.
// Strides count elements unless they say otherwise. A kernel may read kReadSlack bytes past its inputs, and writes only
// its outputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu_acc/gemm_kernel.h"
#include "ops/binary.h"
#include "ops/reduce.h"
#include "ops/unary.h"

namespace edgewise::cpu_acc {

/// One output row of a depthwise convolution, from input rows that already hold their padding. Every element has 32
/// bits: floats give float sums, and groups of four bytes give bare int32 sums.
struct DepthwiseCall {
  const std::byte* const* rows;  ///< One per row of the window.
  int64_t pixel_stride;
  int64_t window_height;
  int64_t window_width;
  int64_t stride;
  int64_t dilation;
  const void* weights;  ///< Per vector of channels, per tap.
  int64_t channels;
  int64_t width;
  void* out;
  int64_t out_pixel_stride;
  SumFinish finish;
  const SumScaling* requantization;  ///< If not null, the int32 sums become int8 or uint8.
};

/// One output row of a 3 x 3 depthwise convolution on int8 values, from rows that already hold their padding. The
/// channels are a multiple of kChannelGranule.
struct Depthwise3x3Call {
  static constexpr int kChannelGranule = 8;

  const std::byte* const* rows;
  int64_t pixel_stride;
  int64_t stride;         ///< 1 or 2.
  const int8_t* weights;  ///< Per tap, per channel.
  int64_t channels;
  int64_t width;
  void* out;
  int64_t out_pixel_stride;
  SumScaling requantization;
};

/// Makes one row of groups from up to four dense rows of bytes, so that one dot product takes in a column of a window.
struct InterleaveCall {
  const std::byte* const* rows;
  int64_t row_count;
  bool flips;  ///< Moves each byte by 128, to the other 8-bit type.
  int64_t pixels;
  int64_t channels;
  int32_t* out;
  int64_t out_pixel_stride;
};

/// A run of Winograd tiles that lie side by side in an image, and their transformed values.
struct WinogradTiles {
  void* pixels;  ///< The first tile's corner.
  int64_t row_stride;
  int64_t pixel_stride;
  int64_t channels;
  int64_t tiles;
  void* values;  ///< Per position, per tile, the channels padded to whole vectors.
  int64_t position_stride;
  int64_t tile_stride;
  // For outputs only: how much of the run lies inside the image, and what finishes a float.
  int64_t height;
  int64_t width;
  SumFinish finish;
};

/// A tile's outputs share its rounding error, which is about 2^-20 of the largest. This bounds the sum of their squares
/// before the bias, and lies beyond the activations of trained networks, which mostly fit float16.
inline constexpr float kMostTileEnergy = 0x1p34F;

/// F(tile x tile, 3 x 3), on floats, or on 16-bit integers with 32-bit sums.
struct WinogradKernel {
  int tile;
  void (*transform_input)(const WinogradTiles&);
  /// From 9 taps to every position, each `bytes` long, a whole number of vectors. Strides are in bytes.
  void (*transform_weights)(const std::byte* taps, int64_t tap_stride, std::byte* positions, int64_t position_stride,
                            int64_t bytes);
  /// Returns false if a float result is NaN, infinite or huge: it may then be so only through a neighbour in its tile.
  bool (*transform_output)(const WinogradTiles&);
  /// Integers are exact if no weight and no sum is larger than these.
  int32_t weight_limit;
  int32_t sum_limit;

  int side() const { return tile + 2; }
  int positions() const { return side() * side(); }
};

/// One small matrix applied to each of a run of tiles. A tile's values are lines of floats, which stay apart.
struct LineTransform {
  template <typename Float>
  struct Tiles {
    Float* data;
    int64_t line_stride;
    int64_t tile_stride = 0;
  };
  Tiles<const float> x;
  Tiles<float> out;
  int64_t length;  ///< Of a line.
  int64_t tiles = 1;
  bool lacks_last_tap = false;  ///< For weights: that line counts as zeros, and is not read.
  Clamp clamp;                  ///< For outputs.
};

/// F(4, taps) in one dimension, on floats.
struct Winograd1dKernel {
  static constexpr int kTile = 4;
  /// What is added to the products of this position is added to every output.
  static constexpr int kBiasPosition = 1;

  int taps;
  void (*transform_input)(const LineTransform&);
  void (*transform_weights)(const LineTransform&);
  bool (*transform_output)(const LineTransform&);  ///< False as in WinogradKernel.

  int positions() const { return kTile + taps - 1; }
};

/// Each output pixel is a weighted sum of `taps` input pixels. Both sides are dense.
struct ResampleCall {
  const float* pixels;
  int64_t channels;
  const int32_t* sources;  ///< Per output pixel, per tap.
  const float* weights;
  int64_t taps;
  int64_t count;
  float* out;
};

/// A product whose operands are floats that lie as they are, for an `a` of too few rows to repay packing `b`.
/// It reads nothing past them if their rows are whole vectors.
struct PlainProduct {
  const float* a;
  int64_t a_stride;
  const float* b;
  int64_t b_stride;
  float* c;
  int64_t c_stride;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool accumulate = false;  ///< Add to what C holds. Not for a transposed B.
};

/// One row by the float32 GEMM's packed weights, which must be finite.
struct SparseRowProduct {
  const float* row;
  int64_t depth;
  int32_t* places;       ///< Scratch, as long as the row.
  const float* weights;  ///< From the first of `columns`, as are `out` and the bias.
  Panels panels;
  Range columns;  ///< Whole panels.
  float* out;
  SumFinish finish;
};

/// Which keys a query attends to.
struct QueryView {
  Range visible;      ///< The others get no weight.
  const float* bias;  ///< From key 0. May be null.
};

/// Turns some queries' next scores into weights, in place, and brings their earlier results to the same scale.
/// A weight is e^(score - largest). `scores`, `largest` and `sums` have room for whole vectors.
struct SoftmaxTile {
  std::span<const QueryView> queries;
  Range keys;
  float* scores;
  int64_t score_stride;
  float scale;
  float softcap;
  float* largest;  ///< For each query, of the scores that it has met so far.
  float* sums;     ///< For each query, of its weights so far.
  float* results;
  int64_t result_size;
};

/// Weights of 2, 4 or 8 bits, with a scale for each block of a column. Each vector of columns is stored by itself,
/// block after block: a vector of scales, one of zero points if there are any, and then a vector for each 32 bits of
/// codes.
struct BlockWeights {
  const std::byte* data;
  int64_t bits;
  int64_t block;
  int64_t blocks;
  bool has_zero_points;
  float zero_point;  ///< Of all, if they have none of their own.

  /// The vectors that one block takes.
  int64_t block_vectors() const { return (has_zero_points ? 2 : 1) + block * bits / 32; }
};

/// 32 inputs as whole steps. Of each eight, the even ones come first, to meet the low halves of a word of codes.
struct RoundedInputs {
  int8_t steps[32];
  float scale;
  int32_t offset;  ///< What the usual zero point of 8 adds to their products: -8 times the sum of the steps.
};

/// C = A x B for 4-bit weights.
struct BlockProduct {
  const RoundedInputs* a;  ///< For each 32 of the depth, every row.
  int64_t rows;
  BlockWeights b;  ///< From the first column.
  int64_t columns;
  const float* bias;  ///< May be null.
  float* c;
  int64_t c_stride;
};

/// Rows of elements, of the type that their kernel was chosen for.
template <typename Element>
struct StridedRows {
  Element* data = nullptr;
  int64_t stride = 0;
};

/// The rectangle that an elementwise kernel works on. `out` may be `x`.
struct Block {
  StridedRows<const void> x;
  StridedRows<const void> y;  ///< The second operand, if there is one.
  StridedRows<void> out;
  int64_t rows = 1;
  int64_t columns = 0;
};

/// A Q31 multiplier with its shift as two that are not negative.
struct FixedFactor {
  int32_t multiplier = 0;
  int32_t left_shift = 0;
  int32_t right_shift = 0;
  float real = 0;   ///< The whole factor.
  float nudge = 0;  ///< How far rounding twice moves a result from zero; see kernels/rescale.h.
};

/// One step of one sequence of an IntegerLstm, in whose order the gates are. No factor is negative.
struct IntegerCellsCall {
  const int32_t* input_sums = nullptr;  ///< Per gate, per unit.
  const int32_t* recurrent_sums = nullptr;
  int16_t* cell = nullptr;  ///< Updated in place.
  int8_t* hidden = nullptr;
  int64_t units = 0;
  FixedFactor input_factors[4];
  FixedFactor recurrent_factors[4];
  bool coupled = false;
  int cell_integer_bits = 0;
  IntegerRange cell_range{};
  FixedFactor hidden_factor;
  int32_t hidden_zero_point = 0;
};

/// Finds the row of the extreme value in each column of a dense matrix, by ArgExtreme's rules.
struct ArgExtremeCall {
  static constexpr int64_t kMostRows = 1 << 24;

  const void* x;
  int64_t rows;
  int64_t columns;
  bool largest;
  bool last_of_equals;
  int32_t* places;
};
using ArgExtremeKernel = void (*)(const ArgExtremeCall&);

struct ElementParameters {
  struct Operand {
    float scale = 1;
    int32_t zero_point = 0;
    FixedFactor factor;
  };
  Operand x, y, out;
  float alpha = 0;
  float beta = 0;
  Clamp clamp;               ///< In stored values.
  int64_t table_stride = 0;  ///< Between the per-column tables that `y` points to.
};

using ElementKernel = void (*)(const Block&, const ElementParameters&);

/// How sums become outputs, and the 32-bit tables per column that each way reads.
enum class SumRule : uint8_t {
  Affine,       ///< scale, offset: round(sum * scale + offset). Within one step of either exact rule.
  Multiplied,   ///< Q31 factor, integer bias. For factors under 1, and within one step too.
  NearestEven,  ///< scale, integer bias.
  FixedPoint,   ///< multiplier, integer bias, left shift, right shift.
  Rectified,    ///< multiplier, integer bias, half a step, right shift. FixedPoint, if all negative values are clamped.
  Estimated,    ///< FixedPoint's, then factor, offset, two nudges. FixedPoint to a byte's range, by kernels/rescale.h.
  Shortened,    ///< 16-bit multiplier, integer bias, half a step, right shift after 16. As ew_rescale_wide.
};

/// The functions that find an elementwise kernel give null if there is none.
struct KernelTable {
  const char* name;
  int lanes;
  bool estimates_rescaling;  ///< Whether it has the rule Estimated, which is then the quickest exact one.
  bool multiplies_sums;      ///< Whether it has the rule Multiplied, which is then quicker than Affine on int32 sums.

  GemmKernels gemm;
  void (*plain_product)(const PlainProduct&);
  void (*transposed_product)(const PlainProduct&);  ///< B has a row for each column.
  bool (*softmax_tile)(const SoftmaxTile&);         ///< False if every weight is 0.
  void (*sparse_row_product)(const SparseRowProduct&);
  void (*block_product)(const BlockProduct&);
  /// A row of `count` floats, padded with zeros, into `units` entries that lie `stride` apart.
  void (*round_inputs)(const float* x, int64_t count, RoundedInputs* out, int64_t units, int64_t stride);
  /// The first `depth` weights of one vector of columns as floats, in vectors that lie `stride` floats apart.
  void (*expand_blocks)(const BlockWeights& weights, int64_t depth, float* out, int64_t stride);
  void (*depthwise)(const DepthwiseCall&);
  /// An element is two channels of float16, and so is one of the bias. Null without a matrix kernel on float16.
  void (*half_depthwise)(const DepthwiseCall&);
  /// For the operands of the matrix kernel on bytes. Both are null without a dot product that cannot saturate.
  void (*byte_depthwise)(const DepthwiseCall&);
  void (*interleave)(const InterleaveCall&);
  void (*depthwise_3x3)(const Depthwise3x3Call&);  ///< Null unless it is quicker than the others.
  void (*resample)(const ResampleCall&);
  void (*integer_lstm_cells)(const IntegerCellsCall&);
  WinogradKernel float_winograd[2];  ///< Tiles of 2, then of 4.
  WinogradKernel integer_winograd[2];
  Winograd1dKernel winograd_1d[3];  ///< For 3, 4 and 5 taps.

  ElementKernel (*unary)(UnaryKind kind);
  /// `y_per_row`: y has one value per row, not one per element. `swapped`: the function is f(y, x).
  ElementKernel (*binary)(BinaryKind kind, bool y_per_row, bool swapped);
  /// The same for what the rest leaves: int32 arithmetic, and comparisons of float32 or int32.
  ElementKernel (*index_binary)(BinaryKind kind, DataType element, bool y_per_row, bool swapped);
  /// 8-bit, through floats. Within one step of either exact rule.
  ElementKernel (*quantized_binary)(BinaryKind kind, DataType element);
  /// 8-bit, by TFLite's integer recipes.
  ElementKernel (*fixed_point_binary)(BinaryKind kind, DataType element);
  /// 8-bit, by ONNX's rule, to the bit. `alpha` must be 0.
  ElementKernel (*nearest_even_binary)(BinaryKind kind, DataType element);
  /// The larger of two stored 8-bit values, clamped.
  ElementKernel (*byte_maximum)(DataType element);
  /// Bytes through the table of 256 that `y` points to.
  ElementKernel lookup;

  /// (x - zero point) * scale to float32, or x - zero point to int16. To 8 bits: a copy, moved by 128 if the sign
  /// changes. Also between float32 and float16, wherever a matrix kernel can take that.
  ElementKernel (*widen)(DataType from, DataType to);
  /// x / scale, rounded, plus the zero point, clamped.
  ElementKernel (*quantize)(DataType to, bool ties_to_even);
  /// From int32 sums, or floats that hold integers. To float32 there is one rule, for inputs that were quantised as
  /// `x` says. Its tables are scale, bias, and the sum of the weights.
  ElementKernel (*finish_sums)(DataType from, DataType to, SumRule rule);

  /// From int32 sums to floats that hold the rounded steps, which is what a depthwise layer reads.
  ElementKernel (*finish_sums_as_steps)(SumRule rule);
  /// x + y in int32, from floats that hold integers.
  ElementKernel add_as_integers;

  /// One result per column, or per row. Floats; or sums, in int32, of 8-bit or int32 values.
  ElementKernel (*reduce)(ReduceKind kind, DataType element, bool per_column);
  ArgExtremeKernel (*arg_extreme)(DataType element);
  /// The least and the greatest of one row of floats and zero, ignoring NaN.
  ElementKernel value_range;
  /// Along each row; `alpha` scales the input.
  ElementKernel softmax;
  /// Along each row; `alpha` is epsilon, and `beta` is 1 to subtract the mean.
  ElementKernel normalize;
  /// Transforms `lanes` signals in place, from bit-reversed order. A value is a vector of real parts and then one of
  /// imaginary parts. `twiddles` are the first half of the roots of unity, as pairs.
  void (*butterflies)(float* values, int64_t length, const float* twiddles);
  /// Multiplies such values by one complex factor each, and stores value i at `places[i]`.
  void (*modulate)(const float* values, int64_t length, const float* factors, const int32_t* places, float* out);
  /// 32-bit elements: `out` has a row for each column of `x`.
  void (*transpose)(const Block&);
  /// The same for the three planes of an 8-bit picture, into a dense `out`.
  void (*transpose_three_byte_rows)(const Block&);
};

/// The tables that this CPU can run, fastest first.
std::span<const KernelTable> supported_kernels();

}  // namespace edgewise::cpu_acc
