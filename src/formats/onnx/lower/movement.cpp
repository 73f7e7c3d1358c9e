#include "ops/movement.h"

#include "base/checked.h"
#include "formats/onnx/lower/lowerings.h"

namespace edgewise::onnx {
namespace {

/// The axes that a list names, in its own order, or the first `count` if it is empty.
std::vector<int> listed_axes(const Integers& axes, size_t count, Value x) {
  require(axes.empty() || axes.size() == count, "the axes {} do not match {} other values", Dims{axes}, count);
  std::vector<int> resolved;
  for (size_t i = 0; i < count; ++i) resolved.push_back(x.axis(axes.empty() ? static_cast<int64_t>(i) : axes[i]));
  return resolved;
}

AxisPart clamped_slice(Extent start, Extent end, int64_t step, Extent length) {
  require(step != 0, "a slice's step is 0");
  if (length == 0) return {};
  step = std::clamp(step, -kMaxElements, kMaxElements);
  const Extent last = step > 0 ? length : length - 1;
  start = std::clamp<Extent>(start < 0 ? start + length : start, 0, last);
  end = std::clamp<Extent>(end < 0 ? end + length : end, step > 0 ? 0 : -1, last);
  const Extent span = step > 0 ? end - start : start - end;
  if (span <= 0) return {};
  const Extent count = (span + std::abs(step) - 1) / std::abs(step);
  return {start, count, count.is(1) ? 1 : step};
}

/// Negative amounts crop.
Value crop_and_pad(Value x, Pad pad, Value filling) {
  bool pads = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    int64_t& before = pad.before[axis];
    int64_t& after = pad.after[axis];
    const Extent length = x.dimension(axis);
    const Extent total = length + before + after;
    // A constant can fill an axis of which nothing is left.
    require(total >= 0 && (pad.mode == PadMode::Constant || (before >= -length && after >= -length)),
            "the padding {} and {} removes more than an axis of length {}", before, after, length);
    const Extent start = -std::clamp<Extent>(before, -length, 0);
    const Extent kept = std::max<Extent>(length - start + std::min<int64_t>(after, 0), 0);
    x = x.slice(axis, kept > 0 ? start : Extent(), kept);
    before = std::clamp<Extent>(before, 0, total);
    after = total - kept - before;
    pads = pads || before > 0 || after > 0;
  }
  const bool needs_filling = pad.mode == PadMode::Constant && filling && filling.size() > 0 && filling.scalar() != 0;
  return pads ? x.apply(std::move(pad), {needs_filling ? filling : Value()}) : x;
}

}  // namespace

void lower_identity(NodeLowering& node) {
  require(node.has_input(0), "input 0 is missing");
  node.set_raw_output(0, node.raw(0));
}

void lower_dropout(NodeLowering& node) {
  // These matter only in training, which before opset 12 no runtime does, whatever is_test says.
  node.ignore({"ratio", "seed", "is_test"});
  node.ignore_input(1);
  require_supported(node.input_integer(2, 0) == 0 || node.input_number(1, 0.5) == 0, "training mode is not supported");
  lower_identity(node);
  const DataType mask = node.opset < 10 ? node.raw(0).element() : DataType::Bool;
  if (node.has_output(1)) node.set_raw_output(1, node.scalar(1, mask).broadcast(node.raw(0).shape()));
}

void lower_reshape(NodeLowering& node) {
  const Value x = node.data(0);
  const Extents given = node.list("shape", 1);
  const bool allows_zero = node.flag("allowzero");
  Extents shape = given;
  Extent* free = nullptr;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !allows_zero) shape[axis] = x.dimension(axis);
    if (shape[axis] == -1 && free == nullptr) *(free = &shape[axis]) = 1;
    require(shape[axis] >= 0, "{} is no shape", given);
  }
  if (free != nullptr && shape.product() > 0) *free = x.size() / shape.product();
  require(shape.product() == x.size(), "{} cannot be reshaped to {}", x.type(), given);
  node.set_output(x.reshape(shape));
}

void lower_flatten(NodeLowering& node) {
  const Value x = node.data(0);
  const int64_t axis = node.integer("axis", 1);
  node.set_output(x.flatten_at(axis == x.rank() ? x.rank() : x.axis(axis)));
}

void lower_squeeze(NodeLowering& node) {
  const Value x = node.data(0);
  const Integers axes = node.list("axes", 1);
  if (!axes.empty()) return node.set_output(x.squeeze(axes));
  Extents without_ones = x.shape();
  std::erase(without_ones, 1);
  node.set_output(x.reshape(without_ones));
}

void lower_unsqueeze(NodeLowering& node) {
  const Value x = node.data(0);
  const Integers axes = node.list("axes", 1);
  const std::vector<int> resolved = resolve_axes(axes, x.rank() + static_cast<int>(axes.size()));
  require(resolved.size() == axes.size(), "the axes {} repeat", Dims{axes});
  Extents shape = x.shape();
  for (const int axis : resolved) shape.insert(shape.begin() + axis, 1);
  node.set_output(x.reshape(shape));
}

void lower_transpose(NodeLowering& node) {
  const Value x = node.data(0);
  const Integers given = node.integers("perm");
  std::vector<int> order = listed_axes(given, x.rank(), x);
  if (given.empty()) std::ranges::reverse(order);
  node.set_output(x.transpose(order));
}

void lower_expand(NodeLowering& node) {
  const Value x = node.data(0);
  node.set_output(x.broadcast(broadcast_extents(x.shape(), node.input_extents(1))));
}

void lower_tile(NodeLowering& node) {
  node.set_output({node.lowering(), tile(node.lowering(), node.data(0).id(), node.input_extents(1))});
}

void lower_concat(NodeLowering& node) {
  Quantization shared = node.data(0).type().quantization;
  std::vector<Value> parts;
  for (size_t i = 0; i < node.own_inputs; ++i) {
    // Exporters write an empty operand with any shape.
    if (node.raw(i).size() > 0) parts.push_back(node.data(i));
    if (node.raw(i).type().quantization != shared) shared = {};
  }
  if (parts.empty()) parts = node.inputs_from(0);
  for (Value& part : parts) part = part.with_quantization(shared);
  node.set_output(concat(parts, node.integer("axis")));
}

void lower_split(NodeLowering& node) {
  const Value x = node.data(0);
  const int64_t axis = node.integer("axis", 0);
  const auto count = static_cast<int64_t>(node.output_count());
  require(node.integer("num_outputs", count) == count, "num_outputs is {}, but there are {} outputs",
          node.integer("num_outputs", count), count);
  Extents lengths = node.list("split", 1);
  if (lengths.empty()) {
    for (Extent left = x.dimension(axis); std::ssize(lengths) < count; left -= lengths.back()) {
      lengths.push_back(std::min(left, (x.dimension(axis) + count - 1) / count));
    }
  }
  require(std::ssize(lengths) == count, "the lengths {} do not match {} outputs", lengths, count);
  const std::vector<TensorId> parts = split(node.lowering(), x.id(), axis, lengths);
  for (size_t i = 0; i < parts.size(); ++i) node.set_output(i, {node.lowering(), parts[i]});
}

void lower_slice(NodeLowering& node) {
  const Value x = node.data(0);
  const Extents starts = node.list("starts", 1);
  const Extents ends = node.list("ends", 2);
  const std::vector<int> axes = listed_axes(node.list("axes", 3), starts.size(), x);
  Integers steps = node.input_integers(4);
  if (steps.empty()) steps.assign(starts.size(), 1);
  require(ends.size() == starts.size() && steps.size() == starts.size(),
          "the starts {}, ends {} and steps {} do not match", starts, ends, Dims{steps});
  std::vector<AxisPart> parts;
  for (const Extent length : x.shape()) parts.push_back({0, length});
  for (size_t i = 0; i < axes.size(); ++i)
    parts[axes[i]] = clamped_slice(starts[i], ends[i], steps[i], x.dimension(axes[i]));
  node.set_output({node.lowering(), slice(node.lowering(), x.id(), parts)});
}

void lower_pad(NodeLowering& node) {
  constexpr PadMode kModes[] = {PadMode::Constant, PadMode::Reflect, PadMode::Edge, PadMode::Wrap};
  const Value x = node.input(0);
  const Integers amounts = node.list("pads", 1);
  const Integers given_axes = node.input_integers(3);
  const std::vector<int> axes = listed_axes(given_axes, given_axes.empty() ? x.rank() : given_axes.size(), x);
  require(amounts.size() == 2 * axes.size(), "the padding {} does not fit {} axes", Dims{amounts}, axes.size());
  Pad pad{Integers(x.rank()), Integers(x.rank()), kModes[node.choice("mode", {"constant", "reflect", "edge", "wrap"})]};
  for (size_t i = 0; i < axes.size(); ++i) {
    pad.before[axes[i]] = amounts[i];
    pad.after[axes[i]] = amounts[axes.size() + i];
  }
  node.set_output(
      crop_and_pad(x, pad, node.has("value") ? x.constant(node.number("value", 0)) : node.optional_input(2)));
}

void lower_center_crop_pad(NodeLowering& node) {
  const Value x = node.input(0);
  const Integers lengths = node.input_integers(1);
  const std::vector<int> axes = listed_axes(node.integers("axes"), lengths.size(), x);
  Pad pad{Integers(x.rank()), Integers(x.rank())};
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t growth = checked_add(lengths[i], -x.dimension(axes[i]));
    pad.before[axes[i]] = growth / 2;
    pad.after[axes[i]] = growth - growth / 2;
  }
  node.set_output(crop_and_pad(x, pad, {}));
}

// These two work channels-last, so that their transposes cancel those of the convolutions around them.

void lower_depth_to_space(NodeLowering& node) {
  const Value x = node.data(0).with_rank(4, "the input").channels_last();
  const Extents s = x.shape();
  const int64_t block = node.count("blocksize");
  const int64_t depth = s[3] / (block * block);
  require(depth * block * block == s[3], "{} channels cannot fill blocks of {} x {}", s[3], block, block);
  const Value blocks = node.choice("mode", {"DCR", "CRD"}) == 0
                           ? x.reshape({s[0], s[1], s[2], block, block, depth}).transpose({0, 1, 3, 2, 4, 5})
                           : x.reshape({s[0], s[1], s[2], depth, block, block}).transpose({0, 1, 4, 2, 5, 3});
  node.set_output(blocks.reshape({s[0], s[1] * block, s[2] * block, depth}).channels_first());
}

void lower_space_to_depth(NodeLowering& node) {
  const Value x = node.data(0).with_rank(4, "the input").channels_last();
  const Extents s = x.shape();
  const int64_t block = node.count("blocksize");
  require(s[1] % block == 0 && s[2] % block == 0, "{} x {} pixels do not divide into blocks of {}", s[1], s[2], block);
  const Value tiles = x.reshape({s[0], s[1] / block, block, s[2] / block, block, s[3]});
  const Value blocks = node.choice("mode", {"DCR", "CRD"}) == 0 ? tiles.transpose({0, 1, 3, 2, 4, 5})
                                                                : tiles.transpose({0, 1, 3, 5, 2, 4});
  node.set_output(blocks.reshape({s[0], s[1] / block, s[2] / block, block * block * s[3]}).channels_first());
}

}  // namespace edgewise::onnx
