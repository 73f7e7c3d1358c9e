// Lowering a model to one graph of fixed shapes, and collecting all that stands in the way.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/source.h"

namespace edgewise {
class ConstantFolder;
struct EntryPoint;
}  // namespace edgewise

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

/// Stands for a refused node, with the outputs that the file declares, so that the nodes after it can be judged too.
struct Refused {
  std::vector<TensorType> outputs;

  static constexpr std::string_view kName = "Refused";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const { inference.outputs = outputs; }
  void run(const Operands&) const {}
  bool operator==(const Refused&) const = default;
};

/// The optimised graph. Nodes of `source` that are unknown, or whose shapes depend on values, become Refused.
Graph lower_whole(SourceModel& source, ConstantFolder& folder, const EntryPoint& entry,
                  const std::vector<TensorType>& inputs, Refusals& refusals);

}  // namespace edgewise::aot
