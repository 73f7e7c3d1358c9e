#include "backends/cpu_acc/layers/linear_layer.h"

#include <algorithm>

#include "backends/cpu_acc/packing.h"
#include "backends/cpu_acc/weight_facts.h"
#include "base/checked.h"
#include "ops/elements.h"

namespace edgewise::cpu_acc {
namespace {

constexpr int64_t kMostTransposedPhases = 64;

template <typename T>
std::vector<T> bias_of(const Graph& graph, const LinearView& linear) {
  std::vector<T> bias(linear.output.shape.back());
  if (const TensorId id = linear.bias_id; id != kNoTensor) {
    load_stored(*ConstantValues(graph.tensors[id]), {0, std::ssize(bias)}, bias.data());
  }
  return bias;
}

/// How many ranges a dynamic-range node measures.
int64_t dynamic_parts(const LinearView& linear) {
  if (linear.input_quantization == InputQuantization::AsymmetricTensor) return 1;
  return linear.is_dense() ? ImageShape::of_pixels(linear.input.shape).height : linear.input.shape.front();
}

int64_t depth_of(const LinearView& linear) { return linear.weights.size() / linear.weights.shape.front(); }

double largest_stored_sum(const LinearView& linear) {
  return 255.0 * (byte_zero_point(linear.weights) == 0 ? 128 : 255) * static_cast<double>(depth_of(linear));
}

/// A zero point in the weights costs one more vector of columns, and a pass over the sums.
bool zero_point_pays(const GemmKernel& on_bytes, const GemmKernel& on_int16, const LinearView& linear) {
  const auto vectors = static_cast<double>(divide_up(linear.output.shape.back(), on_bytes.lanes));
  const int64_t depth = depth_of(linear);
  return linear.groups == 1 && (vectors + 1) * (on_bytes.cycles(depth) + 1) < vectors * on_int16.cycles(depth);
}

/// The kernel that multiplies the inputs as 8-bit values with their zero point left in, if one can and it pays.
const GemmKernel* byte_gemm_for(const Context& context, const LinearView& linear) {
  if (!can_multiply_bytes(linear)) return nullptr;
  const std::optional<int8_t> weight_zero = byte_zero_point(linear.weights);
  const GemmKernel* kernel = context.kernels.gemm.find(DataType::Int8, DataType::Int8);
  if (kernel == nullptr) return nullptr;
  if (kernel->largest_weight > 0) {
    return weight_zero == 0 && has_weights_within(context, linear.weights_id, kernel->largest_weight) ? kernel
                                                                                                      : nullptr;
  }
  return weight_zero == 0 || zero_point_pays(*kernel, context.kernels.gemm.of(DataType::Int16), linear) ? kernel
                                                                                                        : nullptr;
}

double largest_sum(const Context& context, const LinearView& linear, double enough) {
  const IntegerRange steps = linear.input_steps();
  return weight_bounds(context, linear.weights_id, steps.min, steps.max, {enough, INT32_MAX}).sum;
}

SumRecipe recipe_of(const Context& context, const LinearView& linear, DataType sums) {
  SumRecipe recipe{
      sums, largest_sum(context, linear, INT32_MAX), bias_of<int64_t>(context.graph, linear), {}, linear.rounding};
  const TensorId bias = linear.bias_id;
  recipe.wide =
      !is_8_bit(linear.input.element) && (bias == kNoTensor || context.graph.type(bias).element == DataType::Int64 ||
                                          linear.rounding == Rounding::NearestEven);
  recipe.clamp = linear.clamp;
  for (size_t i = 0; i < recipe.biases.size(); ++i) {
    recipe.rescales.push_back(i > 0 && !linear.weights.quantization.per_axis()
                                  ? recipe.rescales.front()
                                  : Rescale::of_sums(linear.input.quantization.scale(),
                                                     linear.weights.quantization.scale(i),
                                                     linear.output.quantization.scale(), linear.rounding));
  }
  return recipe;
}

ElementOp dynamic_sum_op(const Context& context, const LinearView& linear, DataType sums,
                         std::span<const int32_t> weight_sums) {
  ElementOp op{.kernel = context.kernels.finish_sums(sums, DataType::Float32, SumRule::Affine),
               .parameters = {.clamp = linear.clamp},
               .channels = linear.output.shape.back()};
  std::vector<float> scales;
  for (int64_t i = 0; i < op.channels; ++i) scales.push_back(linear.weights.quantization.scale(i));
  std::vector<int32_t> padded_sums(weight_sums.begin(), weight_sums.end());
  padded_sums.resize(op.channels);
  op.set_channel_tables({scales.data(), bias_of<float>(context.graph, linear).data(), padded_sums.data()},
                        context.kernels);
  return op;
}

Refusal check_integers(const Context& context, const LinearView& linear) {
  const IntegerRange steps = linear.input_steps();
  if (steps.min < INT16_MIN || steps.max > INT16_MAX || linear.input.element == DataType::UInt16) {
    return "the input less its zero point does not fit 16 bits";
  }
  const DataType output = linear.output.element;
  const bool bare = output == DataType::Int32 && !is_quantized(linear.output) && linear.clamp.is_open();
  if (!linear.is_dynamic() && !bare && !is_8_bit(output) && output != DataType::Int16) {
    return fmt::format("the output is {}", output);
  }
  const bool fits = largest_sum(context, linear, INT32_MAX) <= INT32_MAX &&
                    (!linear.is_depthwise() || depthwise_passes(context, linear) > 0);
  return fits ? Refusal() : "the sums could be too large";
}

Geometry geometry_of(const LinearView& linear, const ChainPosition& position) {
  if (position.upstream || position.feeds_layer) return Geometry::Images;
  if (linear.is_pointwise() && !linear.transposed) return Geometry::Pixels;
  const bool is_one_row = linear.input.shape[1] == 1 && linear.window[0] == WindowAxis{};
  return is_one_row ? Geometry::Sequences : Geometry::Images;
}

}  // namespace

bool can_multiply_bytes(const LinearView& linear) {
  const int32_t zero = linear.input.quantization.zero_point();
  const bool has_bytes =
      linear.is_dynamic() ||
      (is_8_bit(linear.input.element) && stored_range({linear.input.element}, {}, linear.rounding).clamp(zero) == zero);
  return has_bytes && byte_zero_point(linear.weights) && largest_stored_sum(linear) < 0x1p30;
}

bool writes_halves(const Context& context, const LinearView& linear) {
  if (!context.fp16 || context.kernels.half_depthwise == nullptr || !linear.has_float_weights()) return false;
  if (linear.is_depthwise()) return linear.groups % 2 == 0;
  return linear.is_pointwise() && !linear.transposed && linear.groups == 1 &&
         direct_gemm(context, linear).a_type == DataType::Float16;
}

const GemmKernel& direct_gemm(const Context& context, const LinearView& linear) {
  const KernelTable& kernels = context.kernels;
  if (linear.has_float_weights()) {
    // With an odd depth, a last group would multiply a stray value by zero, and that value could be NaN.
    const GemmKernel* on_halves = kernels.gemm.find(DataType::Float16, DataType::Float16);
    if (context.fp16 && on_halves != nullptr && linear.depth() % 2 == 0) return *on_halves;
  } else if (const GemmKernel* on_bytes = byte_gemm_for(context, linear)) {
    return *on_bytes;
  }
  return choose_gemm(kernels, context.graph.tensors[linear.weights_id],
                     ImageShape::of_pixels(linear.output.shape).height);
}

LinearLayer::LinearLayer(StepBuilder& builder, const LinearView& linear, std::unique_ptr<Layer> source,
                         Geometry geometry, DataType working, DataType sums)
    : input_(builder, linear.node.inputs[0], ImageShape::of(linear.input.shape, geometry), source.get(), working,
             linear.is_dynamic() ? std::optional(DynamicQuantizer(builder, linear.input.size(), dynamic_parts(linear),
                                                                  linear.input_quantization,
                                                                  is_8_bit(working) ? working : DataType::Int16))
                                 : std::nullopt),
      output_(linear.output),
      sums_type_(sums) {
  upstream = std::move(source);
  extent = ImageShape::of(linear.output.shape, geometry);
  element_size = bytes_of(builder.context.stored_type(linear.node.output()));
  // Both float and 16-bit kernels do about two vectors of products a cycle.
  cycles = static_cast<double>(linear.node.multiply_adds * bytes_of(working)) / (8.0 * builder.kernels.lanes) +
           static_cast<double>(linear.input.size() + linear.output.size() + linear.weights.size()) / 8;
}

void LinearLayer::plan_sums(StepBuilder& builder, const LinearView& linear, int64_t count,
                            std::span<const int32_t> weight_sums, int32_t input_shift) {
  if (linear.has_float_weights()) {
    const std::vector<float> bias = bias_of<float>(builder.graph, linear);
    bias_ = Bytes::copy_of(bias.data(), bias.size() * sizeof(float));
    clamp_ = linear.clamp;
    if (sums_type_ == DataType::Float16 && element_size == 4) {
      sums_ = builder.own_scratch(count * 2);
      sum_op_ = {
          .kernel = builder.kernels.widen(sums_type_, DataType::Float32), .channels = extent.channels, .x_size = 2};
    }
    return;
  }
  sums_ = builder.own_scratch(count * 4);
  if (linear.is_dynamic()) {
    sum_op_ = dynamic_sum_op(builder.context, linear, sums_type_, weight_sums);
    pixels_per_scale_ = extent.pixels() / dynamic_parts(linear);
    return;
  }
  recipe_ = recipe_of(builder.context, linear, sums_type_);
  if (!weight_sums.empty()) recipe_->largest_sum = largest_stored_sum(linear);
  for (size_t i = 0; i < weight_sums.size(); ++i) {
    const int64_t excess = int64_t{input_.zero_point + input_shift} * weight_sums[i];
    recipe_->biases[i] = static_cast<int64_t>(static_cast<uint64_t>(recipe_->biases[i]) - excess);
  }
  sum_op_ = sum_op(builder.context, *recipe_, output_);
}

void LinearLayer::prepare(const Worker& worker) const {
  Layer::prepare(worker);
  input_.prepare(worker);
}

bool LinearLayer::write_steps_as(const Context& context, DataType working) {
  if (!recipe_ || !epilogue.empty()) return false;
  std::optional<ElementOp> op = sum_op_to_steps(context, *recipe_, output_, working);
  if (!op) return false;
  sum_op_ = std::move(op);
  element_size = bytes_of(working);
  return true;
}

OutputBlock LinearLayer::sums_target(const Worker& worker, const Region& region, const OutputBlock& target) const {
  if (kernel_writes_target()) return target;
  return {worker.own(sums_), extent.width * region.channels.size(), region.channels.size()};
}

SumFinish LinearLayer::sum_finish(int64_t first_channel) const {
  return {sum_op_ ? nullptr : bias_.data<float>() + first_channel, clamp_};
}

std::optional<SumScaling> LinearLayer::sum_scaling() const {
  if (!kernel_scales()) return std::nullopt;
  const ElementParameters& parameters = sum_op_->parameters;
  const auto* tables = sum_op_->table.data<int32_t>();
  return SumScaling{*sum_op_->scales_to, tables, tables + parameters.table_stride, parameters.out.zero_point,
                    parameters.clamp};
}

void LinearLayer::finish(const Worker& worker, const Region& region, const OutputBlock& target) const {
  if (kernel_writes_target()) return run_epilogue(worker, region, target);
  for_each_run(region, target, [&](const PixelRun& run, int64_t before, std::byte* out) {
    const std::byte* sums = worker.own(sums_) + before * run.channels.size() * sum_op_->x_size;
    if (input_.quantizer) {
      finish_dynamic(worker, run, sums, out, target.pixel_stride);
    } else {
      sum_op_->apply(worker, run, sums, run.channels.size(), out, target.pixel_stride);
    }
    run_epilogue(worker, run, out, target.pixel_stride);
  });
}

void LinearLayer::finish_dynamic(const Worker& worker, PixelRun run, const std::byte* sums, std::byte* out,
                                 int64_t out_stride) const {
  ElementParameters parameters = sum_op_->parameters;
  for (const int64_t end = run.first + run.count; run.first < end; run.first += run.count) {
    const int64_t part = run.first / pixels_per_scale_;
    run.count = std::min(end, (part + 1) * pixels_per_scale_) - run.first;
    const DynamicRange meaning = input_.quantizer->meaning(worker, part);
    parameters.x = {meaning.scale, meaning.zero_point};
    sum_op_->apply(worker, run, sums, run.channels.size(), out, out_stride, &parameters);
    sums += run.count * run.channels.size() * 4;
    out += run.count * out_stride * 4;
  }
}

Refusal check_linear(const Context& context, const Node& node) {
  const LinearView linear(context.graph, node);
  if (!context.graph.is_constant(node.inputs[1])) return "the weights are not constant";
  if (node.input(2) != kNoTensor && !context.graph.is_constant(node.input(2))) return "the bias is not constant";
  if (node.op.as<Dense>() == nullptr) {
    if (Refusal refusal = check_window(linear.window, linear.input.shape)) return refusal;
  }
  if (linear.transposed && linear.window[0].stride * linear.window[1].stride > kMostTransposedPhases) {
    return "the strides are too large";
  }
  if (linear.weights.element == DataType::Float64) return "the values are float64";
  return linear.has_float_weights() ? Refusal() : check_integers(context, linear);
}

std::unique_ptr<Layer> make_linear_layer(StepBuilder& builder, const Node& node, ChainPosition position) {
  LinearView linear(builder.graph, node);
  if (linear.is_depthwise()) return make_depthwise_layer(builder, linear, std::move(position));
  const Geometry geometry = geometry_of(linear, position);
  if (geometry == Geometry::Sequences) std::swap(linear.window[0], linear.window[1]);
  if (linear.transposed) return make_transposed_layer(builder, linear, geometry);
  if (std::unique_ptr<Layer> winograd = make_winograd_layer(builder, linear)) return winograd;
  if (std::unique_ptr<Layer> winograd = make_winograd_1d_layer(builder, linear, geometry)) return winograd;
  if (std::unique_ptr<Layer> narrow = make_narrow_layer(builder, linear, geometry)) return narrow;
  if (std::unique_ptr<Layer> sparse = make_sparse_row_layer(builder, linear)) return sparse;
  return make_gemm_layer(builder, linear, std::move(position), geometry);
}

}  // namespace edgewise::cpu_acc
