// A Resize holds a table of taps. TFLite has three ways of making such tables, and any other becomes gathers.
#include "ops/resize.h"

#include <cmath>

#include "formats/tflite/resampling.h"
#include "formats/tflite/write/rows.h"
#include "formats/tflite/writer.h"
#include "ops/gather.h"

namespace edgewise::tflite {
namespace {

/// Where an output position lies on the input, or NaN unless it is a mix of two neighbours.
double centre_of(const ResizeAxis& axis, int64_t position) {
  const size_t first = position * axis.taps;
  if (axis.taps == 1) return axis.weights[first] == 1 ? axis.sources[first] : NAN;
  const bool mixes = axis.taps == 2 && std::abs(axis.sources[first + 1] - axis.sources[first]) <= 1 &&
                     std::abs(axis.weights[first] + axis.weights[first + 1] - 1) < 1e-6F;
  const double step = mixes ? axis.sources[first + 1] - axis.sources[first] : NAN;
  return axis.sources[first] + step * axis.weights[first + 1];
}

bool samples_alike(const ResizeAxis& a, const ResizeAxis& b, double tolerance) {
  for (int64_t position = 0; position < a.output_length(); ++position) {
    const double centre = centre_of(a, position);
    // TFLite works out its positions in float.
    if (!(std::abs(centre - centre_of(b, position)) <= tolerance + 4e-7 * centre)) return false;
  }
  return true;
}

/// The options under which TFLite resizes all these axes as their tables say.
std::optional<Options> options_for(const Resize& op, const TensorType& input) {
  if (op.interpolation == Interpolation::Cubic) return std::nullopt;
  for (const Options& options : {Options{}, Options{.half_pixel_centers = true}, Options{.align_corners = true}}) {
    const auto agrees = [&](const ResizeAxis& axis) {
      const ResizeAxis table = resampling_table(axis.axis, input.shape[axis.axis], axis.output_length(),
                                                op.interpolation, input.element, options);
      // The kernels for integers step along an axis in 1024ths, and so drift. This much is half of an 8-bit step.
      return samples_alike(axis, table, is_8_bit(input.element) ? 0x1p-9 : 1e-6);
    };
    if (std::ranges::all_of(op.axes, agrees)) return options;
  }
  return std::nullopt;
}

TensorId gather_tap(Translator& graph, TensorId x, const ResizeAxis& axis, int64_t tap) {
  Shape sources;
  for (int64_t i = 0; i < axis.output_length(); ++i) sources.push_back(axis.sources[i * axis.taps + tap]);
  return graph.add(Gather{axis.axis}, {x, graph.parameters(sources)});
}

TensorId weighted_taps(Translator& graph, TensorId x, const ResizeAxis& axis) {
  Shape shape(graph.rank(x) - axis.axis, 1);
  shape.front() = axis.output_length();
  TensorId sum = kNoTensor;
  for (int64_t tap = 0; tap < axis.taps; ++tap) {
    std::vector<double> weights;
    for (int64_t i = 0; i < axis.output_length(); ++i) weights.push_back(axis.weights[i * axis.taps + tap]);
    const TensorId term = binary(graph, BinaryKind::Mul, gather_tap(graph, x, axis, tap),
                                 graph.add_numbers({DataType::Float32, shape}, weights));
    sum = sum == kNoTensor ? term : binary(graph, BinaryKind::Add, sum, term);
  }
  return sum;
}

}  // namespace

bool interpolates_in_int8(const Resize& op, const Shape& input) {
  return options_for(op, {DataType::Int8, input}).has_value();
}

TensorId decompose_resize(Translator& graph, const Node& node, const Resize& op) {
  TensorId x = node.input(0);
  if (op.interpolation == Interpolation::Nearest || options_for(op, graph.type(x))) return kNoTensor;
  for (const ResizeAxis& axis : op.axes) x = weighted_taps(graph, x, axis);
  return x;
}

TensorId write_resize(Translator& graph, const Node& node, const Resize& op) {
  TensorId x = node.input(0);
  const TensorType input = graph.type(x);
  const TensorType output = graph.type(node.output());
  const bool nearest = op.interpolation == Interpolation::Nearest;
  const std::optional<Options> options = options_for(op, input);
  if (!options || op.axes.empty() || (nearest && size_of(input.element) > 2 && !is_float(input.element))) {
    require_supported(nearest || op.axes.empty(), "TFLite does not interpolate in this way");
    for (const ResizeAxis& axis : op.axes) x = gather_tap(graph, x, axis, 0);
    return graph.requantize(x, output);
  }
  require_supported(nearest || input.quantization.scale() <= 2 * output.quantization.scale(),
                    "TFLite interpolates in the steps of the input, which are too coarse");
  // Any one axis, or two neighbours, can be seen as those of an image.
  for (auto axis = op.axes.begin(); axis != op.axes.end(); ++axis) {
    Shape shape = graph.shape(x);
    const int first = axis->axis;
    const int64_t height = axis->output_length();
    if (axis + 1 != op.axes.end() && axis[1].axis == first + 1) ++axis;
    const bool pair = axis->axis != first;
    const Shape image{product(shape, 0, first), shape[first], pair ? shape[first + 1] : 1,
                      product(shape, axis->axis + 1, input.rank())};
    const int64_t width = pair ? axis->output_length() : 1;
    x = graph.builtin(nearest ? "RESIZE_NEAREST_NEIGHBOR" : "RESIZE_BILINEAR",
                      {reshape(graph, x, image), graph.parameters({height, width})},
                      ElementType(input).with_shape({image[0], height, width, image[3]}), *options);
    for (int i = first; i <= axis->axis; ++i) shape[i] = output.shape[i];
    x = reshape(graph, x, shape);
  }
  return graph.requantize(x, output);
}

}  // namespace edgewise::tflite
