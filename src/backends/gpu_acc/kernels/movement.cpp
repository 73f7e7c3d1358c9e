#include "ops/movement.h"

#include <algorithm>

#include "backends/gpu_acc/kernels/kernels.h"
#include "backends/gpu_acc/kernels/remap.h"

namespace edgewise::gpu_acc {
namespace {

/// More are joined in rounds, which bounds a kernel's parameters.
constexpr size_t kMostParts = 8;

KernelWriter joining(std::span<const DeviceTensor> parts, int axis, bool widths_vary) {
  Shape shape = parts.front().shape;
  shape[axis] = 0;
  for (const DeviceTensor& part : parts) shape[axis] += part.shape[axis];
  const bool whole_slices =
      axis + 1 < std::ssize(shape) ||
      (!widths_vary && std::ranges::all_of(parts.first(parts.size() - 1), &DeviceTensor::is_dense));
  KernelWriter kernel(whole_slices ? "concat slices" : "concat elements", shape, parts.front().element);

  // The output is rows, each made of a run from every part. `pick` finds a place of one, counted in slices or elements.
  const int64_t rows = product(shape, 0, axis);
  std::string pick;
  int64_t start = 0;
  for (const DeviceTensor& part : parts) {
    const int64_t pitch = part.all_slices() / rows * (whole_slices ? 1 : 4);
    const std::string read = fmt::format("{}_{}(row * {} + (place) - {})", whole_slices ? "read" : "element",
                                         kernel.input(part), kernel.integer(pitch), kernel.integer(start));
    start += whole_slices ? pitch : part.channels();
    pick += &part == &parts.back() ? read : fmt::format("(place) < {} ? {} : ", kernel.integer(start), read);
  }
  kernel.define("pick(place)", fmt::format("({})", pick));
  kernel.integers({{"row_length", start}});
  kernel.start_per_slice();
  kernel.add(whole_slices ? R"(
    const int row = (pixel * slices + slice) / row_length, place = pixel * slices + slice - row * row_length;
    store(pixel, slice, pick(place));)"
                          : R"(
    const int row = pixel;
    const int4 places = min(4 * slice + (int4)(0, 1, 2, 3), (int4)(row_length - 1));
    store(pixel, slice, ((VALUE)(pick(places.x), pick(places.y), pick(places.z), pick(places.w))));)");
  return kernel;
}

}  // namespace

Refusal check_movement(const CompileContext& context, const Node& node) {
  const Graph& graph = context.graph;
  if (graph.type(node.inputs[0]).element != graph.type(node.output()).element)
    return "there is no GPU kernel for reading bytes as another type";
  if (node.op.as<Pad>() != nullptr && graph.type(node.output()).element == DataType::Int64)
    return "there is no GPU kernel for padding int64 values";
  if (node.op.as<Pad>() != nullptr && node.input(1) != kNoTensor && !graph.is_constant(node.input(1)))
    return "the value to pad with is computed during the run, and the GPU needs a constant";
  return std::nullopt;
}

bool is_same_layout(const Shape& from, const Shape& to) {
  return channels_of(from) == channels_of(to) || (channels_of(from) % 4 == 0 && channels_of(to) % 4 == 0);
}

KernelWriter reshaping(const DeviceTensor& x, const Shape& shape) {
  KernelWriter kernel("reshape", shape, x.element);
  kernel.input("x", x);
  kernel.integers({{"in_channels", x.channels()}, {"in_filler", x.slices() * 4 - x.channels()}});
  kernel.start_per_slice();
  kernel.add(R"(
    const int4 number = pixel * channels + min(4 * slice + (int4)(0, 1, 2, 3), (int4)(channels - 1));
    const int4 at = number + number / in_channels * in_filler;
    store(pixel, slice, ((VALUE)(element_x(at.s0), element_x(at.s1), element_x(at.s2), element_x(at.s3))));)");
  return kernel;
}

KernelWriter write_reshape(Recorder& recorder, const Node& node) {
  return reshaping(recorder.tensor(node.inputs[0]), recorder.graph.shape(node.output()));
}

KernelWriter write_transpose(Recorder& recorder, const Node& node) {
  const DeviceTensor x = recorder.tensor(node.inputs[0]);
  std::vector<AxisSource> sources;
  for (const int axis : node.op.as<Transpose>()->permutation)
    sources.push_back(AxisSource::counting(axis, x.shape[axis]));
  return remapping(recorder, node, x, sources);
}

KernelWriter write_slice(Recorder& recorder, const Node& node) {
  std::vector<AxisSource> sources;
  for (const auto& [start, length, step] : node.op.as<Slice>()->axes)
    sources.push_back(AxisSource::counting(static_cast<int>(sources.size()), length, start, step));
  return remapping(recorder, node, recorder.tensor(node.inputs[0]), sources);
}

KernelWriter write_broadcast(Recorder& recorder, const Node& node) {
  const Shape& shape = recorder.graph.shape(node.output());
  DeviceTensor x = recorder.tensor(node.inputs[0]);
  x.shape.insert(x.shape.begin(), shape.size() - x.shape.size(), 1);
  std::vector<AxisSource> sources;
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    sources.push_back(AxisSource::counting(axis, shape[axis], 0, x.shape[axis] == 1 ? 0 : 1));
  return remapping(recorder, node, x, sources);
}

KernelWriter write_pad(Recorder& recorder, const Node& node) {
  const Pad& op = *node.op.as<Pad>();
  const Graph& graph = recorder.graph;
  const DeviceTensor x = recorder.tensor(node.inputs[0]);
  std::vector<AxisSource> sources;
  for (int axis = 0; axis < std::ssize(x.shape); ++axis) {
    // The reference kernel pads the positions themselves.
    std::vector<int32_t> inside = AxisSource::counting(axis, x.shape[axis]).positions;
    AxisSource& source = sources.emplace_back(AxisSource::counting(axis, graph.shape(node.output())[axis]));
    int32_t outside = -1;
    const Tensor from = Tensor::borrow({DataType::Int32, {std::ssize(inside)}}, inside.data());
    const Tensor filler = Tensor::borrow({DataType::Int32, {}}, &outside);
    Tensor to = Tensor::borrow({DataType::Int32, {std::ssize(source.positions)}}, source.positions.data());
    Pad{{op.before[axis]}, {op.after[axis]}, op.mode}.run({std::array{&from, &filler}, std::array{&to}});
  }
  return remapping(recorder, node, x, sources,
                   node.input(1) != kNoTensor ? number_at(*ConstantValues(graph.tensors[node.input(1)]), 0)
                                              : graph.type(node.inputs[0]).quantization.zero_point());
}

KernelWriter write_concat(Recorder& recorder, const Node& node) {
  const int axis = node.op.as<Concat>()->axis;
  std::vector<DeviceTensor> parts;
  for (const TensorId id : node.inputs) {
    if (recorder.graph.type(id).size() > 0) parts.push_back(recorder.tensor(id));
  }
  const DataType element = recorder.storage_of(recorder.graph.type(node.output()).element);
  while (parts.size() > kMostParts) {
    std::vector<DeviceTensor> joined;
    for (size_t i = 0; i < parts.size(); i += kMostParts) {
      const auto some = std::span(parts).subspan(i, std::min(kMostParts, parts.size() - i));
      joined.push_back(some.size() == 1 ? some.front()
                                        : recorder.emit(joining(some, axis, recorder.widths_vary(node)), element));
    }
    parts = std::move(joined);
  }
  return joining(parts, axis, recorder.widths_vary(node));
}

}  // namespace edgewise::gpu_acc
