#include "cli/common/fed_model.h"

#include <algorithm>
#include <set>

#include "base/os/file.h"
#include "cli/common/model_setup.h"
#include "cli/common/text.h"
#include "diagnose/census.h"
#include "media/array_input.h"

namespace edgewise::cli {

FedModel::FedModel(std::shared_ptr<const LoadedModel> model, ModelOptions model_options,
                   const std::vector<Assignment>& carry, std::ostream& err)
    : options(std::move(model_options)),
      runner(open_runner(std::move(model), options)),
      entry(EntryPoint::of_options(runner->model(), options.session)),
      metadata(read_metadata_aloud(runner->model(), entry.graph, err)) {
  for (const auto& [output, input] : carry)
    carries.push_back({runner->output_index(output), runner->input_index(input)});
  for (size_t i = 0; i < runner->outputs().size(); ++i) {
    if (std::ranges::count(carries, i, &Carry::output) == 0) shown.push_back(i);
  }
  const std::vector<TensorId> outputs = tensors_of(entry.outputs);
  std::set<TensorId> needed(outputs.begin(), outputs.end());
  for (const SourceNode* node : take_census(runner->model().source(), entry.graph, outputs).nodes) {
    needed.insert(node->inputs.begin(), node->inputs.end());
  }
  for (const SourceSignature::Port& input : entry.inputs) is_needed.push_back(needed.contains(input.tensor));
}

std::vector<size_t> FedModel::open_inputs(const InputOptions& inputs) const {
  std::vector<size_t> open;
  for (size_t i = 0; i < is_needed.size(); ++i) {
    const bool is_named = std::ranges::count(inputs.named, runner->inputs()[i].name, &Assignment::first) > 0;
    if (is_needed[i] && !is_named && std::ranges::count(carries, i, &Carry::input) == 0) open.push_back(i);
  }
  return open;
}

Feed FedModel::feed(const InputOptions& inputs, const std::vector<size_t>& filled, KindsRead kinds) {
  std::vector<size_t> reserved = filled;
  for (const Carry& carry : carries) reserved.push_back(carry.input);
  Feed feed = feed_and_record(*runner, metadata, options, inputs, reserved, kinds);
  require_flags_used(inputs, kinds);
  std::vector<std::string> missing;
  for (size_t i = 0; i < feed.inputs.size(); ++i) {
    FedInput& input = feed.inputs[i];
    if (std::ranges::count(carries, i, &Carry::input) > 0) {
      input.notes.emplace_back(input.source ? "then carried" : "zeros, then carried");
    } else if (!is_needed[i]) {
      input.notes.emplace_back("not used");
    } else if (!input.source && std::ranges::count(filled, i) == 0) {
      missing.push_back(fmt::format("'{}' ({})", input.name, declared_type(runner->inputs()[i])));
    }
  }
  if (missing.empty()) return feed;
  throw UsageError(fmt::format("nothing is given for input {}; give a file or a number, by position or with --input",
                               join(missing, ", ")));
}

void FedModel::run() {
  try {
    runner->run();
  } catch (const Error& error) {
    fail_with_shape_advice(error, *runner, options);
  }
}

OutputGuide FedModel::guide() const {
  const SourceModel& source = runner->model().source();
  const SourceGraph& graph = source.graphs[entry.graph];
  OutputGuide guide;
  std::vector<SourceSignature::Port> ports;
  for (const size_t index : shown) {
    const SourceSignature::Port& port = ports.emplace_back(entry.outputs[index]);
    const bool is_inner = std::ranges::count(graph.outputs, port.tensor) == 0;
    guide.outputs.push_back({port.name, packed_labels(metadata.of(port.tensor)), is_inner});
    for (const EncodedValue& value : source.encoded) {
      if (value.name == port.name) guide.outputs.back().decode_as(value);
    }
  }
  guide.detector = recognise_detector(graph, ports, metadata);
  return guide;
}

std::vector<const Tensor*> FedModel::shown_outputs() const {
  std::vector<const Tensor*> values;
  for (const size_t index : shown) values.push_back(&runner->output(index));
  return values;
}

std::optional<LabelFile> read_labels(const std::string& path) {
  return path.empty() ? std::nullopt : std::optional(LabelFile(path, map_file(path).text()));
}

std::string as_source(const std::string& path) { return parse_numbers(path) ? "./" + path : path; }

std::string cause_within(const std::string& path, const std::exception& error) {
  const std::string message = error.what();
  const std::string prefix = printable(path) + ": ";
  const size_t named = message.find(prefix);
  return named != std::string::npos ? message.substr(named + prefix.size()) : message;
}

}  // namespace edgewise::cli
