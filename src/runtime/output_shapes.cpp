#include "runtime/output_shapes.h"

#include <algorithm>
#include <map>

#include "plan/specializer.h"
#include "runtime/entry_point.h"
#include "runtime/input_shapes.h"

namespace edgewise {
namespace {

/// The outputs' types for one choice of the inputs' free dimensions.
struct ShapeProbe {
  std::map<std::string, int64_t> lengths;  ///< Of the named ones.
  std::vector<TensorType> outputs;
};

/// The free dimensions get `unit`, and then `step` more each. Nothing if the model refuses them, or shapes follow
/// values.
std::optional<ShapeProbe> probe_shapes(const LoadedModel& model, int64_t unit, int64_t step) {
  const SourceGraph& graph = model.source().graphs.front();
  ShapeProbe probe;
  std::vector<GraphTensor> arguments;
  int64_t next = unit - step;
  for (const TensorId id : graph.inputs) {
    const TensorInfo& input = graph.tensors[id].info;
    if (!input.has_shape) return std::nullopt;
    Shape& shape = arguments.emplace_back(GraphTensor{input.type}).type.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= 0) continue;
      const std::string name(dimension_name(input, axis));
      if (!probe.lengths.contains(name)) next += step;
      shape[axis] = name.empty() ? next : probe.lengths.try_emplace(name, next).first->second;
    }
  }
  try {
    const ForkGuard::Scope planning(model.planning());
    const CustomOperators none;
    Specializer specializer(model.source(), model.folder(), none, 0, graph.inputs, graph.outputs);
    specializer.require_known_operators();
    const Segment segment = specializer.specialize(specializer.start(), arguments);
    if (segment.rest) return std::nullopt;
    for (const TensorId id : segment.graph.outputs) probe.outputs.push_back(segment.graph.type(id));
  } catch (const Error&) {
    return std::nullopt;
  }
  return probe;
}

bool is_open(const TensorInfo& output, const std::vector<TensorInfo>& inputs) {
  for (size_t axis = 0; axis < output.type.shape.size(); ++axis) {
    const std::string_view name = dimension_name(output, axis);
    const auto has_it = [&](const TensorInfo& input) { return std::ranges::count(input.dimension_names, name) > 0; };
    if (output.type.shape[axis] < 0 && (name.empty() || std::ranges::none_of(inputs, has_it))) return true;
  }
  return !output.has_shape;
}

void fill_in(TensorInfo& output, size_t index, const std::vector<ShapeProbe>& probes) {
  const TensorType& first = probes.front().outputs[index];
  const auto in_all = [&](const auto& holds) { return std::ranges::all_of(probes, holds); };
  if (!in_all([&](const ShapeProbe& probe) { return probe.outputs[index].rank() == first.rank(); })) return;
  if (!output.has_shape) output = {output.name, {first.element, Shape(first.rank(), -1)}};
  if (output.type.rank() != first.rank()) return;
  output.dimension_names.resize(first.rank());
  for (int axis = 0; axis < first.rank(); ++axis) {
    if (output.type.shape[axis] >= 0) continue;
    const auto length = [&](const ShapeProbe& probe) { return probe.outputs[index].shape[axis]; };
    if (in_all([&](const ShapeProbe& probe) { return length(probe) == first.shape[axis]; })) {
      output.type.shape[axis] = first.shape[axis];
      output.dimension_names[axis].clear();
    }
    for (const auto& named : probes.front().lengths) {
      const bool follows =
          in_all([&](const ShapeProbe& probe) { return length(probe) == probe.lengths.at(named.first); });
      if (follows && output.dimension_names[axis].empty()) output.dimension_names[axis] = named.first;
    }
  }
}

}  // namespace

std::vector<TensorInfo> inferred_outputs(const LoadedModel& model) {
  const EntryPoint main = EntryPoint::of_signature(model, "");
  const std::vector<TensorInfo> inputs = main.describe(model, main.inputs);
  std::vector<TensorInfo> outputs = main.describe(model, main.outputs);
  if (std::ranges::none_of(outputs, [&](const TensorInfo& output) { return is_open(output, inputs); })) return outputs;

  // Multiples of 32 suit networks that halve a picture five times. Ones show up a length that is merely capped.
  std::vector<ShapeProbe> probes;
  for (const int64_t unit : {32, 64}) {
    std::optional<ShapeProbe> probe = probe_shapes(model, unit, unit);
    if (!probe) return outputs;
    probes.push_back(std::move(*probe));
  }
  if (std::optional<ShapeProbe> smallest = probe_shapes(model, 1, 0)) probes.push_back(std::move(*smallest));
  for (size_t i = 0; i < outputs.size(); ++i) fill_in(outputs[i], i, probes);
  return outputs;
}

}  // namespace edgewise
