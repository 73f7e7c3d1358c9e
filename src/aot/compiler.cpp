#include "aot/compiler.h"

#include <utility>

#include "aot/c_text.h"
#include "aot/emit.h"
#include "base/checked.h"
#include "base/text.h"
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
std::vector<std::string> reset_statements(const Subject& subject, Listing& listing) {
  if (listing.states.empty()) return {};
  const auto runner = reference_runner(subject);
  runner->prepare();
  listing.begin("Reset");
  for (const auto& [variable, state] : listing.states) {
    const Tensor& initial = runner->variable(variable);
    const TensorType& type = state.type;
    const std::string buffer = address_of(listing.buffers[state.buffer]);
    const std::string_view bytes(initial.data<char>(), initial.byte_size());
    const bool assigned = bytes.size() == type.byte_size();
    if (assigned && bytes.substr(size_of(type.element)) != bytes.substr(0, bytes.size() - size_of(type.element))) {
      listing.statement(
          fmt::format("memcpy({}, {}, {});", buffer, listing.constant("state", type.element, bytes), bytes.size()));
      continue;
    }
    const std::string value = assigned ? c_values(type.element, {initial.data(), size_of(type.element)}, 1)
                                       : std::to_string(type.quantization.zero_point());
    listing.call("walk.h", "ew_fill",
                 {fmt::format("&(const {}){{{}}}", c_type(type.element), trimmed(value)),
                  std::to_string(size_of(type.element)), buffer, std::to_string(type.size())});
  }
  return std::exchange(listing.layers.back().statements, {});
}

bool computes_floats(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return !node.outputs.empty() && is_float(graph.type(node.output()).element) &&
           node.op.as<Dequantize>() == nullptr && node.op.as<Reshape>() == nullptr &&
           node.op.as<Transpose>() == nullptr;
  });
}

CompiledModel compile_subject(const Subject& subject, const Target& target) {
  const EntryPoint entry = EntryPoint::of_options(*subject.model, subject.session);
  SourceModel source = subject.model->source();
  stand_in_for_unsupported(source);
  std::vector<GraphTensor> arguments;
  for (const TensorType& type : subject.inputs) arguments.push_back({type});
  auto [flat, obstacles] = flatten(source, subject.model->folder(), entry, arguments);
  Refusals refusals(target.name);
  for (const Obstacle& obstacle : obstacles) refusals.add(*obstacle.node, obstacle.reason);
  optimize(flat, subject.model->folder());
  const Graph& graph = flat;
  Listing listing(graph, target);
  emit_nodes(listing, refusals);
  refusals.require_none();

  std::vector<size_t> outputs;
  for (const TensorId id : graph.outputs) outputs.push_back(listing.output_buffer(id));
  CompiledModel result{.target = &target, .reset = reset_statements(subject, listing)};
  if (!listing.layers.empty() && listing.layers.back().statements.empty()) listing.layers.pop_back();
  result.arena_bytes = place_buffers(listing.buffers);
  require_supported(result.arena_bytes <= INT32_MAX, "the arena would take {} bytes", result.arena_bytes);
  const auto port = [&](const std::string& name, TensorId id, size_t buffer) {
    require_supported(has_c_type(graph.type(id).element), "'{}' is {}, which a bundle cannot take or give", name,
                      graph.type(id).element);
    return Port{name, graph.type(id), listing.buffers[buffer].offset};
  };
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    result.inputs.push_back(port(entry.inputs[i].name, graph.inputs[i], listing.input_buffer(graph.inputs[i])));
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    result.outputs.push_back(port(entry.outputs[i].name, graph.outputs[i], outputs[i]));
  result.layers = std::move(listing.layers);
  result.buffers = std::move(listing.buffers);
  result.constants = std::move(listing.constants);
  std::ranges::stable_partition(result.constants, [](const ConstantArray& array) { return size_of(array.type) == 8; });
  result.headers = std::move(listing.headers);
  result.tolerance = computes_floats(graph) ? 1 : 0;
  result.is_from_tflite = tflite::recognises(subject.model->file());
  return result;
}

}  // namespace

std::vector<Tensor> Subject::run_on_host(const std::vector<Tensor>& values, int runs) const {
  const auto runner = reference_runner(*this);
  for (size_t i = 0; i < values.size(); ++i) runner->set_input(i, values[i]);
  std::vector<Tensor> outputs;
  for (int run = 0; run < runs; ++run) {
    runner->run();
    for (size_t i = 0; i < runner->outputs().size(); ++i) outputs.push_back(runner->output(i));
  }
  return outputs;
}

std::vector<Tensor> Subject::test_inputs() const {
  std::vector<Tensor> values(inputs.begin(), inputs.end());
  uint32_t seed = 1;
  for (Tensor& input : values) {
    ew_test_values(type_code(input.element()), input.data(), static_cast<int32_t>(input.size()), &seed);
  }
  return values;
}

int64_t CompiledModel::weight_bytes() const {
  int64_t total = 0;
  for (const ConstantArray& array : constants) total += std::ssize(array.bytes);
  return std::max<int64_t>(round_up(total, constants.empty() ? 4 : std::max<int64_t>(size_of(constants[0].type), 4)),
                           4);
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

CompiledModel compile(const Subject& subject, const Target& target) {
  try {
    return compile_subject(subject, target);
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(subject.model->name())) throw;
    throw with_context(error, subject.model->name());
  }
}

}  // namespace edgewise::aot
