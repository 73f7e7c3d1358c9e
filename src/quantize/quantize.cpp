#include "quantize/quantize.h"

#include "base/text.h"
#include "graph/builder.h"
#include "media/array_input.h"
#include "ops/compose.h"
#include "quantize/errors.h"
#include "quantize/loops.h"
#include "quantize/roles.h"
#include "quantize/widening.h"

namespace edgewise {
namespace {

Tensor with_channels_last(const Tensor& values) {
  Graph graph;
  ConstantFolder folder;
  GraphBuilder builder(graph, folder);
  const TensorId moved = move_axis(builder, builder.add_constant(values), 1, -1);
  return *ConstantValues(graph.tensors[moved]);
}

/// Borrows the values where they need no change.
Tensor argument_of(const Tensor& given, const Conversion::Input& input, const TensorType& type) {
  const bool moves = input.moves_channels && given.rank() == type.rank();
  const Tensor moved = moves ? with_channels_last(given) : Tensor();
  const Tensor& values = moves ? moved : given;
  require_input(values.shape() == type.shape, "input '{}' is {}, where the first sample's is {}", input.name,
                Dims{values.shape()}, Dims{type.shape});
  Notes unused;
  if (moves || values.type() != type) return array_to_tensor(values, {input.name, type}, unused);
  return Tensor::borrow(type, const_cast<std::byte*>(values.data()));
}

/// An input that a sample lacks is one that nothing reads.
Arguments arguments_of(const Sample& sample, Conversion& conversion) {
  const Graph& graph = conversion.main().graph;
  require_finite(sample);
  Arguments arguments;
  for (const Conversion::Input& input : conversion.inputs()) {
    const TensorType& type = graph.type(graph.inputs[arguments.size()]);
    arguments.push_back(sample.contains(input.name) ? argument_of(sample.at(input.name), input, type) : Tensor(type));
  }
  return arguments;
}

std::set<const SourceNode*> nodes_named(const SourceModel& model, const std::vector<std::string>& names) {
  std::set<const SourceNode*> nodes;
  for (const std::string& name : names) {
    bool found = false;
    for (const SourceGraph& graph : model.graphs) {
      const auto has_name = [&](TensorId id) { return id != kNoTensor && graph.tensors[id].info.name == name; };
      for (const SourceNode& node : graph.nodes) {
        if (node.name != name && node.op != name && std::ranges::none_of(node.outputs, has_name)) continue;
        nodes.insert(&node);
        found = true;
      }
    }
    require_input(found, "there is no node or operator '{}' to keep in float", name);
  }
  return nodes;
}

IntegerPlan plan_for(Conversion& conversion, const QuantizeOptions& options) {
  IntegerPlan plan{nodes_named(conversion.model()->source(), options.float_nodes),
                   options.conversion.input_type != DataType::Float32,
                   options.conversion.output_type != DataType::Float32};
  const auto& outputs = conversion.main().outputs;
  for (const auto& [from, to] : options.carried) {
    const auto output = std::ranges::find_if(
        outputs, [&name = from](const auto& port) { return port.tensor == name || port.in_signature == name; });
    const auto input = std::ranges::find(conversion.inputs(), to, &Conversion::Input::name);
    require_input(output != outputs.end() && input != conversion.inputs().end(), "'{}' cannot be carried to '{}'", from,
                  to);
    plan.carried.emplace_back(output - outputs.begin(), input - conversion.inputs().begin());
  }
  return plan;
}

/// The samples are for one entry point, and the file would lack the others.
void require_one_entry(const SourceModel& model, const ConvertOptions& options) {
  std::vector<std::string> names;
  for (const SourceSignature& signature : model.signatures) names.push_back(fmt::format("'{}'", signature.name));
  require_input(names.size() <= 1 || !options.signature.empty() || !options.outputs.empty(),
                "only one signature can be quantised and written: --signature chooses from {}", join(names, ", "));
}

/// What is float in such a model was left so for a reason.
bool is_mostly_integer(const Graph& graph) {
  int64_t excess = 0;
  for (const Node& node : graph.nodes)
    excess += role_of(graph, node) == Int8Role::None ? node.multiply_adds : -node.multiply_adds;
  return excess > 0;
}

/// A carried input that the samples lack starts as zeros, and then is what the float model gave for the sample before.
void carry_missing_state(Conversion& conversion, const IntegerPlan& plan, std::span<const Sample> samples,
                         std::vector<Arguments>& arguments, const QuantizeOptions& options) {
  auto missing = plan.carried;
  std::erase_if(missing,
                [&](const auto& pair) { return samples.front().contains(conversion.inputs()[pair.second].name); });
  if (missing.empty()) return;
  const Graph& graph = conversion.main().graph;
  for (const auto& [output, input] : missing) {
    require_input(graph.type(graph.outputs[output]) == graph.type(graph.inputs[input]),
                  "{} cannot be carried to '{}', which is {}", graph.type(graph.outputs[output]),
                  conversion.inputs()[input].name, graph.type(graph.inputs[input]));
  }
  Probe probe(conversion.model(), graph, graph.outputs, options);
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::span<const Tensor* const> results = probe.run(arguments[i - 1]);
    for (const auto& [output, input] : missing) arguments[i][input] = *results[output];
  }
}

/// Moves an eighth of the samples out and returns them, unless there are too few to spare.
std::vector<Arguments> hold_back(std::vector<Arguments>& samples, bool are_in_sequence) {
  constexpr size_t kFewestToSplit = 16;
  constexpr size_t kOneIn = 8;
  if (samples.size() < kFewestToSplit) return {};
  std::vector<Arguments> kept;
  std::vector<Arguments> held;
  for (size_t i = 0; i < samples.size(); ++i) {
    // The places vary, so that classes which take turns in the data are not held back whole.
    const bool is_held =
        are_in_sequence ? i >= samples.size() - samples.size() / kOneIn : i % kOneIn == (3 * (i / kOneIn) + 4) % kOneIn;
    (is_held ? held : kept).push_back(std::move(samples[i]));
  }
  samples = std::move(kept);
  return held;
}

/// The file is calibrated on every sample, since any may be the only one with some extreme. So its errors on unseen
/// inputs are estimated with a twin that has been kept from some.
QuantizeReport estimate_errors(Conversion& conversion, const IntegerGraph& integers, IntegerPlan plan,
                               std::vector<Arguments> samples, const QuantizeOptions& options) {
  const std::shared_ptr<const LoadedModel>& model = conversion.model();
  const tflite::NamedGraph& floats = conversion.main();
  const std::vector<Arguments> held_back = hold_back(samples, options.streams || !options.carried.empty());
  if (held_back.empty()) return measure_errors(model, floats, integers, samples, options);
  QuantizeOptions again = options;
  if (options.progress) {
    again.progress = [&](std::string_view pass, size_t done, size_t total) {
      options.progress(fmt::format("{}, with some held back", pass), done, total);
    };
  }
  plan.loops = quantize_loops(model, floats.graph, samples, again, plan);
  const IntegerGraph twin =
      to_integers(floats.graph, model->folder(), calibrate(model, floats.graph, samples, again), plan);
  QuantizeReport report = measure_errors(model, floats, twin, held_back, options);
  report.held_back = std::ssize(held_back);
  return report;
}

std::string file_with(Conversion conversion, Graph graph) {
  conversion.main().graph = std::move(graph);
  return std::move(conversion).finish();
}

Quantized quantize_graph(Conversion& conversion, std::span<const Sample> samples, const QuantizeOptions& options) {
  const std::shared_ptr<const LoadedModel> model = conversion.model();
  Graph& graph = conversion.main().graph;
  IntegerPlan plan = plan_for(conversion, options);
  prepare_for_int8(graph, model->folder());
  require_input(!is_mostly_integer(graph), "it is quantised already; 'convert' writes it as it is");

  std::vector<Arguments> arguments;
  for (const Sample& sample : samples) {
    try {
      arguments.push_back(arguments_of(sample, conversion));
    } catch (const Error& error) {
      throw with_context(error, fmt::format("sample {}", arguments.size()));
    }
  }
  carry_missing_state(conversion, plan, samples, arguments, options);
  plan.loops = quantize_loops(model, graph, arguments, options, plan);
  const Observations observations = calibrate(model, graph, arguments, options);
  const auto integers_for = [&](const IntegerPlan& chosen) {
    return to_integers(graph, model->folder(), observations, chosen);
  };

  std::set<const SourceNode*> widened;
  if (options.is_accurate) {
    widened = nodes_to_widen(model, graph, observations, plan, arguments, options, [&](const IntegerPlan& tried) {
      return options.is_accurate(file_with(conversion, integers_for(tried).graph));
    });
  }
  plan = with_float_nodes(std::move(plan), widened);
  IntegerGraph integers = integers_for(plan);
  QuantizeReport report = estimate_errors(conversion, integers, plan, std::move(arguments), options);
  report.float_nodes = integers.float_nodes;
  for (QuantizeReport::FloatNode& node : report.float_nodes) {
    if (std::ranges::count(widened, node.name, &SourceNode::name) > 0) node.reason = "to meet the target";
  }
  return {file_with(std::move(conversion), std::move(integers.graph)), std::move(report)};
}

}  // namespace

std::optional<RangeMethod> range_method_named(std::string_view name) {
  if (name == "minmax") return RangeMethod::MinMax;
  if (name == "percentile") return RangeMethod::Percentile;
  return name == "mse" ? std::optional(RangeMethod::Mse) : std::nullopt;
}

Quantized quantize(const LoadedModel& model, std::span<const Sample> samples, const QuantizeOptions& options) {
  require_input(!samples.empty(), "there is no sample to calibrate with");
  require_input(options.percentile > 50 && options.percentile <= 100,
                "a percentile of {} is not above 50 and up to 100", options.percentile);
  naming_the_model(model, [&] { require_one_entry(model.source(), options.conversion); });
  ConvertOptions shaped = options.conversion;
  for (const auto& [name, values] : samples.front()) shaped.shapes.emplace(shaped.shapes.begin(), name, values.shape());
  Conversion conversion(model, std::move(shaped), Conversion::Purpose::Quantizing);
  return naming_the_model(model, [&] { return quantize_graph(conversion, samples, options); });
}

}  // namespace edgewise
