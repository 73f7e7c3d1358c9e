// Which backend runs each node.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.h"

namespace edgewise {

using Backends = std::vector<std::unique_ptr<const Backend>>;

/// Every backend's answer for every node of a graph. A node belongs to the first that has not refused it.
class Placement {
 public:
  /// The backends must outlive it.
  Placement(const CompileContext& context, const Backends& backends);

  /// Asks again, after the node's shapes have changed. An accelerator does not get back a node that it has lost.
  void reconsider(const CompileContext& context, NodeId node);

  /// Null if all have refused it.
  const Backend* backend_of(NodeId node) const;
  /// "backend: reason", for each one that comes before the node's own.
  std::vector<std::string> refusals(NodeId node) const;

  /// Why the backend refuses the node, if it does.
  std::optional<std::string>& reason(const Backend& backend, NodeId node);

  /// Refuses the nodes on the backend's behalf. An earlier reason stands.
  void rule_out(const Backend& backend, std::span<const NodeId> nodes, const std::string& why);
  /// For a graph made of these nodes, in this order.
  Placement of(std::span<const NodeId> nodes) const;

 private:
  explicit Placement(std::vector<const Backend*> backends) : backends_(std::move(backends)) {}
  size_t choice(NodeId node) const;

  std::vector<const Backend*> backends_;
  std::vector<std::vector<std::optional<std::string>>> reasons_;  ///< By node, then by backend.
};

struct PlacedStep : Step {
  const Backend* backend = nullptr;
};

/// Compiles each run of nodes on one backend together. Nodes that a backend refuses only now go on to the next.
/// Throws one error listing the nodes that none takes, apart from WholeNodes, which can still be
/// lowered. No CPU's step holds both a node that varies and one that does not.
std::vector<PlacedStep> compile(const CompileContext& context, Placement& placement);

/// Appends the steps for some consecutive nodes. The context must have its `last_readers`.
void compile_nodes(const CompileContext& context, Placement& placement, std::span<const NodeId> nodes,
                   std::vector<PlacedStep>& steps);

}  // namespace edgewise
