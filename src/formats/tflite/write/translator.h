#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/function_ref.h"
#include "formats/tflite/write/builtin.h"
#include "graph/builder.h"
#include "ops/requantization.h"

namespace edgewise::tflite {

/// The tensors that stand for a node's outputs.
using Results = std::vector<TensorId>;

/// Turns a graph's nodes into Builtin nodes, in one sweep.
///
/// A row of the table (rows.cpp) answers a node with builtins, or with simpler nodes of Edgewise's own, which are then
/// translated in turn. Where it throws Unsupported, the node is tried once more in a wider type that holds all
/// its values.
class Translator : public GraphBuilder {
 public:
  enum class Goal : uint8_t { Builtins, Decomposed };

  /// Throws at the first node that cannot be written, without naming it.
  static void apply(Graph& graph, ConstantFolder& folder, Goal goal, bool trusts_indices = false);
  Goal goal() const { return goal_; }
  ConstantFolder& folder() const { return folder_; }

  TensorId builtin(std::string_view name, std::vector<TensorId> inputs, TensorType output, const Options& options = {});
  Results builtin_many(std::string_view name, std::vector<TensorId> inputs, std::vector<TensorType> outputs,
                       const Options& options = {});
  /// An int32 vector.
  TensorId parameters(const Shape& values);
  /// The builtin that writes a tensor, if it has this name. Valid until the next node is translated.
  const Node* written_by(TensorId id, std::string_view name) const;
  /// Whether no index is negative.
  bool trusts_indices() const { return trusts_indices_; }

  /// From float32 or another quantisation, if there is anything to change.
  TensorId requantize(TensorId x, const ElementType& element);
  /// The real values of any numbers, as float32.
  TensorId real(TensorId x);
  /// The same stored values under another quantisation.
  TensorId relabel(TensorId x, const Quantization& quantization);
  /// Gives `write` the activation that does most of a clamp, and clips its result if that is not all.
  TensorId with_clamp(const TensorType& output, Clamp clamp, FunctionRef<TensorId(Activation)> write);

 private:
  Translator(Graph& graph, ConstantFolder& folder, Goal goal, bool trusts_indices)
      : GraphBuilder(graph, folder), goal_(goal), trusts_indices_(trusts_indices) {}

  void translate(Node node);
  void translate_for_builtins(const Node& node);
  void replace(const Node& node, const Results& results);
  Results widened(const Node& node);
  TensorId current(TensorId id) const;

  Goal goal_;
  bool trusts_indices_;
  std::vector<Node> finished_;
  std::unordered_map<TensorId, size_t> writers_;  ///< Positions in `finished_`.
  std::unordered_map<TensorId, TensorId> replacements_;
};

/// The activation that limits a tensor of this type just as the clamp does.
std::optional<Activation> activation_for(const TensorType& type, Clamp clamp);

}  // namespace edgewise::tflite
