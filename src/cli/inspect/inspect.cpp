#include "cli/inspect/inspect.h"

#include <algorithm>
#include <map>
#include <ostream>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/model_setup.h"
#include "cli/common/text.h"
#include "cli/inspect/inspect_micro.h"
#include "graph/types.h"
#include "measure/profile.h"
#include "media/pixel_scaling.h"

namespace edgewise::cli {
namespace {

struct InspectOptions {
  ModelOptions model;
  std::string target;
  bool nodes = false;
  bool json = false;
};

/// Text as it is, less the zeros that pad it; anything else by its size.
std::string metadata_text(const Bytes& value) {
  const std::string_view text = value.text().substr(0, value.text().find_last_not_of('\0') + 1);
  const bool binary = std::ranges::any_of(text, [](unsigned char byte) { return byte < '\t'; });
  return binary ? fmt::format("({} bytes)", value.size()) : std::string(text);
}

Notes notes_on(const TensorMetadata& metadata, bool is_input) {
  Notes notes;
  if (!metadata.name.empty()) notes.push_back(metadata.name);
  if (metadata.normalization && is_input) notes.push_back(formula(*metadata.normalization));
  if (metadata.sample_rate > 0) notes.push_back(fmt::format("{} Hz", metadata.sample_rate));
  if (const std::optional<LabelFile> labels = packed_labels(metadata)) {
    notes.push_back(fmt::format("{} labels in {}", labels->count(), metadata.labels_name));
  }
  return notes;
}

Inspection describe_file(const ModelOptions& options, std::ostream& err) {
  Inspection result{.model = LoadedModel::load(options.path)};
  const SourceModel& source = result.model->source();
  const EntryPoint entry = EntryPoint::of_options(*result.model, options.session);
  result.graph = &source.graphs[entry.graph];
  const ModelMetadata metadata = read_metadata_aloud(*result.model, entry.graph, err);
  const auto describe_ports = [&](const std::vector<SourceSignature::Port>& ports, bool are_inputs) {
    std::vector<Inspection::Port> described;
    for (const TensorInfo& info : entry.describe(*result.model, ports)) {
      described.push_back(
          {.declared = info, .notes = notes_on(metadata.of(ports[described.size()].tensor), are_inputs)});
    }
    return described;
  };
  result.inputs = describe_ports(entry.inputs, true);
  result.outputs = describe_ports(entry.outputs, false);
  for (const auto& [key, value] : metadata.facts) result.metadata.emplace_back("model " + key, value);
  for (const auto& [key, value] : source.properties) {
    if (!value.empty()) result.metadata.emplace_back(key, value);
  }
  for (const auto& [key, value] : source.metadata) result.metadata.emplace_back(key, metadata_text(value));
  result.census = take_census(source, entry.graph, tensors_of(entry.outputs));
  return result;
}

/// Leaves the plan out if it fails on a shape that the user has yet to choose.
void add_plan(Inspection& result, const ModelOptions& options) {
  const auto runner = open_runner(result.model, options);
  try {
    runner->prepare();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) result.why_no_plan = shape_advice(*runner, options);
    if (result.why_no_plan.empty()) throw;
    return;
  }
  result.plan = runner->report();
  for (size_t i = 0; i < result.inputs.size(); ++i) result.inputs[i].planned = runner->input(i).type();
  for (size_t i = 0; i < result.outputs.size(); ++i) {
    if (runner->output(i).size() > 0) result.outputs[i].planned = runner->output(i).type();
  }
}

std::string quantization_text(const Quantization& quantization) {
  if (quantization.empty()) return "";
  if (quantization.per_axis())
    return fmt::format("{} scales along axis {}", quantization.scales.size(), quantization.axis);
  return fmt::format("scale {}, zero point {}", quantization.scale(), quantization.zero_point());
}

Table port_table(const std::vector<Inspection::Port>& ports) {
  Table table;
  for (const auto& [declared, planned, notes] : ports) {
    std::string type =
        planned && (!declared.has_shape || declared.type.rank() == 0) ? to_string(*planned) : declared_type(declared);
    if (planned && to_string(*planned) != type) type += fmt::format(", planned as {}", Dims{planned->shape});
    table.add({declared.name, type, quantization_text(declared.type.quantization), join(notes, "; ")});
  }
  return table;
}

Table signature_table(const SourceModel& source) {
  const auto names = [](const std::vector<SourceSignature::Port>& ports) {
    std::vector<std::string> result;
    for (const SourceSignature::Port& port : ports) result.push_back(port.name);
    return join(result, ", ");
  };
  Table table;
  for (const SourceSignature& signature : source.signatures) {
    table.add({signature.name, fmt::format("{} -> {}", names(signature.inputs), names(signature.outputs))});
  }
  return table;
}

Table metadata_table(const Inspection& inspection) {
  constexpr size_t kLongest = 200;
  Table table;
  for (const auto& [key, value] : inspection.metadata) {
    size_t end = std::min(value.size(), kLongest);
    while (end > 0 && end < value.size() && (value[end] & 0xc0) == 0x80) --end;  // Not inside a character.
    std::string line = value.substr(0, end);
    std::ranges::replace(line, '\n', ' ');
    table.add({key, end < value.size() ? line + "..." : line});
  }
  return table;
}

Table node_table(const Inspection& inspection) {
  Table table;
  for (const SourceNode* node : inspection.census.nodes) {
    std::string op = node->op;
    for (const TensorId id : node->outputs) {
      if (id == kNoTensor) continue;
      const TensorInfo& info = inspection.graph->tensors[id].info;
      table.add({std::exchange(op, ""), info.name, info.has_shape ? declared_type(info) : ""});
    }
    if (!op.empty()) table.add({op});
  }
  return table;
}

Table operator_table(const Census& census) {
  Table table("r");
  for (const Census::Operator& op : census.operators) {
    table.add({std::to_string(op.count), op.name, op.known ? "" : "not supported"});
  }
  return table;
}

Table cost_table(const Inspection& inspection) {
  const Census& census = inspection.census;
  Table table;
  table.add({"parameters", fmt::format("{} ({})", with_commas(census.parameters), byte_count(census.parameter_bytes))});
  if (!inspection.plan) {
    if (!inspection.why_no_plan.empty()) table.add({"no plan", inspection.why_no_plan});
    return table;
  }
  const PlanReport& plan = *inspection.plan;
  const std::string bound = plan.complete ? "" : "at least ";
  table.add({"multiply-adds", bound + with_commas(total_multiply_adds(plan))});
  table.add({"arena", bound + byte_count(static_cast<int64_t>(plan.arena_bytes))});
  std::map<std::string, int> steps;
  for (const StepReport& step : plan.steps) ++steps[step.backend];
  for (const auto& [backend, count] : steps) table.add({"steps on " + backend, std::to_string(count)});
  if (!plan.complete) table.add({"left out", "nodes whose shapes depend on values; 'edgewise bench' counts them"});
  return table;
}

std::string to_text(const Inspection& inspection, bool nodes) {
  const LoadedModel& model = *inspection.model;
  return fmt::format("{}: {}, {}\n", printable(model.name()), model.source().format,
                     byte_count(static_cast<int64_t>(model.file().size()))) +
         port_table(inspection.inputs).section("Inputs") + port_table(inspection.outputs).section("Outputs") +
         signature_table(model.source()).section("Signatures") + metadata_table(inspection).section("Metadata") +
         (nodes ? node_table(inspection).section("Nodes") : "") +
         operator_table(inspection.census).section("Operators") + cost_table(inspection).section("Cost");
}

/// A model that cannot run is still described, before the reason is thrown.
void inspect(const InspectOptions& options, std::ostream& out, std::ostream& err) {
  Inspection inspection = describe_file(options.model, err);
  std::optional<MicroInspection> micro;
  if (!options.target.empty()) micro.emplace(inspection.model, options.model, options.target);
  const auto print = [&] {
    Json json = to_json(inspection, options.nodes);
    if (micro) json.set("microcontroller", micro->json());
    out << (options.json ? json_document(json) : to_text(inspection, options.nodes) + (micro ? micro->text() : ""));
  };
  try {
    add_plan(inspection, options.model);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::InvalidArgument) print();
    throw;
  }
  print();
  if (micro) micro->require_runnable();
}

}  // namespace

int inspect_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  InspectOptions options;
  Parser parser("inspect", "Shows a model's inputs, outputs, signatures, metadata, operators and cost.",
                "  edgewise inspect mobilenet.tflite\n"
                "  edgewise inspect yolo.onnx --shape images=1,3,416,416 --nodes");
  parser.flag("--nodes", "List every node with its output tensors, which --outputs takes", options.nodes);
  parser.text("--target", "NAME", "Add what it needs on a microcontroller: " + aot::target_names(), options.target);
  add_common_flags(parser, options.model, options.json);
  if (parser.parse(arguments, out)) inspect(options, out, err);
  return kSuccess;
}

}  // namespace edgewise::cli
