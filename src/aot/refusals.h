#pragma once

#include <map>
#include <set>
#include <string>

#include "graph/source.h"

namespace edgewise::aot {

/// The model's nodes that have no kernel, by operator and reason.
class Refusals {
 public:
  /// `where` is a target, or the interpreter.
  explicit Refusals(std::string_view where) : where_(where) {}

  /// The reason may be blank.
  void add(const SourceNode& node, const std::string& reason) { nodes_[{node.op, reason}].insert(&node); }
  /// Throws one error that lists them all.
  void require_none() const;

 private:
  std::string_view where_;
  std::map<std::pair<std::string, std::string>, std::set<const SourceNode*>> nodes_;
};

}  // namespace edgewise::aot
