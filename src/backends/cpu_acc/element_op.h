#pragma once

#include <vector>

#include "backends/cpu_acc/step_builder.h"

namespace edgewise::cpu_acc {

/// Some pixels of a tensor seen as [pixels, channels].
struct PixelRun {
  int64_t first;
  int64_t count;
  Range channels;
};

/// One elementwise kernel with all that it needs. Layers run a list of these over each block that they have just
/// computed, while it is still in the cache.
struct ElementOp {
  /// How the second operand lines up with the first.
  enum class Layout { Scalar, PerChannel, PerPixel, Full };

  ElementKernel kernel = nullptr;
  ElementParameters parameters;
  int64_t channels = 0;
  int64_t x_size = 4;  ///< Bytes per element.
  int64_t y_size = 4;
  int64_t out_size = 4;

  Layout layout = Layout::Scalar;
  std::optional<size_t> operand;  ///< Where the second operand is, unless it is `table` or there is none.
  Bytes table;
  int64_t period = 0;                 ///< If not 0, a Full operand has only this many pixels, and then starts again.
  bool whole_pixels = false;          ///< The kernel works along the channels, so a row of its block is one pixel.
  std::optional<DataType> scales_to;  ///< The output's type, if a SumScaling can stand for it.
  /// How many copies of a per-channel operand are laid end to end, so that narrow pixels can be taken several at a
  /// time.
  int64_t repeats = 1;

  /// Sets `repeats` so that rows of that many pixels are whole vectors.
  void choose_repeats(const KernelTable& kernels);
  /// Makes the second operand these arrays, each with one element of `y_size` per channel.
  void set_channel_tables(std::initializer_list<const void*> tables, const KernelTable& kernels);

  /// `x` and `out` point at the run's first element, and their strides are per pixel.
  void apply(const Worker& worker, const PixelRun& run, const std::byte* x, int64_t x_stride, std::byte* out,
             int64_t out_stride, const ElementParameters* override = nullptr) const;

 private:
  void apply_once(const Worker& worker, const PixelRun& run, const std::byte* x, int64_t x_stride, std::byte* out,
                  int64_t out_stride, const ElementParameters& given) const;
};

/// Runs a kernel that has no second operand on `count` consecutive elements.
inline void apply_flat(ElementKernel kernel, const ElementParameters& parameters, const void* x, void* out,
                       int64_t count) {
  kernel({.x = {x}, .out = {out}, .columns = count}, parameters);
}

/// What is added to an 8-bit value to store it as the other 8-bit type.
inline int32_t move_between(DataType from, DataType to) {
  return from == to ? 0 : (to == DataType::UInt8 ? 128 : -128);
}

/// A quantised tensor's scale and zero point.
ElementParameters::Operand operand_of(const TensorType& type);
/// For values that are first shifted left by `extra_shift`.
FixedFactor fixed_factor_of(const Rescale& rescale, int32_t extra_shift = 0);
/// A clamp on stored values.
Clamp clamp_of(IntegerRange range);

}  // namespace edgewise::cpu_acc
