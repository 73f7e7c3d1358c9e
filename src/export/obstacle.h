// What stands in the way of exporting a model. All obstacles are reported at once, so lowering goes on past them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/source.h"

namespace edgewise {

struct Obstacle {
  const SourceNode* node;
  std::string reason;
  std::string deciding_input;  ///< The model's input, if any, whose value would remove it.
};

/// Takes the place of a node that cannot be lowered, with a guess at its outputs' types.
struct StandIn {
  std::string reason;
  std::vector<TensorType> outputs;

  static constexpr std::string_view kName = "StandIn";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const { inference.outputs = outputs; }
  void run(const Operands&) const { fail(ErrorKind::Unsupported, "{}", reason); }
  bool operator==(const StandIn&) const = default;
};

/// Makes each unsupported node lower to a StandIn.
void stand_in_for_unsupported(SourceModel& model);

/// Whether a node had no lowering before it was given a stand-in.
bool is_unknown(const SourceNode& node);
inline constexpr std::string_view kUnknownOperator = "Edgewise does not know the operator";

}  // namespace edgewise
