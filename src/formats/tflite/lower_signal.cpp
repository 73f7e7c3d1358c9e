// Fourier transforms and complex numbers.
#include "formats/tflite/lower.h"
#include "ops/compose.h"
#include "ops/fourier.h"
#include "ops/movement.h"

namespace edgewise::tflite {
namespace {

/// Crops an axis to this length, or fills it up with zeros.
TensorId fit_axis(Lowering& graph, TensorId x, int axis, int64_t length) {
  const int64_t present = graph.dimension(x, axis);
  if (length <= present) return slice(graph, x, axis, 0, length);
  Pad pad{Shape(graph.rank(x)), Shape(graph.rank(x))};
  pad.after[axis] = length - present;
  return graph.add(pad, {x});
}

}  // namespace

void lower_rfft_2d(Lowering& graph, const OperatorView&) {
  const std::vector<int64_t> lengths = graph.integers(graph.input(1));
  require(lengths.size() == 2 && lengths[0] > 0 && lengths[1] > 0, "cannot transform to the size {}", Dims{lengths});
  const int rows = resolve_axis(-2, graph.rank(graph.input(0)));
  const TensorId signal = fit_axis(graph, fit_axis(graph, graph.input(0), rows, lengths[0]), rows + 1, lengths[1]);
  TensorId spectrum = graph.add(Fourier{.axis = rows + 1, .one_sided = true}, {unsqueeze(graph, signal, -1)});
  if (lengths[0] > 1) spectrum = graph.add(Fourier{.axis = rows}, {spectrum});
  Shape shape = graph.shape(spectrum);
  shape.pop_back();
  graph.set_output(graph.add(Reshape{shape}, {spectrum}, DataType::Complex64));
}

void lower_complex_part(Lowering& graph, const OperatorView&, int part) {
  graph.set_output(complex_part(graph, graph.input(0), part));
}

void lower_complex_abs(Lowering& graph, const OperatorView&) {
  const auto squared = [&](int part) {
    return unary(graph, UnaryKind::Square, complex_part(graph, graph.input(0), part));
  };
  graph.set_output(unary(graph, UnaryKind::Sqrt, binary(graph, BinaryKind::Add, squared(0), squared(1))));
}

}  // namespace edgewise::tflite
