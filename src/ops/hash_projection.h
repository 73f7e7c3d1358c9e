#pragma once

#include "graph/op.h"

namespace edgewise {

/// Locality-sensitive hashing. Each float32 seed gives one int32 bit: whether the weighted sum is positive of the
/// items' fingerprints under that seed.
///
/// Inputs: seeds [functions, bits], items [N, ...] of any type and up to 28 bytes each, and optionally weights [N].
struct HashProjection {
  static constexpr std::string_view kName = "HashProjection";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const HashProjection&) const = default;
};

}  // namespace edgewise
