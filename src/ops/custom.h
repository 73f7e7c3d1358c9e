#pragma once

#include <memory>

#include "base/bytes.h"
#include "edgewise/custom_operator.h"
#include "graph/op.h"

namespace edgewise {

/// A node that the caller's own code runs.
struct Custom {
  std::shared_ptr<const CustomOperator> implementation;
  Bytes options;

  static constexpr std::string_view kName = "Custom";
  /// The caller's code may keep state, so it runs every time.
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const Custom& other) const {
    return implementation == other.implementation && options.text() == other.options.text();
  }
};

}  // namespace edgewise
