#include "aot/compiler.h"

#include <utility>

#include "aot/c_text.h"
#include "aot/input_type.h"
#include "aot/nested_graphs.h"
#include "aot/row_chains.h"
#include "aot/schedulers.h"
#include "base/checked.h"
#include "export/flatten.h"
#include "formats/reader.h"
#include "micro/self_test.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "passes/passes.h"
#include "runtime/entry_point.h"
#include "runtime/runner.h"

namespace edgewise::aot {
namespace {

std::unique_ptr<Runner> reference_runner(const Subject& subject) {
  auto runner = std::make_unique<Runner>(subject.model, SessionOptions{.backends = {"CpuRef"},
                                                                       .signature = subject.session.signature,
                                                                       .outputs = subject.session.outputs});
  for (size_t i = 0; i < subject.inputs.size(); ++i) runner->resize_input(i, subject.inputs[i].shape);
  return runner;
}

/// Each variable starts as the model's initialisers leave it, or else as real zeros.
void schedule_reset(const Subject& subject, ScheduleBuilder& builder) {
  builder.begin("Reset");
  if (builder.states().empty()) return;
  const auto runner = reference_runner(subject);
  runner->prepare();
  for (const auto& [variable, state] : builder.states()) {
    const Tensor& initial = runner->variable(variable);
    const TensorType& type = state.type;
    const Address buffer{.index = state.buffer};
    const std::string_view bytes(initial.data<char>(), initial.byte_size());
    const size_t size = size_of(type.element);
    const bool assigned = bytes.size() == type.byte_size();
    if (assigned && bytes.substr(size) != bytes.substr(0, bytes.size() - size)) {
      builder.copy(buffer, builder.constant("state", type.element, bytes), bytes.size());
    } else {
      const Scalar value = assigned ? Scalar{type.element, std::string(bytes.substr(0, size))} : zero_of(type);
      builder.call("walk.h", "ew_fill", {value, element_bytes(type.element), buffer, type.size()});
    }
  }
}

bool computes_floats(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    if (const auto* nested = node.op.as<NestedGraphs>())
      return computes_floats(*nested->first) || computes_floats(*nested->second);
    return !node.outputs.empty() && is_float(graph.type(node.output()).element) &&
           node.op.as<Dequantize>() == nullptr && node.op.as<Reshape>() == nullptr &&
           node.op.as<Transpose>() == nullptr;
  });
}

CompiledModel compile_subject(const Subject& subject, const Target& target, int64_t ram_limit) {
  const EntryPoint entry = EntryPoint::of_options(*subject.model, subject.session);
  SourceModel source = subject.model->source();
  stand_in_for_unsupported(source);
  keep_control_flow(source, subject.model->folder());
  std::vector<GraphTensor> arguments;
  for (const TensorType& type : subject.inputs) arguments.push_back({type});
  auto [flat, obstacles] = flatten(source, subject.model->folder(), entry, arguments);
  Refusals refusals(target.name);
  for (const Obstacle& obstacle : obstacles) refusals.add(*obstacle.node, obstacle.reason);
  optimize(flat, subject.model->folder());
  for (size_t i = 0; subject.input_type && obstacles.empty() && i < entry.inputs.size(); ++i)
    change_input_type(flat, i, entry.inputs[i].name, *subject.input_type);
  const Graph& graph = flat;
  ScheduleBuilder builder(graph, target);
  schedule_nodes(builder, refusals);
  refusals.require_none();

  std::vector<size_t> outputs;
  for (const TensorId id : graph.outputs) outputs.push_back(builder.output_buffer(id));
  std::vector<size_t> inputs;
  for (const TensorId id : graph.inputs) inputs.push_back(builder.input_buffer(id));
  schedule_reset(subject, builder);
  CompiledModel result{std::move(builder).finish(), &target};
  result.arena_bytes = fit_by_rows(result, ram_limit);
  result.merge_layers();
  require_supported(result.arena_bytes <= INT32_MAX, "the arena would take {} bytes", result.arena_bytes);
  const auto port = [&](const std::string& name, TensorId id, size_t buffer) {
    require_supported(has_c_type(graph.type(id).element), "'{}' is {}, which a bundle cannot take or give", name,
                      graph.type(id).element);
    TensorType type = graph.type(id);
    if (type.element == DataType::Complex64) {
      type.element = DataType::Float32;
      type.shape.push_back(2);
    }
    return Port{name, type, result.buffers[buffer].offset};
  };
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    result.inputs.push_back(port(entry.inputs[i].name, graph.inputs[i], inputs[i]));
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    result.outputs.push_back(port(entry.outputs[i].name, graph.outputs[i], outputs[i]));
  result.tolerance = computes_floats(graph) ? 1 : 0;
  result.is_from_tflite = tflite::recognises(subject.model->file());
  return result;
}

}  // namespace

std::vector<Tensor> Subject::run_on_host(const std::vector<Tensor>& values, int runs) const {
  const auto runner = reference_runner(*this);
  for (size_t i = 0; i < values.size(); ++i) runner->set_input(i, converted(values[i], inputs[i]));
  std::vector<Tensor> outputs;
  for (int run = 0; run < runs; ++run) {
    runner->run();
    for (size_t i = 0; i < runner->outputs().size(); ++i) outputs.push_back(runner->output(i));
  }
  return outputs;
}

std::vector<Tensor> Subject::test_inputs(std::span<const Port> ports) const {
  std::vector<Tensor> values(inputs.begin(), inputs.end());
  for (size_t i = 0; i < ports.size(); ++i) {
    if (is_8_bit(ports[i].type.element)) values[i] = Tensor(ports[i].type);
  }
  uint32_t seed = 1;
  for (Tensor& input : values) {
    ew_test_values(type_code(input.element()), input.data(), static_cast<int32_t>(input.size()), &seed);
  }
  return values;
}

std::vector<const ConstantArray*> CompiledModel::weights() const {
  std::vector<const ConstantArray*> arrays;
  for (const ConstantArray& array : constants) arrays.push_back(&array);
  std::ranges::stable_partition(arrays, [](const ConstantArray* array) { return size_of(array->type) == 8; });
  return arrays;
}

int64_t CompiledModel::weight_bytes() const {
  int64_t total = 0;
  int64_t alignment = 4;
  for (const ConstantArray& array : constants) {
    total += std::ssize(array.bytes);
    alignment = std::max(alignment, element_bytes(array.type));
  }
  return std::max<int64_t>(round_up(total, alignment), 4);
}

size_t CompiledModel::peak_layer() const {
  std::vector<int64_t> used(std::max<size_t>(layers.size(), 1));
  for (int layer = 0; layer < std::ssize(layers); ++layer) {
    std::vector<std::pair<int64_t, int64_t>> ranges;
    for (const Buffer& buffer : buffers) {
      if (buffer.first_layer <= layer && layer <= buffer.last_layer)
        ranges.emplace_back(buffer.offset, buffer.offset + buffer.size);
    }
    std::ranges::sort(ranges);
    for (int64_t covered = 0; const auto& [start, end] : ranges) {
      used[layer] += std::max<int64_t>(end - std::max(start, covered), 0);
      covered = std::max(covered, end);
    }
  }
  return std::ranges::max_element(used) - used.begin();
}

CompiledModel compile(const Subject& subject, const Target& target, int64_t ram_limit) {
  try {
    return compile_subject(subject, target, ram_limit);
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(subject.model->name())) throw;
    throw with_context(error, subject.model->name());
  }
}

}  // namespace edgewise::aot
