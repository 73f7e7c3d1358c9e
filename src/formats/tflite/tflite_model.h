// A TFLite model as plain data: its own operators, unfused, and free of FlatBuffers' types.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "formats/tflite/options.h"
#include "graph/source.h"

namespace edgewise::tflite {

/// One level of a sparse tensor's tree: every index up to `dense_size`, or compressed rows.
struct SparseLevel {
  bool compressed = false;
  int64_t dense_size = 0;
  std::vector<int32_t> segments;
  std::vector<int32_t> indices;
};

/// Axes are numbered as the tensor's own, followed by one inside a block for each entry of `blocked_axes`.
struct Sparsity {
  std::vector<int32_t> traversal_order;
  std::vector<int32_t> blocked_axes;
  std::vector<SparseLevel> levels;  ///< In traversal order.
};

/// A scale for each run of `block_size` values along the last axis. The parameters are other tensors of the graph.
struct BlockQuantization {
  TensorId scales = kNoTensor;
  TensorId zero_points = kNoTensor;
  int64_t block_size = 0;
};

struct TfliteTensor {
  std::string name;
  TfliteType type = TfliteType::Float32;
  Shape shape;
  Shape shape_signature;  ///< Empty, or the shape with -1 for each free dimension.
  bool has_rank = false;  ///< Tells a scalar from a tensor of unknown rank. Older files never set it.
  Quantization quantization;
  std::optional<BlockQuantization> block_quantization;
  std::optional<Sparsity> sparsity;
  Bytes data;  ///< Empty unless it is a constant.
  bool is_variable = false;
};

/// The builtin codes that need more than their row in the table of operators.
inline constexpr int32_t kCustom = 32;
inline constexpr int32_t kCallOnce = 129;
inline constexpr int32_t kVarHandle = 142;
inline constexpr int32_t kAssignVariable = 144;

struct TfliteOperator {
  int32_t code = 0;  ///< The schema's BuiltinOperator.
  int32_t version = 1;
  std::string custom_code;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::vector<TensorId> intermediates;  ///< Tensors that only carry a quantisation.
  Options options;
  Bytes custom_options;
  std::string unread;  ///< Names something that the file says of it and that Options cannot hold. It is then refused.
};

struct TfliteGraph {
  std::string name;
  std::vector<TfliteTensor> tensors;
  std::vector<TfliteOperator> operators;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
};

struct TfliteModel {
  std::vector<TfliteGraph> graphs;
  std::vector<SourceSignature> signatures;
  std::map<std::string, Bytes> metadata;
  std::string description;
};

/// Decodes a file. Buffers stay where they are. Indices of tensors and graphs are checked by `to_source`.
TfliteModel parse(const Bytes& file);

/// Gives each operator its lowering. Tensors and graphs keep their indices.
SourceModel to_source(TfliteModel model);

}  // namespace edgewise::tflite
