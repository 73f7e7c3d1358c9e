// The first half of the writer: from graphs of Edgewise's operators to a TfliteModel of builtin ones.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/tflite/tflite_model.h"
#include "graph/constant_folder.h"
#include "ops/resize.h"

namespace edgewise::tflite {

/// A graph, and what the file is to call its parts.
struct NamedGraph {
  struct Port {
    std::string tensor;
    std::string in_signature;
  };

  Graph graph;
  std::string name;
  std::string signature;     ///< Blank for none.
  std::vector<Port> inputs;  ///< One for each of the graph's.
  std::vector<Port> outputs;
  /// For a node's result, by the last of its origins. The default is that origin's own name.
  std::map<const SourceNode*, std::string> tensor_names;
  /// Its indices are then not negative, and its uint8 tensors stay uint8. Otherwise they become int8.
  bool came_from_tflite = false;
  bool is_nested = false;  ///< Then an input may also be an output.
};

/// Why a node cannot be written, or nothing if it can. It may take several operators, or go through float.
std::optional<std::string> refusal_to_write(const Graph& graph, const Node& node, ConstantFolder& folder);

/// A subgraph for each graph, and one more to initialise any variables: those not in `state` start as zeros.
/// Throws if a node cannot be written; `refusal_to_write` tells which.
TfliteModel from_graphs(std::vector<NamedGraph> graphs, ConstantFolder& folder,
                        const std::map<int64_t, Tensor>& state = {});

/// Restates the float nodes that TFLite has no single operator for, so that a quantiser meets every tensor of the file.
void decompose(Graph& graph, ConstantFolder& folder);

/// The quantisation that TFLite's kernel demands of an operator's output, where it leaves no choice.
std::optional<Quantization> required_quantization(const Op& op, DataType element);

/// Whether TFLite's int8 kernel samples where a linear Resize does.
bool interpolates_in_int8(const Resize& op, const Shape& input);

/// Makes `source`, which was read from `model`, lower its recurrent layers to nodes that are written as they stand.
/// Such a node cannot be run. Those that take floats are left alone unless `floats_too`.
void keep_recurrent_layers(const TfliteModel& model, SourceModel& source, bool floats_too);

}  // namespace edgewise::tflite
