#pragma once

#include "graph/op.h"

namespace edgewise {

/// From square float matrices [..., M, M] to [...].
struct Determinant {
  static constexpr std::string_view kName = "Determinant";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const Determinant&) const = default;
};

}  // namespace edgewise
