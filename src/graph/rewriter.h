#pragma once

#include <vector>

#include "base/function_ref.h"
#include "graph/builder.h"

namespace edgewise {

/// Rewrites a graph in one sweep, in linear time.
///
/// A rule sees each node in order, after everything before it has been rewritten. It looks back through `producer`,
/// builds a replacement as with any GraphBuilder, and returns the tensor that stands for the node's output. Whatever
/// that leaves unread is removed, and the removed nodes' origins pass to the replacement.
///
/// In a traced graph, a rule's guards count only if it replaces the node, and one that needs a varying length as a
/// plain number keeps the node.
class Rewriter : public GraphBuilder {
 public:
  /// Returns kNoTensor to keep the node. It is offered only nodes that have one output, of a known type.
  using Rule = FunctionRef<TensorId(Rewriter&, const Node&)>;

  /// Applies the rule, folds nodes whose inputs have become constant, and removes dead nodes.
  /// Returns whether any node was replaced.
  static bool apply(Graph& graph, ConstantFolder& folder, Rule rule);

  /// A node found by looking back. It is a copy, so it stays valid while the rule builds.
  template <typename T>
  struct Match : Node {
    const T& attributes() const { return *op.as<T>(); }
  };

  /// The node that writes a tensor, or null for an input or a constant. Valid until the graph next grows.
  const Node* producer(TensorId id) const;
  /// That node, if it is a `T`.
  template <typename T>
  std::optional<Match<T>> match(TensorId id) const {
    const Node* node = producer(id);
    return node != nullptr && node->op.as<T>() != nullptr ? std::optional(Match<T>{*node}) : std::nullopt;
  }
  /// The same, if also nothing else reads the tensor, so that fusing it saves work.
  template <typename T>
  std::optional<Match<T>> match_sole(TensorId id) const {
    return readers(id) == 1 ? match<T>(id) : std::nullopt;
  }
  /// How many operands and graph outputs refer to a tensor.
  int readers(TensorId id) const { return id != kNoTensor && id < std::ssize(readers_) ? readers_[id] : 0; }

 private:
  Rewriter(Graph& graph, ConstantFolder& folder);

  void visit(Node node, Rule rule);
  TensorId offer(const Node& node, Rule rule);
  void adopt_new_nodes();
  void replace(const Node& node, const std::vector<TensorId>& results, size_t first_new);
  void drop_reader(TensorId id, std::vector<const SourceNode*>& orphans);
  bool is_dead(const Node& node) const;
  TensorId current(TensorId id) const;

  std::vector<int> readers_;
  std::vector<NodeId> producers_;
  std::vector<TensorId> replacements_;
  std::vector<bool> removed_;  ///< One per adopted node.
  bool changed_ = false;
};

/// Removes the nodes that no output needs.
void remove_dead_nodes(Graph& graph);
/// Removes the tensors that no node or port names, and renumbers the rest.
void remove_dead_tensors(Graph& graph);

}  // namespace edgewise
