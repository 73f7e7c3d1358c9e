#pragma once

#include "graph/op.h"

namespace edgewise {

/// The discrete Fourier transform along one axis, of any length n, in O(n log n).
///
/// Takes float32 or float64, with a last axis of 1 for real values or of 2 for real and imaginary parts.
/// The output's last axis is 2.
struct Fourier {
  int axis = 0;            ///< Not the last.
  bool inverse = false;    ///< Also divides by n.
  bool one_sided = false;  ///< Keeps only the first n / 2 + 1 bins.

  static constexpr std::string_view kName = "Fourier";
  void infer(Inference& inference) const;
  void trace(Tracing& tracing) const;
  void run(const Operands& operands) const;
  bool operator==(const Fourier&) const = default;
};

}  // namespace edgewise
