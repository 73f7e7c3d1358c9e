// Laying matrices out for the GEMM kernels.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/cpu_acc/step_builder.h"

namespace edgewise::cpu_acc {

/// A right-hand matrix where it lies. A column is one output channel.
struct MatrixSource {
  const std::byte* data;
  const TensorType& type;  ///< Its zero points are taken out while packing, unless the kernel's inputs are bytes.
  int64_t column_stride;
  int64_t depth_stride;
  std::span<const Range> segments;  ///< The parts of a column, in order. Each is padded to whole groups.
};

/// For float or 16-bit inputs. `rows` is how many will meet the weights in one run. Large weights that the model holds
/// as float16 stay so.
const GemmKernel& choose_gemm(const KernelTable& kernels, const GraphTensor& tensor, int64_t rows);

class Packer {
 public:
  Packer(const KernelTable& kernels, const GemmKernel& gemm, std::span<const Range> segments);

  /// What one column takes when packed.
  int64_t column_bytes() const { return groups_ * gemm_.group_bytes(); }
  int64_t scratch_bytes() const;
  /// Packs the columns of one panel. `scratch` needs kReadSlack after it.
  void pack_panel(const MatrixSource& source, Range columns, std::byte* scratch, std::byte* packed) const;
  /// Packs these columns as one matrix, and returns the end of it.
  std::byte* pack(const MatrixSource& source, Range columns, std::byte* scratch, std::byte* packed) const;

 private:
  void gather_column(const MatrixSource& source, int64_t column, std::byte* groups) const;

  const KernelTable& kernels_;
  const GemmKernel& gemm_;
  int64_t groups_ = 0;
};

/// Names a packed layout for the WeightCache, with all that the result depends on.
std::string layout_name(std::string_view kind, const KernelTable& kernels, const TensorType& weights,
                        std::span<const Range> segments);

/// The constant weights [outputs, ...] of a layer, packed once per model.
class PackedWeights {
 public:
  /// Where a part of each output's weights begins, and the byte offset of the inputs that it meets.
  struct Segment {
    int64_t weight;
    int64_t input;
  };

  /// The outputs are cut into `parts` equal matrices.
  PackedWeights(const Context& context, TensorId weights, const GemmKernel& gemm, std::span<const Segment> segments,
                int64_t length, int64_t parts = 1);

  const GemmKernel& gemm() const { return gemm_; }
  const Panels& panels() const { return panels_; }
  /// Each output's sum when every input is 1, for a kernel whose inputs are bytes.
  std::vector<int32_t> column_sums(int64_t parts) const;
  /// One vector of columns that hold this value in place of every weight, for the same inputs.
  PackedWeights filled_with(const KernelTable& kernels, int8_t value) const;

  /// The panel that starts at this column, of weights in one part.
  const std::byte* panel(int64_t column) const { return packed_.data() + column * column_bytes_; }
  /// One output's weights, if they are floats in one part.
  void read_floats(int64_t column, float* out) const;

  /// Fills in B and runs the call, for these columns of one part.
  void multiply(GemmCall call, Range columns, int64_t part = 0) const;

 private:
  const GemmKernel& gemm_;
  Panels panels_;
  std::vector<int64_t> input_offsets_;
  int64_t length_;
  int64_t groups_;
  int64_t column_bytes_;
  Bytes packed_;
};

}  // namespace edgewise::cpu_acc
