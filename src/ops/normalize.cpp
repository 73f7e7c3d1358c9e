#include "ops/normalize.h"

#include <cmath>

#include "graph/tracing.h"
#include "ops/checks.h"
#include "ops/strided.h"

namespace edgewise {
namespace {

struct Statistics {
  double mean;
  double spread;  ///< First the variance, then the reciprocal of the deviation.
};

/// Numbers the groups that share statistics. Returns how many there are.
int64_t group_strides(const Normalize& op, const Shape& shape, Index& strides) {
  int64_t groups = 1;
  for (int axis = static_cast<int>(shape.size()); axis-- > 0;) {
    const bool shared = std::ranges::binary_search(op.axes, axis);
    strides[axis] = shared ? 0 : groups;
    if (!shared) groups *= shape[axis];
  }
  return groups;
}

template <typename Real>
void normalize(const Normalize& op, const Operands& operands) {
  const Tensor& input = operands.input(0);
  const Tensor* scale = operands.optional_input(1);
  const Tensor* bias = operands.optional_input(2);
  Index strides{};
  const std::span groups(reinterpret_cast<Statistics*>(operands.scratch), group_strides(op, input.shape(), strides));
  const double group_size = static_cast<double>(input.size()) / static_cast<double>(groups.size());
  const auto spread_over_input = [&](const Tensor* t) {
    return t ? broadcast_strides(t->shape(), input.rank()) : Index{};
  };
  const StridedWalk walk(input.shape(),
                         {strides_of(input.shape()), strides, spread_over_input(scale), spread_over_input(bias)});
  const Real* x = input.data<Real>();
  const auto for_each_element = [&](const auto& visit) {
    walk.for_each_row([&](StridedWalk::Offsets at) {
      for (int64_t i = 0; i < walk.row.length; ++i) {
        visit(at, groups[at[1]]);
        for (size_t k = 0; k < at.size(); ++k) at[k] += walk.row.steps[k];
      }
    });
  };

  std::ranges::fill(groups, Statistics{});
  if (op.subtract_mean) for_each_element([&](const auto& at, Statistics& group) { group.mean += x[at[0]]; });
  for (Statistics& group : groups) group.mean /= group_size;
  for_each_element(
      [&](const auto& at, Statistics& group) { group.spread += (x[at[0]] - group.mean) * (x[at[0]] - group.mean); });
  for (Statistics& group : groups) group.spread = 1 / std::sqrt(group.spread / group_size + op.epsilon);
  for_each_element([&](const auto& at, const Statistics& group) {
    double value = (x[at[0]] - group.mean) * group.spread;
    if (scale != nullptr) value *= scale->data<Real>()[at[2]];
    if (bias != nullptr) value += bias->data<Real>()[at[3]];
    operands.output().data<Real>()[at[0]] = static_cast<Real>(value);
  });
}

}  // namespace

void Normalize::infer(Inference& inference) const {
  const TensorType& input = inference.input(0);
  require_type(is_real(input.element), kName, input);
  require_axes(axes, input);
  for (const size_t index : {1, 2}) {
    if (!inference.has_input(index)) continue;
    const TensorType& operand = inference.input(index);
    require(operand.element == input.element && broadcasts_to(operand.shape, input.shape), "the {} {} does not fit {}",
            index == 1 ? "scale" : "bias", operand, input);
  }
  Index strides{};
  inference.scratch_bytes = group_strides(*this, input.shape, strides) * sizeof(Statistics);
  inference.add_output(input.shape, copied_output(inference, input));
}

void Normalize::trace(Tracing& tracing) const { tracing.keep_shape(); }

void Normalize::run(const Operands& operands) const {
  (operands.input(0).element() == DataType::Float32 ? normalize<float> : normalize<double>)(*this, operands);
}

size_t Normalize::permutable_inputs(const Graph&, const Node& node) const { return node.inputs.size(); }

}  // namespace edgewise
