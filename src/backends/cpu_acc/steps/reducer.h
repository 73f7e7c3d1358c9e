#pragma once

#include <span>

#include "backends/cpu_acc/element_op.h"

namespace edgewise::cpu_acc {

/// A tensor seen as [outer, length, inner], with the reduced axes in the middle.
struct ReducedAxes {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;

  /// Nothing if an axis that is kept lies between two that are reduced.
  static std::optional<ReducedAxes> of(const Shape& shape, std::span<const int> axes);

  int64_t size() const { return outer * length * inner; }
  Shape whole() const { return {outer, length, inner}; }
  Shape reduced() const { return {outer, 1, inner}; }
};

/// Sum, Min or Max along the middle axis: of floats, or the int32 sums of 8-bit values.
class Reducer {
 public:
  Reducer(StepBuilder& builder, ReduceKind kind, DataType element, ReducedAxes axes);

  void operator()(const Worker& caller, const void* values, void* results) const;

 private:
  void reduce_in_parts(const Worker& caller, const std::byte* values, std::byte* results) const;

  ReducedAxes axes_;
  int64_t size_;
  ElementKernel kernel_;
  ElementKernel combine_;  ///< Of partial results.
  int64_t fold_ = 1;       ///< How many narrow rows are taken as one.
  int64_t parts_ = 1;      ///< Of the middle axis.
  int64_t tasks_ = 1;      ///< Over the outer axis.
  Slot partial_;
};

}  // namespace edgewise::cpu_acc
