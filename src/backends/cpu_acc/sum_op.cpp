#include "backends/cpu_acc/sum_op.h"

#include <cmath>

#include "micro/fixed_point.h"

namespace edgewise::cpu_acc {
namespace {

/// What the scalar kernel knows of one channel.
struct Channel {
  int64_t bias;
  Rescale rescale;
  Rounding rounding;
  bool wide;
};

/// CpuRef's own arithmetic, for sums and factors that the vector kernels could overflow on.
template <typename From, typename To>
void finish_one_by_one(const Block& block, const ElementParameters& parameters) {
  const IntegerRange range{static_cast<int32_t>(parameters.clamp.min), static_cast<int32_t>(parameters.clamp.max)};
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t i = 0; i < block.columns; ++i) {
      const Channel& c = static_cast<const Channel*>(block.y.data)[i];
      const auto sum = static_cast<int64_t>(static_cast<const From*>(block.x.data)[row * block.x.stride + i]);
      const auto total = static_cast<int64_t>(static_cast<uint64_t>(sum) + c.bias);
      const int64_t steps =
          c.wide ? c.rescale.apply_wide(total, c.rounding) : c.rescale.apply(static_cast<int32_t>(total), c.rounding);
      static_cast<To*>(block.out.data)[row * block.out.stride + i] =
          static_cast<To>(range.clamp(steps + parameters.out.zero_point));
    }
  }
}

template <typename From>
ElementKernel scalar_kernel(DataType to) {
  return size_of(to) == 1 ? finish_one_by_one<From, uint8_t> : finish_one_by_one<From, int16_t>;
}

bool suits(SumRule rule, const SumRecipe& recipe) {
  for (size_t i = 0; i < recipe.biases.size(); ++i) {
    const double bias = std::abs(static_cast<double>(recipe.biases[i]));
    const double total = bias + recipe.largest_sum;
    const Rescale& rescale = recipe.rescales[i];
    const double factor = std::abs(rescale.factor);
    bool fits = !recipe.wide || total < 0x1p31;
    if (rule == SumRule::Affine) {  // A sum and a bias that cancel must each be small enough for a float.
      fits = total * factor < 0x1p30 && std::min(bias, recipe.largest_sum) * factor < 0x1p20;
    } else if (rule == SumRule::Multiplied) {  // Rounding the factor then moves a result by under 2^-6 of a step.
      fits = !recipe.wide && factor < 1 && total < 0x1p26;
    } else if (rule == SumRule::FixedPoint || rule == SumRule::Estimated) {
      fits = rescale.multiplier >= 0 && (rescale.shift < 0 || std::ldexp(total, rescale.shift) < 0x1p30);
    } else if (rule == SumRule::Rectified) {
      fits = rescale.multiplier >= 0 && rescale.shift <= 0 && total < 0x1p30;
    } else if (rule == SumRule::Shortened) {
      fits = rescale.multiplier == 0 || (rescale.multiplier > 0 && rescale.shift <= -2 && total < 0x1p31);
    }
    if (!fits) return false;
  }
  return true;
}

void set_affine_tables(ElementOp& op, const SumRecipe& recipe, int32_t zero, const KernelTable& kernels) {
  const bool shortened = recipe.wide && recipe.rounding != Rounding::NearestEven;
  std::vector<float> scales;
  std::vector<float> offsets;
  for (size_t i = 0; i < recipe.biases.size(); ++i) {
    const Rescale& rescale = recipe.rescales[i];
    const double factor = shortened ? std::ldexp(ew_shorten(rescale.multiplier), rescale.shift - 15) : rescale.factor;
    scales.push_back(static_cast<float>(factor));
    offsets.push_back(static_cast<float>(static_cast<double>(recipe.biases[i]) * factor + zero));
  }
  op.set_channel_tables({scales.data(), offsets.data()}, kernels);
}

void set_multiplied_tables(ElementOp& op, const SumRecipe& recipe, const KernelTable& kernels) {
  std::vector<int32_t> factors;
  for (const Rescale& rescale : recipe.rescales) {
    factors.push_back(static_cast<int32_t>(std::min<double>(std::round(rescale.factor * 0x1p31), INT32_MAX)));
  }
  const std::vector<int32_t> biases(recipe.biases.begin(), recipe.biases.end());
  op.set_channel_tables({factors.data(), biases.data()}, kernels);
}

/// What the kernel for an exact rule multiplies by.
int32_t factor_bits(const Rescale& rescale, SumRule rule) {
  if (rule == SumRule::NearestEven) return std::bit_cast<int32_t>(rescale.factor);
  return rule == SumRule::Shortened ? ew_shorten(rescale.multiplier) : rescale.multiplier;
}

void set_exact_tables(ElementOp& op, const SumRecipe& recipe, SumRule rule, int32_t zero, const KernelTable& kernels) {
  const bool shifts_left = rule == SumRule::FixedPoint || rule == SumRule::Estimated;
  std::vector<int32_t> factors, biases, thirds, right_shifts;
  std::vector<float> reals, offsets, two_nudges;
  for (size_t i = 0; i < recipe.biases.size(); ++i) {
    const FixedFactor factor = fixed_factor_of(recipe.rescales[i]);
    factors.push_back(factor_bits(recipe.rescales[i], rule));
    biases.push_back(static_cast<int32_t>(recipe.biases[i]));
    // A shortened multiplier has 15 bits of fraction, and its product has already lost 16.
    right_shifts.push_back(std::max(factor.right_shift - (rule == SumRule::Shortened ? 1 : 0), 0));
    const auto half = static_cast<int32_t>((int64_t{1} << std::min(right_shifts.back(), 31)) / 2);
    thirds.push_back(shifts_left ? factor.left_shift : half);
    reals.push_back(factor.real);
    offsets.push_back(static_cast<float>(zero) + factor.nudge);
    two_nudges.push_back(2 * factor.nudge);
  }
  if (rule != SumRule::Estimated) {
    return op.set_channel_tables({factors.data(), biases.data(), thirds.data(), right_shifts.data()}, kernels);
  }
  op.set_channel_tables({factors.data(), biases.data(), thirds.data(), right_shifts.data(), reals.data(),
                         offsets.data(), two_nudges.data()},
                        kernels);
}

SumRule exact_rule(const KernelTable& kernels, const SumRecipe& recipe, const ElementParameters& parameters) {
  if (recipe.rounding == Rounding::NearestEven) return SumRule::NearestEven;
  if (recipe.wide) return SumRule::Shortened;
  const auto zero = static_cast<float>(parameters.out.zero_point);
  if (kernels.estimates_rescaling) {
    const bool bytes = std::max({std::abs(zero), zero - parameters.clamp.min, parameters.clamp.max - zero}) <= 255;
    return bytes ? SumRule::Estimated : SumRule::FixedPoint;
  }
  // After a ReLU it does not matter how negative values round, which saves half the work.
  return parameters.clamp.min >= zero && suits(SumRule::Rectified, recipe) ? SumRule::Rectified : SumRule::FixedPoint;
}

/// Gives `op`, which has its zero point and clamp, the quickest vector kernel that is right for these numbers, if there
/// is one. As float32, outputs are rounded steps.
bool choose_kernel(const Context& context, const SumRecipe& recipe, DataType to, ElementOp& op) {
  const bool bare = to == DataType::Int32;
  // Lanes saturate to 16 bits before the zero point is added, which must not bring them back within the clamp.
  const bool is_small = std::abs(op.parameters.out.zero_point) <= 255 && op.parameters.clamp.max <= 255 &&
                        op.parameters.clamp.min >= -255;
  if (context.kernels.multiplies_sums && !context.exact && recipe.sums == DataType::Int32 && size_of(to) < 4 &&
      is_small && suits(SumRule::Multiplied, recipe)) {
    op.kernel = context.kernels.finish_sums(recipe.sums, to, SumRule::Multiplied);
    op.scales_to = to;
    set_multiplied_tables(op, recipe, context.kernels);
    return true;
  }
  const bool affine = !bare && !context.exact && suits(SumRule::Affine, recipe);
  const SumRule rule = affine ? SumRule::Affine : exact_rule(context.kernels, recipe, op.parameters);
  if (!affine && !bare && !suits(rule, recipe)) return false;
  op.kernel = to == DataType::Float32 ? context.kernels.finish_sums_as_steps(rule)
                                      : context.kernels.finish_sums(recipe.sums, to, rule);
  const int32_t zero = op.parameters.out.zero_point - (to == DataType::UInt8 ? 128 : 0);  // Kernels pack as signed.
  if (affine) {
    set_affine_tables(op, recipe, zero, context.kernels);
    if (!context.kernels.multiplies_sums && recipe.sums == DataType::Int32 && is_8_bit(to)) op.scales_to = to;
  } else {
    set_exact_tables(op, recipe, rule, zero, context.kernels);
  }
  return true;
}

}  // namespace

ElementOp sum_op(const Context& context, const SumRecipe& recipe, const TensorType& output) {
  ElementOp op{.channels = std::ssize(recipe.biases), .out_size = bytes_of(output.element)};
  op.parameters.out = operand_of(output);
  op.parameters.clamp = clamp_of(stored_range(output, recipe.clamp, recipe.rounding));
  if (choose_kernel(context, recipe, output.element, op)) return op;

  op.kernel =
      recipe.sums == DataType::Int32 ? scalar_kernel<int32_t>(output.element) : scalar_kernel<float>(output.element);
  std::vector<Channel> channels;
  for (int64_t i = 0; i < op.channels; ++i)
    channels.push_back({recipe.biases[i], recipe.rescales[i], recipe.rounding, recipe.wide});
  op.y_size = sizeof(Channel);
  op.set_channel_tables({channels.data()}, context.kernels);
  return op;
}

std::optional<ElementOp> sum_op_to_steps(const Context& context, const SumRecipe& recipe, const TensorType& output,
                                         DataType working) {
  if (!is_8_bit(output.element) || (working == DataType::Float32 && recipe.sums != DataType::Int32))
    return std::nullopt;
  const IntegerRange range = stored_range(output, recipe.clamp, recipe.rounding);
  const int32_t zero = output.quantization.zero_point();
  const int32_t move = is_8_bit(working) ? move_between(output.element, working) : -zero;
  ElementOp op{
      .parameters = {.out = {.zero_point = zero + move}, .clamp = clamp_of({range.min + move, range.max + move})},
      .channels = std::ssize(recipe.biases),
      .out_size = bytes_of(working)};
  return choose_kernel(context, recipe, working, op) ? std::optional(op) : std::nullopt;
}

}  // namespace edgewise::cpu_acc
