#include <bit>
#include <cmath>

#include "base/checked.h"
#include "formats/onnx/lower/lowerings.h"
#include "ops/random.h"

namespace edgewise::onnx {
namespace {

/// The attribute "dtype", or else the first input's type.
DataType output_type(const NodeLowering& node) {
  if (node.has("dtype")) return data_type(node.integer("dtype"));
  return node.has_input(0) ? node.raw(0).element() : DataType::Float32;
}

RandomStream random_stream(const NodeLowering& node) {
  if (!node.has("seed")) return {node.serial};
  return {node.serial, std::bit_cast<int32_t>(node.number("seed", 0)), 1};
}

Value random_floats(const NodeLowering& node, bool normal) {
  const Shape shape = node.has_input(0) ? node.raw(0).shape() : Extents(node.integers("shape"));
  return {node.lowering(), node.lowering().add(RandomFloats{random_stream(node), shape, normal}, {})};
}

Extent range_length(const NodeLowering& node) {
  require(node.input_number(2) != 0, "a range's step is 0");
  if (is_float(node.raw(0).element())) {
    const double steps = std::ceil((node.input_number(1) - node.input_number(0)) / node.input_number(2));
    require(steps <= kMaxElements, "a range cannot have {} elements", steps);
    return static_cast<int64_t>(std::max(steps, 0.0));
  }
  const int64_t step = node.input_integer(2);
  const Extent span = node.input_extent(1) - node.input_extent(0);
  const int64_t direction = step > 0 ? 1 : -1;
  return span * direction > 0 ? (span * direction - 1) / checked_multiply(step, direction) + 1 : Extent();
}

}  // namespace

void lower_shape(NodeLowering& node) {
  const Extents shape = node.raw(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t axis = node.integer(name, fallback);
    return shape.begin() + std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  node.set_output(node.int64_vector({bound("start", 0), std::max(bound("start", 0), bound("end", rank))}));
}

void lower_size(NodeLowering& node) { node.set_output(node.int64_vector({node.raw(0).size()}).reshape({})); }

void lower_constant(NodeLowering& node) {
  const auto floats = [&](std::string_view name) {
    const std::vector<float> values = node.numbers(name);
    return node.float_vector({values.begin(), values.end()});
  };
  if (node.has("value_int")) return node.set_output(node.int64_vector(node.integers("value_int")).reshape({}));
  if (node.has("value_ints")) return node.set_output(node.int64_vector(node.integers("value_ints")));
  if (node.has("value_float")) return node.set_output(floats("value_float").reshape({}));
  if (node.has("value_floats")) return node.set_output(floats("value_floats"));
  const Value tensor = node.tensor_attribute(node.has("value") ? "value" : "sparse_value");
  require_supported(static_cast<bool>(tensor), "only numeric constants are supported");
  node.set_output(tensor);
}

void lower_constant_of_shape(NodeLowering& node) {
  const Value given = node.tensor_attribute("value");
  require(given || !node.has("value"), "the attribute 'value' should be a tensor");
  const Value value = given ? given.reshape({}) : node.scalar(0, DataType::Float32);
  node.set_output(value.broadcast(node.input_extents(0)));
}

void lower_range(NodeLowering& node) {
  node.ignore({"stash_type"});  // Float16 is computed in float32 in any case.
  const Extent length = range_length(node);
  const Value start = node.input(0).reshape({});
  node.set_output(node.iota(length, start.element()) * node.input(2).reshape({}) + start);
}

void lower_eye_like(NodeLowering& node) {
  const Extents shape = node.raw(0).with_rank(2, "the input").shape();
  const Value diagonals = node.iota(shape[1]) - node.iota(shape[0]).unsqueeze(1);
  node.set_raw_output(0, diagonals.equals(static_cast<double>(node.integer("k", 0))).cast(output_type(node)));
}

void lower_random(NodeLowering& node, bool normal) {
  const float offset = node.number(normal ? "mean" : "low", 0);
  const float spread = normal ? node.number("scale", 1) : node.number("high", 1) - offset;
  node.set_raw_output(0, (random_floats(node, normal).scaled(spread) + offset).cast(output_type(node)));
}

void lower_bernoulli(NodeLowering& node) {
  node.set_raw_output(0, (random_floats(node, false) < node.input(0).cast(DataType::Float32)).cast(output_type(node)));
}

void lower_multinomial(NodeLowering& node) {
  const Value classes =
      node.input(0).cast(DataType::Float32).apply(Multinomial{random_stream(node), node.count("sample_size", 1)});
  node.set_raw_output(0, classes.cast(node.has("dtype") ? output_type(node) : DataType::Int32));
}

}  // namespace edgewise::onnx
