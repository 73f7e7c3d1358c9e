// Batched products of two computed tensors. Each thread packs the right-hand matrix that it is working on.

#include <algorithm>
#include <utility>

#include "backends/cpu_acc/layers/input.h"
#include "backends/cpu_acc/layers/layers.h"
#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/sum_op.h"
#include "base/checked.h"
#include "ops/strided.h"

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kBandRows = 48;
/// Up to this many float rows read the right-hand matrix where it lies.
constexpr int64_t kMostUnpackedRows = 4;
/// The largest product of two 8-bit values, each less any valid zero point.
constexpr double kLargestProduct = 510.0 * 510;

/// For each matrix of the output, which of this operand's it uses.
std::vector<int64_t> matrix_numbers(const Shape& operand, const Shape& output) {
  const Shape batch(output.begin(), output.end() - 2);
  const Index strides = broadcast_strides({operand.begin(), operand.end() - 2}, static_cast<int>(batch.size()));
  std::vector<int64_t> numbers(product(batch));
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    const Index position = coordinates_of(i, batch);
    for (size_t axis = 0; axis < batch.size(); ++axis) numbers[i] += position[axis] * strides[axis];
  }
  return numbers;
}

ImageShape matrices_of(const Shape& shape) {
  const int rank = static_cast<int>(shape.size());
  return {product(shape, 0, rank - 2), shape[rank - 2], 1, shape[rank - 1]};
}

class MatMulLayer final : public Layer {
 public:
  MatMulLayer(StepBuilder& builder, const Node& node, ChainPosition position)
      : transpose_b_(node.op.as<MatMul>()->transpose_b),
        b_type_(builder.graph.type(node.inputs[1])),
        gemm_(builder.kernels.gemm.of(b_type_.element == DataType::Float32 ? DataType::Float32 : DataType::Int16)),
        a_(builder, node.inputs[0], matrices_of(builder.graph.shape(node.inputs[0])), position.upstream.get(),
           gemm_.a_type),
        band_(builder, a_, {0, 1}, kBandRows, true),
        depth_{0, a_.extent.channels},
        packer_(builder.kernels, gemm_, {&depth_, 1}),
        b_(builder.operand(node.inputs[1])) {
    const TensorType& output = builder.graph.type(node.output());
    upstream = std::move(position.upstream);
    kernel = fmt::format("matmul {}", gemm_.name);
    extent = matrices_of(output.shape);
    element_size = bytes_of(output.element);
    cycles = static_cast<double>(node.multiply_adds) / (2.0 * builder.kernels.lanes) +
             static_cast<double>(b_type_.size()) / 2;
    row_granule = gemm_.mr;
    panels_ = gemm_.panels(extent.channels);
    a_matrices_ = matrix_numbers(builder.graph.shape(node.inputs[0]), output.shape);
    b_matrices_ = matrix_numbers(b_type_.shape, output.shape);
    packed_number_ = builder.own_scratch(sizeof(int64_t));
    if (output.element == DataType::Float32 && extent.height <= kMostUnpackedRows) {
      plain_product_ = transpose_b_ ? builder.kernels.transposed_product : builder.kernels.plain_product;
      return;
    }
    packed_ = builder.own_scratch(panels_.padded(extent.channels) * packer_.column_bytes());
    packer_scratch_ = builder.own_scratch(packer_.scratch_bytes());
    if (output.element != DataType::Float32) {
      sum_op_ = sum_op(builder.context, recipe(builder.graph, node), output);
      sums_ = builder.own_scratch(kBandRows * extent.channels * 4);
    }
  }

  void start(const Worker& worker) const override {
    Layer::start(worker);
    *worker.own<int64_t>(packed_number_) = -1;
  }

  void compute(const Worker& worker, const Region& region, const OutputBlock& target) const override {
    if (plain_product_ != nullptr) return multiply_in_place(worker, region, target);
    static constexpr int64_t kOneSegment[] = {0};
    pack(worker, b_matrices_[region.image]);
    for (int64_t row = region.rows.begin; row < region.rows.end; row += kBandRows) {
      const Range rows{row, std::min(row + kBandRows, region.rows.end)};
      std::byte* out = advanced(target, row - region.rows.begin).data;
      gemm_.run({.a = band_.load(worker, a_matrices_[region.image], rows),
                 .rows = rows.size(),
                 .row_stride = band_.row_stride(),
                 .segments = kOneSegment,
                 .groups = divide_up(depth_.end, gemm_.group_size()),
                 .b = worker.own(packed_),
                 .panels = panels_,
                 .columns = region.channels,
                 .c = sum_op_ ? worker.own(sums_) : out,
                 .c_stride = extent.channels});
      const PixelRun run{extent.first_pixel(region.image, row), rows.size(), region.channels};
      if (sum_op_) sum_op_->apply(worker, run, worker.own(sums_), extent.channels, out, extent.channels);
      run_epilogue(worker, run, out, extent.channels);
    }
  }

 private:
  SumRecipe recipe(const Graph& graph, const Node& node) const {
    SumRecipe result{DataType::Int32,
                     kLargestProduct * static_cast<double>(depth_.end),
                     std::vector<int64_t>(extent.channels),
                     {},
                     node.op.as<MatMul>()->rounding};
    for (int64_t i = 0; i < extent.channels; ++i) {
      result.rescales.push_back(Rescale::of_sums(graph.type(node.inputs[0]).quantization.scale(),
                                                 b_type_.quantization.scale(i),
                                                 graph.type(node.output()).quantization.scale(), result.rounding));
    }
    return result;
  }

  void multiply_in_place(const Worker& worker, const Region& region, const OutputBlock& target) const {
    plain_product_({.a = reinterpret_cast<const float*>(band_.load(worker, a_matrices_[region.image], region.rows)),
                    .a_stride = band_.row_stride() / 4,
                    .b = worker.input<float>(b_) + b_matrices_[region.image] * depth_.end * extent.channels,
                    .b_stride = transpose_b_ ? depth_.end : extent.channels,
                    .c = reinterpret_cast<float*>(target.data),
                    .c_stride = extent.channels,
                    .rows = region.rows.size(),
                    .columns = extent.channels,
                    .depth = depth_.end});
    run_epilogue(worker, region, target);
  }

  void pack(const Worker& worker, int64_t number) const {
    if (std::exchange(*worker.own<int64_t>(packed_number_), number) == number) return;
    const std::byte* matrix = worker.input(b_) + number * depth_.end * extent.channels * bytes_of(b_type_.element);
    packer_.pack({.data = matrix,
                  .type = b_type_,
                  .column_stride = transpose_b_ ? depth_.end : 1,
                  .depth_stride = transpose_b_ ? 1 : extent.channels,
                  .segments = {&depth_, 1}},
                 {0, extent.channels}, worker.own(packer_scratch_), worker.own(packed_));
  }

  bool transpose_b_;
  const TensorType& b_type_;
  const GemmKernel& gemm_;
  LayerInput a_;
  PaddedBand band_;
  Range depth_;
  Packer packer_;
  size_t b_;
  Panels panels_;
  std::vector<int64_t> a_matrices_;
  std::vector<int64_t> b_matrices_;
  void (*plain_product_)(const PlainProduct&) = nullptr;
  std::optional<ElementOp> sum_op_;
  Slot packed_number_;
  Slot packed_;
  Slot packer_scratch_;
  Slot sums_;
};

}  // namespace

Refusal check_matmul(const Context& context, const Node& node) {
  const DataType a = context.graph.type(node.inputs[0]).element;
  const DataType b = context.graph.type(node.inputs[1]).element;
  const TensorType& output = context.graph.type(node.output());
  const bool output_fits = is_quantized(output) ? is_8_bit(output.element) : output.element == DataType::Int32;
  if (a == DataType::Float32 || (is_8_bit(a) && is_8_bit(b) && output_fits)) return std::nullopt;
  return fmt::format("it multiplies {} by {} into {}", a, b, output.element);
}

std::unique_ptr<Layer> make_matmul_layer(StepBuilder& builder, const Node& node, ChainPosition position) {
  return std::make_unique<MatMulLayer>(builder, node, std::move(position));
}

}  // namespace edgewise::cpu_acc
