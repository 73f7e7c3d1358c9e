#include "ops/linear_view.h"

#include <algorithm>

namespace edgewise {

LinearView::LinearView(const Graph& graph, const Node& node)
    : node(node),
      input(graph.type(node.inputs[0])),
      weights(graph.type(node.inputs[1])),
      output(graph.type(node.output())),
      weights_id(node.inputs[1]),
      bias_id(node.input(2)),
      transposed(node.op.as<TransposedConv>() != nullptr) {
  const auto take = [&](const auto* op) {
    if (op == nullptr) return;
    clamp = op->clamp;
    rounding = op->rounding;
    input_quantization = op->input_quantization;
    if constexpr (requires { op->window; }) {
      window = op->window;
      groups = op->groups;
    }
  };
  take(node.op.as<Conv>());
  take(node.op.as<TransposedConv>());
  take(node.op.as<Dense>());
}

int64_t LinearView::taps() const {
  int64_t count = 1;
  for (const WindowAxis& axis : window) count *= axis.size;
  return count;
}

bool LinearView::is_pointwise() const {
  return std::ranges::all_of(window,
                             [](const WindowAxis& axis) { return axis == WindowAxis{.dilation = axis.dilation}; });
}

IntegerRange LinearView::input_steps() const {
  if (is_dynamic()) return {-255, 255};
  const IntegerRange stored = stored_range({input.element}, {}, rounding);
  const int32_t zero = input.quantization.zero_point();
  return {std::min(stored.min - zero, 0), std::max(stored.max - zero, 0)};
}

WindowWalk LinearView::walk() const {
  const size_t axes = is_dense() ? 0 : window.size();
  return {std::span(window).first(axes), std::span(input.shape).subspan(1, axes),
          std::span(output.shape).subspan(1, axes), transposed};
}

}  // namespace edgewise
