// How layers read their input: converted to the type that their kernel multiplies, with the padding written out.
// That copy is small beside the arithmetic, and spares the kernels all edges and zero points.
#pragma once

#include "backends/cpu_acc/layers/layer.h"
#include "ops/linear.h"

namespace edgewise::cpu_acc {

/// A stride for pixels of this many bytes, at which a tile's do not all fall into a few sets of the first-level cache.
inline int64_t staggered(int64_t bytes) { return bytes % 512 == 0 ? bytes + int64_t{kAlignment} : bytes; }

/// Quantises a float tensor by the range of each of its parts.
class DynamicQuantizer {
 public:
  /// `stored` is an 8-bit type, or int16 for steps from a zero point of 0.
  DynamicQuantizer(StepBuilder& builder, int64_t size, int64_t parts, InputQuantization mode, DataType stored);

  void run(const Worker& caller, const float* values) const;
  const std::byte* stored(const Worker& worker) const { return worker.shared<std::byte>(stored_); }
  /// What a part's stored values mean. A tensor of one part has the same answer for every number.
  DynamicRange meaning(const Worker& worker, int64_t part) const {
    return worker.shared<DynamicRange>(meanings_)[parts_ > 1 ? part : 0];
  }

  const DataType element;

 private:
  Clamp range_of(const float* values, int64_t count) const;
  DynamicRange quantize(const Worker& worker, const float* values, Range piece, Clamp range) const;

  const KernelTable& kernels_;
  int64_t parts_;
  int64_t part_size_;
  InputQuantization mode_;
  int64_t tasks_;
  Slot stored_;
  Slot meanings_;
  Slot ranges_;
};

/// A layer's first input: a tensor, or the layer upstream.
class LayerInput {
 public:
  /// Values are to be read as `working`. In 8 bits they keep a zero point.
  LayerInput(StepBuilder& builder, TensorId tensor, ImageShape extent, Layer* upstream, DataType working,
             std::optional<DynamicQuantizer> quantizer = std::nullopt);

  void prepare(const Worker& caller) const;
  /// Whether the source already has the working form.
  bool is_ready() const { return convert_ == nullptr; }
  /// A row of the source, if it is a tensor.
  const std::byte* row(const Worker& worker, int64_t image, int64_t row) const;
  /// Converts or copies whole pixels of the source's type.
  void convert(const std::byte* from, std::byte* to, int64_t to_stride, int64_t pixels) const;
  /// Each byte of a zero in the working form.
  std::byte padding(const Worker& worker, int64_t image) const {
    return static_cast<std::byte>(quantizer ? quantizer->meaning(worker, image).zero_point : zero_point);
  }

  const ImageShape extent;
  const Layer* const upstream;
  const std::optional<DynamicQuantizer> quantizer;
  int64_t source_size;  ///< Bytes per element.
  const int64_t working_size;
  int32_t zero_point = 0;  ///< Of the working form, unless the quantiser chooses it.

 private:
  size_t operand_ = 0;
  ElementKernel convert_ = nullptr;
  ElementParameters parameters_;
};

/// A band of input rows, one after the other, of a range of columns that may reach into the padding.
class PaddedBand {
 public:
  /// Room for `most_rows`. `inside`: no row asked for will lie in the padding.
  PaddedBand(StepBuilder& builder, const LayerInput& input, Range columns, int64_t most_rows, bool inside = false);

  /// In bytes.
  int64_t pixel_stride() const { return input_.extent.channels * input_.working_size; }
  int64_t row_stride() const { return (in_place_ ? input_.extent.width : columns_.size()) * pixel_stride(); }
  const std::byte* load(const Worker& worker, int64_t image, Range rows) const;

 private:
  const LayerInput& input_;
  Range columns_;
  bool in_place_;
  Slot band_;
  Slot pulled_;
};

/// The last few input rows of a sliding window, each converted once. Consecutive calls on a thread reuse them.
class RowRing {
 public:
  /// What stands for a row that is outside the input.
  enum class Outside : uint8_t { Padding, Null };

  RowRing(StepBuilder& builder, const LayerInput& input, const WindowAxis& vertical, Range columns,
          Outside outside = Outside::Padding);

  /// In elements.
  int64_t pixel_stride() const { return pixel_stride_; }
  void start(const Worker& worker) const;
  /// One pointer for each row of the window of this output row.
  const std::byte* const* window(const Worker& worker, int64_t image, int64_t output_row) const;

 private:
  struct State {
    int64_t image;
    int64_t first;  ///< The row that went into the first place.
    int64_t next;
  };
  std::byte* place(const Worker& worker, const State& state, int64_t row) const;
  void load_next(const Worker& worker, State& state) const;

  const LayerInput& input_;
  WindowAxis vertical_;
  int64_t lead_;  ///< Pixels of padding before each row.
  int64_t trail_;
  int64_t pixel_stride_;
  int64_t row_bytes_;
  int64_t granule_;
  int64_t capacity_;
  bool in_place_;
  Slot state_;
  Slot pointers_;
  std::optional<Slot> padding_row_;
  Slot rows_;
  Slot pulled_;
};

/// The input columns that the windows of a whole output row cover.
inline Range columns_under(const WindowAxis& axis, int64_t output_width) {
  return {-axis.pad_before, axis.source(output_width - 1, axis.size - 1) + 1};
}

/// A refusal for windows that would make the padded input absurdly large.
Refusal check_window(const Window& window, const Shape& input);

}  // namespace edgewise::cpu_acc
