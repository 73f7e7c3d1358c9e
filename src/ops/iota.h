#pragma once

#include "graph/op.h"

namespace edgewise {

/// 0, 1, ..., count - 1. It has no inputs, so it is a node only where the count varies.
struct Iota {
  int64_t count = 0;
  DataType element = DataType::Int64;

  static constexpr std::string_view kName = "Iota";
  void infer(Inference& inference) const { inference.add_output({count}, element); }
  void run(const Operands& operands) const;
  bool operator==(const Iota&) const = default;
};

}  // namespace edgewise
