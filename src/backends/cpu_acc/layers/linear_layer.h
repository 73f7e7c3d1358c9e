#pragma once

#include "backends/cpu_acc/layers/input.h"
#include "backends/cpu_acc/sum_op.h"
#include "base/checked.h"
#include "ops/linear_view.h"

namespace edgewise::cpu_acc {

/// Whether inputs and weights are 8-bit values whose zero points can be left in the sums.
bool can_multiply_bytes(const LinearView& linear);
/// Whether the layer computes in float16, and can store its output so.
bool writes_halves(const Context& context, const LinearView& linear);
/// The kernel that multiplies the windows as they are.
const GemmKernel& direct_gemm(const Context& context, const LinearView& linear);

/// What the layers with weights share: their input, and the way from sums to outputs.
///
/// A float kernel adds the bias, clamps, and writes the target itself. An integer one writes bare sums to scratch,
/// unless it requantises them itself.
class LinearLayer : public Layer {
 public:
  void prepare(const Worker& worker) const override;
  bool write_steps_as(const Context& context, DataType working) override;

 protected:
  /// The kernel reads `working` values and gives `sums`.
  LinearLayer(StepBuilder& builder, const LinearView& linear, std::unique_ptr<Layer> upstream, Geometry geometry,
              DataType working, DataType sums);

  /// Sets up the way from sums to outputs, with room for `count` of them at a time. A kernel that leaves the
  /// input's zero point in needs `weight_sums`: each channel's sum when every input is 1. It may have
  /// moved the inputs by `input_shift` since they were in their working form.
  void plan_sums(StepBuilder& builder, const LinearView& linear, int64_t count,
                 std::span<const int32_t> weight_sums = {}, int32_t input_shift = 0);
  /// Where a kernel should write a region's sums, and what it should do to them first.
  OutputBlock sums_target(const Worker& worker, const Region& region, const OutputBlock& target) const;
  SumFinish sum_finish(int64_t first_channel) const;
  const float* float_bias() const { return bias_.data<float>(); }
  /// How the kernel must requantise its sums, if it is to.
  std::optional<SumScaling> sum_scaling() const;
  /// Turns those sums into the region's outputs, and runs the epilogue.
  void finish(const Worker& worker, const Region& region, const OutputBlock& target) const;

  const LayerInput input_;
  int64_t widest_scaled_ = 0;  ///< In bytes: the largest outputs that the kernel can requantise to, if any.

 private:
  bool kernel_scales() const { return sum_op_ && sum_op_->scales_to && element_size <= widest_scaled_; }
  bool kernel_writes_target() const { return !sum_op_ || kernel_scales(); }
  void finish_dynamic(const Worker& worker, PixelRun run, const std::byte* sums, std::byte* out,
                      int64_t out_stride) const;

  const TensorType& output_;
  DataType sums_type_;
  std::optional<SumRecipe> recipe_;
  Bytes bias_;
  Clamp clamp_;
  std::optional<ElementOp> sum_op_;
  Slot sums_;
  int64_t pixels_per_scale_ = 0;
};

/// Between the matrices of Winograd's positions: an odd number of cache lines, so that they fall into different sets.
inline int64_t position_stride(int64_t bytes) { return (divide_up(bytes, kAlignment) | 1) * int64_t{kAlignment}; }

/// For nodes that `LinearView` describes.
Refusal check_linear(const Context& context, const Node& node);
std::unique_ptr<Layer> make_linear_layer(StepBuilder& builder, const Node& node, ChainPosition position);

std::unique_ptr<Layer> make_gemm_layer(StepBuilder& builder, const LinearView& linear, ChainPosition position,
                                       Geometry geometry);
/// How often the depthwise kernel must run for its sums to be as exact as the layer needs: 1, 2, or 0 if it cannot.
int depthwise_passes(const Context& context, const LinearView& linear);
std::unique_ptr<Layer> make_depthwise_layer(StepBuilder& builder, const LinearView& linear, ChainPosition position);
// The next three are for 8-bit weights whose zero point as int8 is 0.
bool suits_depthwise_3x3(const Context& context, const LinearView& linear);
std::unique_ptr<Layer> make_depthwise_3x3_layer(StepBuilder& builder, const LinearView& linear, ChainPosition position);
std::unique_ptr<Layer> make_byte_depthwise_layer(StepBuilder& builder, const LinearView& linear,
                                                 ChainPosition position);
std::unique_ptr<Layer> make_transposed_layer(StepBuilder& builder, const LinearView& linear, Geometry geometry);
/// Null unless the layer has few outputs, and the other kernels would be slower.
std::unique_ptr<Layer> make_narrow_layer(StepBuilder& builder, const LinearView& linear, Geometry geometry);
/// Null unless the input is one row that is likely to have many zeros.
std::unique_ptr<Layer> make_sparse_row_layer(StepBuilder& builder, const LinearView& linear);
/// Null where Winograd does not apply or would not pay.
std::unique_ptr<Layer> make_winograd_layer(StepBuilder& builder, const LinearView& linear);
std::unique_ptr<Layer> make_winograd_1d_layer(StepBuilder& builder, const LinearView& linear, Geometry geometry);

}  // namespace edgewise::cpu_acc
