// How each of Edgewise's operators is written. rows.cpp has the table, and each family has a file.
//
// A `write_` function gives the node's result in builtins or simpler nodes, or throws Unsupported. A `decompose_`
// function is asked first, for float32 nodes, and is for restatements whose inner tensors have ranges of their own.
// It gives kNoTensor to leave the node alone.
#pragma once

#include "formats/tflite/write/translator.h"
#include "ops/compose.h"
#include "ops/convert.h"
#include "ops/linear.h"
#include "ops/movement.h"

namespace edgewise {
struct CumSum;
struct DynamicQuantize;
struct Fourier;
struct Gather;
struct GatherElements;
struct GatherNd;
struct IntegerL2Normalize;
struct Normalize;
struct PaddedNonMaxSuppression;
struct Pool;
struct RandomFloats;
struct ReadVariable;
struct Recurrent;
struct Resize;
struct ScatterElements;
struct ScatterNd;
struct Softmax;
struct StepLoop;
struct TopK;
struct WriteVariable;
}  // namespace edgewise

namespace edgewise::tflite {

/// Kernels for microcontrollers and NPUs stop here, and many of the others soon after.
inline constexpr int kUsualRank = 4;
/// LiteRT's default delegate fails on more, even for an operator that ignores the shape.
inline constexpr int kHighestRank = 6;

bool has_row(const Op& op);
Results write_node(Translator& graph, const Node& node);
/// Empty if there is nothing to do.
Results decompose_node(Translator& graph, const Node& node);

// elementwise.cpp
TensorId write_unary(Translator& graph, const Node& node, const Unary& op);
TensorId write_binary(Translator& graph, const Node& node, const Binary& op);
TensorId write_select(Translator& graph, const Node& node, const Select& op);
/// Joins neighbouring axes along which the same operands repeat. If too many are left, every operand is spelt out.
TensorId in_fewer_axes(Translator& graph, const Node& node);
/// A builtin of one input whose quantised output may be prescribed, followed by the change to the node's own.
/// Throws Unsupported where the prescribed steps are too coarse for that.
TensorId write_function(Translator& graph, const Node& node, std::string_view name, const Options& options = {});

// functions.cpp
TensorId decompose_unary(Translator& graph, const Node& node, const Unary& op);
TensorId decompose_binary(Translator& graph, const Node& node, const Binary& op);

// int64.cpp. The first two give kNoTensor for the kinds that they leave alone.
TensorId int64_unary(Translator& graph, TensorId x, UnaryKind kind);
TensorId int64_binary(Translator& graph, TensorId a, TensorId b, BinaryKind kind, const Shape& shape);
TensorId int64_arg_extreme(Translator& graph, TensorId x, const ArgExtreme& op, const TensorType& output);

// conversions.cpp
TensorId write_cast(Translator& graph, const Node& node, const Cast& op);
TensorId write_quantize(Translator& graph, const Node& node, const Quantize& op);
TensorId write_dequantize(Translator& graph, const Node& node, const Dequantize& op);
Results write_dynamic_quantize(Translator& graph, const Node& node, const DynamicQuantize& op);
/// The real values that are left of a tensor after DynamicQuantize.
TensorId dynamically_rounded(Translator& graph, TensorId x);
/// Gives the graph int8 in place of quantised uint8, except at its inputs and outputs.
void prefer_int8(Graph& graph, ConstantFolder& folder);
/// The int8 or uint8 type in which each real value is that of the other.
ElementType other_sign(const ElementType& type);

// layers.cpp
TensorId write_conv(Translator& graph, const Node& node, const Conv& op);
TensorId write_transposed_conv(Translator& graph, const Node& node, const TransposedConv& op);
TensorId write_dense(Translator& graph, const Node& node, const Dense& op);
TensorId write_matmul(Translator& graph, const Node& node, const MatMul& op);

// pooling.cpp
TensorId decompose_pool(Translator& graph, const Node& node, const Pool& op);
TensorId write_pool(Translator& graph, const Node& node, const Pool& op);
/// The padding under which TFLite would move a window just so over an image, if there is one.
std::optional<Padding> padding_for(const Window& window, const Shape& image);
/// Adds as much of a window's padding as it reads, and takes it from the window.
TensorId pad_for(Translator& graph, TensorId image, Window& window, TensorId value = kNoTensor);
Options window_options(const Window& window, Padding padding);

// resize.cpp
TensorId decompose_resize(Translator& graph, const Node& node, const Resize& op);
TensorId write_resize(Translator& graph, const Node& node, const Resize& op);

// movement.cpp
TensorId write_reshape(Translator& graph, const Node& node, const Reshape& op);
TensorId write_transpose(Translator& graph, const Node& node, const Transpose& op);
TensorId write_slice(Translator& graph, const Node& node, const Slice& op);
TensorId write_concat(Translator& graph, const Node& node, const Concat& op);
TensorId write_broadcast(Translator& graph, const Node& node, const Broadcast& op);
TensorId write_pad(Translator& graph, const Node& node, const Pad& op);

// indexing.cpp
TensorId write_gather(Translator& graph, const Node& node, const Gather& op);
TensorId write_gather_elements(Translator& graph, const Node& node, const GatherElements& op);
TensorId write_gather_nd(Translator& graph, const Node& node, const GatherNd& op);
TensorId write_scatter_nd(Translator& graph, const Node& node, const ScatterNd& op);
TensorId write_scatter_elements(Translator& graph, const Node& node, const ScatterElements& op);

// reductions.cpp
TensorId write_reduce(Translator& graph, const Node& node, const Reduce& op);
TensorId write_arg_extreme(Translator& graph, const Node& node, const ArgExtreme& op);
TensorId write_softmax(Translator& graph, const Node& node, const Softmax& op);
TensorId write_cum_sum(Translator& graph, const Node& node, const CumSum& op);
TensorId write_l2_normalize(Translator& graph, const Node& node, const IntegerL2Normalize& op);
TensorId decompose_normalize(Translator& graph, const Node& node, const Normalize& op);
Results write_top_k(Translator& graph, const Node& node, const TopK& op);
Results write_suppression(Translator& graph, const Node& node, const PaddedNonMaxSuppression& op);

// sequences.cpp
Results decompose_recurrent(Translator& graph, const Node& node, const Recurrent& op);
Results write_step_loop(Translator& graph, const Node& node, const StepLoop& op);
TensorId decompose_fourier(Translator& graph, const Node& node, const Fourier& op);
TensorId write_fourier(Translator& graph, const Node& node, const Fourier& op);

// state.cpp
TensorId write_read_variable(Translator& graph, const Node& node, const ReadVariable& op);
Results write_write_variable(Translator& graph, const Node& node, const WriteVariable& op);
TensorId write_random(Translator& graph, const Node& node, const RandomFloats& op);

}  // namespace edgewise::tflite
