#pragma once

#include "backends/cpu_acc/element_op.h"
#include "ops/strided.h"

namespace edgewise::cpu_acc {

/// Runs a binary kernel over two operands that broadcast to a shape, as a loop over blocks.
class Broadcaster {
 public:
  Broadcaster(const Shape& a, const Shape& b, const Shape& shape);

  /// Which variant of the kernel `run` needs.
  bool y_per_row() const { return walk_.row.steps[swapped() ? 0 : 1] == 0; }
  bool swapped() const { return walk_.row.steps[0] == 0 && walk_.row.steps[1] != 0; }

  void plan_tasks(const StepBuilder& builder);
  /// `out` may be an operand that has the whole shape. Kernels of bytes have no variants, and need none.
  void run(const Worker& caller, const ElementOp& op, const void* a, const void* b, void* out) const;

 private:
  StridedWalk walk_;
  StridedWalk::Axis rows_;
  int64_t blocks_ = 1;
  int64_t tasks_ = 1;
};

/// A float operation between whole tensors, for steps that are built from several.
class FloatBroadcast {
 public:
  FloatBroadcast(const StepBuilder& builder, BinaryKind kind, const Shape& a, const Shape& b);
  void operator()(const Worker& caller, const float* a, const float* b, float* out) const {
    loops_.run(caller, op_, a, b, out);
  }

 private:
  Broadcaster loops_;
  ElementOp op_;
};

}  // namespace edgewise::cpu_acc
