#include "runtime/entry_point.h"

#include <algorithm>

#include "base/text.h"

namespace edgewise {
namespace {

void set_carried_aside(const LoadedModel& model, EntryPoint& entry, const std::string& output_pattern,
                       const std::string& input_pattern) {
  using Port = SourceSignature::Port;
  const auto refuse = [&](std::string_view side, const std::string& name, const std::vector<Port>& ports) {
    std::vector<std::string> known;
    for (const Port& port : ports) known.push_back(port.name);
    fail(ErrorKind::InvalidArgument, "{}: carry: {}", model.name(), no_such_name(side, name, known));
  };
  std::vector<Port> others;
  for (const Port& output : entry.outputs) {
    const std::optional<std::string> name = renamed(output.name, output_pattern, input_pattern);
    if (!name) {
      others.push_back(output);
      continue;
    }
    const auto input = std::ranges::find(entry.inputs, *name, &Port::name);
    if (input == entry.inputs.end()) refuse("input", *name, entry.inputs);
    entry.carried_inputs.push_back(*input);
    entry.carried_outputs.push_back(output);
    entry.inputs.erase(input);
  }
  if (others.size() == entry.outputs.size()) refuse("output", output_pattern, entry.outputs);
  entry.outputs = std::move(others);
}

}  // namespace

EntryPoint EntryPoint::of_graph(const LoadedModel& model, size_t graph, const std::vector<TensorId>& outputs) {
  if (graph >= model.source().graphs.size())
    fail(ErrorKind::InvalidArgument, "{}: there is no graph {}", model.name(), graph);
  const SourceGraph& source = model.source().graphs[graph];
  const auto ports = [&](const std::vector<TensorId>& ids) {
    std::vector<Port> result;
    for (const TensorId id : ids) {
      if (id < 0 || id >= std::ssize(source.tensors)) {
        fail(ErrorKind::InvalidArgument, "{}: there is no tensor {}", model.name(), id);
      }
      result.push_back({source.tensors[id].info.name, id});
    }
    return result;
  };
  return {{"", graph, ports(source.inputs), ports(outputs)}};
}

EntryPoint EntryPoint::of_signature(const LoadedModel& model, std::string_view name) {
  if (name.empty()) return of_graph(model, 0, model.source().graphs.front().outputs);
  return {model.signature(name)};
}

EntryPoint EntryPoint::of_options(const LoadedModel& model, const SessionOptions& options) {
  EntryPoint entry = of_signature(model, options.signature);
  for (const auto& [output, input] : options.carry) set_carried_aside(model, entry, output, input);
  const std::vector<SourceTensor>& tensors = model.source().graphs[entry.graph].tensors;
  const std::vector<Port>& outputs = entry.outputs;
  std::vector<Port> wanted;
  for (const std::string& name : options.outputs) {
    const auto port = std::ranges::find(outputs, name, &Port::name);
    const auto tensor = std::ranges::find_if(tensors, [&](const SourceTensor& t) { return t.info.name == name; });
    if (port == outputs.end() && tensor == tensors.end()) {
      std::vector<std::string> known;
      for (const SourceTensor& other : tensors) known.push_back(other.info.name);
      fail(ErrorKind::InvalidArgument, "{}: there is no tensor '{}'{}", model.name(), name, suggestion(name, known));
    }
    wanted.push_back({name, port != outputs.end() ? port->tensor : static_cast<TensorId>(tensor - tensors.begin())});
  }
  if (!wanted.empty()) entry.outputs = std::move(wanted);
  return entry;
}

std::vector<TensorInfo> EntryPoint::describe(const LoadedModel& model, const std::vector<Port>& ports) const {
  std::vector<TensorInfo> infos;
  for (const Port& port : ports) {
    infos.emplace_back(model.source().graphs[graph].tensors[port.tensor].info).name = port.name;
  }
  return infos;
}

std::vector<TensorId> tensors_of(const std::vector<SourceSignature::Port>& ports) {
  std::vector<TensorId> ids;
  for (const SourceSignature::Port& port : ports) ids.push_back(port.tensor);
  return ids;
}

}  // namespace edgewise
