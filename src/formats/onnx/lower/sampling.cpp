#include "ops/sampling.h"

#include "formats/onnx/lower/lowerings.h"
#include "formats/onnx/lower/spatial.h"

namespace edgewise::onnx {

void lower_grid_sample(NodeLowering& node) {
  constexpr Interpolation kModes[] = {Interpolation::Linear, Interpolation::Linear, Interpolation::Nearest,
                                      Interpolation::Cubic, Interpolation::Cubic};
  const bool align_corners = node.flag("align_corners");
  const Border borders[] = {Border::Zeros, Border::Edge, align_corners ? Border::Reflect : Border::Symmetric};
  const GridSample op{kModes[node.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})],
                      borders[node.choice("padding_mode", {"zeros", "border", "reflection"})]};

  // The grid runs from -1 to 1, and lists the last axis first.
  const Value x = node.input(0);
  const Value grid = node.input(1).cast(DataType::Float32);
  const Value lengths = node.int64_vector(spatial_shape(x)).cast(DataType::Float32);
  require(grid.dimension(-1) == lengths.size(), "the grid {} does not fit {}", grid.type(), x.type());
  const Value shifted = grid.slice(-1, lengths.size() - 1, lengths.size(), -1) + 1;
  const Value positions = align_corners ? shifted * ((lengths - 1) * 0.5) : (shifted * lengths - 1) * 0.5;
  node.set_output(x.cast(DataType::Float32).channels_last().apply(op, {positions}).channels_first().cast(x.element()));
}

void lower_affine_grid(NodeLowering& node) {
  const Value theta = node.input(0).with_rank(3, "theta");
  Shape shape = node.input_integers(1);
  require(std::ssize(shape) == theta.dimension(1) + 2, "the size {} does not fit {}", Dims{shape}, theta.type());
  const Shape spatial(shape.begin() + 2, shape.end());
  const auto axes = static_cast<int>(spatial.size());

  std::vector<Value> coordinates;
  for (int axis = axes - 1; axis >= 0; --axis) {
    const Value pixels = node.iota(spatial[axis], theta.element());
    const auto last = static_cast<double>(spatial[axis] - 1);
    const double half_span = node.flag("align_corners") && last > 0 ? last / 2 : (last + 1) / 2;
    coordinates.push_back(((pixels - last / 2) / half_span).along(axis, axes).broadcast(spatial).flatten());
  }
  coordinates.push_back(theta.constant(1).broadcast({product(spatial)}));
  shape.erase(shape.begin() + 1);
  shape.push_back(axes);
  node.set_output(matmul(stack(coordinates, 1), theta.move_axis(1, 2)).reshape(shape));
}

void lower_roi_align(NodeLowering& node) {
  const bool half_pixel = node.has("coordinate_transformation_mode")
                              ? node.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0
                              : node.opset >= 16;
  const RoiAlign op{.height = node.count("output_height", 1),
                    .width = node.count("output_width", 1),
                    .samples = node.integer("sampling_ratio", 0),
                    .least_extent = half_pixel ? 0.0F : 1.0F,
                    .maximum = node.choice("mode", {"avg", "max"}) == 1};
  const Value x = node.input(0);
  const Value regions =
      node.input(1).cast(DataType::Float32).scaled(node.number("spatial_scale", 1)) - (half_pixel ? 0.5 : 0);
  node.set_output(
      x.cast(DataType::Float32).channels_last().apply(op, {regions, node.input(2)}).channels_first().cast(x.element()));
}

}  // namespace edgewise::onnx
