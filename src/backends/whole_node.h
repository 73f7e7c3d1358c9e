// For a backend that must see a model's own nodes, before lowering and the passes have changed them.
#pragma once

#include <any>
#include <memory>
#include <span>
#include <vector>

#include "graph/lowering.h"

namespace edgewise {

/// A node that is kept whole for such a backend. If that does not take it after all, it is expanded for the others.
/// Constants are not among its inputs.
struct WholeNode {
  /// The same in Edgewise's operators. Null for a vendor's custom operator.
  std::shared_ptr<const Graph> lowered;
  std::vector<TensorType> output_types;
  std::any notes;  ///< The backend's own.

  static constexpr std::string_view kName = "WholeNode";
  void infer(Inference& inference) const;
  /// For verification only: it allocates.
  void run(const Operands& operands) const;
  bool operator==(const WholeNode&) const { return false; }
};

/// Makes the WholeNodes while one segment of a model is lowered.
class NodeClaimer {
 public:
  /// One of the graphs of the model that was read from `file`.
  struct Source {
    const Bytes& file;
    const SourceModel& model;
    size_t graph;
    ConstantFolder& folder;
  };

  virtual ~NodeClaimer() = default;

  /// Lowers the node to a WholeNode. False, with nothing done, if it is to be lowered as usual.
  virtual bool claim(Lowering& lowering, const SourceNode& node) = 0;
  /// Sees the lowered graph before any pass does. `is_recurring`: it is planned anew whenever some value changes.
  virtual void finish(Graph& graph, bool is_recurring) = 0;
};

/// Replaces each of these nodes, given in ascending order, by what it was lowered to.
void expand_whole_nodes(Graph& graph, std::span<const NodeId> chosen);

/// Whether the graph holds an operator that only the backend which claimed it can run.
bool has_vendor_operator(const Graph& graph);

}  // namespace edgewise
