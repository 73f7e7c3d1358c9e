// TFLite's IF and WHILE as branches and loops of a bundle's own, where flattening would choose or unroll them.
#pragma once

#include <memory>
#include <vector>

#include "graph/constant_folder.h"
#include "graph/graph.h"
#include "graph/source.h"

namespace edgewise::aot {

/// Runs only in a bundle. Its graphs take its operands that are not constant.
struct NestedGraphs {
  /// A branch's first input is its condition. A loop's first operands are its state, which its body gives anew.
  bool loops = false;
  std::shared_ptr<const Graph> first;   ///< For a true condition, or the loop's test.
  std::shared_ptr<const Graph> second;  ///< For a false one, or the loop's body.

  std::string_view name() const { return loops ? "While" : "If"; }
  static constexpr std::string_view kName = "NestedGraphs";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const;
  void run(const Operands&) const { fail(ErrorKind::Unsupported, "it decides a shape"); }
  bool operator==(const NestedGraphs&) const = default;
};

/// Makes each IF and WHILE lower to NestedGraphs, unless a shape in it depends on values or on the step. The model
/// must stay where it is.
void keep_control_flow(SourceModel& model, ConstantFolder& folder);

}  // namespace edgewise::aot
