#pragma once

#include "graph/op.h"

namespace edgewise {

/// Replaces its inputs by what the body makes of them, for as long as the condition holds of them.
/// Their shapes may change along the way, so the outputs are dynamic.
struct While {
  size_t condition = 0;  ///< A graph that gives one bool.
  size_t body = 0;
  /// Marks each input that the body passes on unchanged. Its output is left empty: read the input instead.
  std::vector<uint8_t> invariant;

  static constexpr std::string_view kName = "While";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const While&) const = default;
};

}  // namespace edgewise
