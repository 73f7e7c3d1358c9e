// Giving the other backends the nodes that were kept whole for one backend, but do not run on it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "plan/placement.h"
#include "runtime/report.h"

namespace edgewise {

class Workspace;

class WholeNodeFallback {
 public:
  /// With `keeps_accelerators`, one that has no node does not get any.
  WholeNodeFallback(Graph& graph, Placement& placement, Workspace& workspace, bool keeps_accelerators);

  bool is_needed() const { return !unclaimed_nodes().empty(); }
  /// Lowers those nodes, runs the passes and places the graph afresh. The reasons for them are carried over.
  /// Throws if one is a vendor's custom operator.
  void apply();

 private:
  std::vector<NodeId> unclaimed_nodes() const;
  bool goes_to_earlier_backend(const Graph& lowered) const;
  void place_afresh(const std::vector<const Backend*>& idle);

  Graph& graph_;
  Placement& placement_;
  Workspace& workspace_;
  bool keeps_accelerators_;
  const Backend* claiming_backend_;  ///< Null if the session has none.
  std::map<const SourceNode*, std::string> reasons_;
};

/// Whether any of its stages holds an operator that only a vendor's backend can run.
bool has_vendor_operator(const PlanReport& plan);

}  // namespace edgewise
