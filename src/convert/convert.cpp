#include "convert/convert.h"

#include <set>

#include "base/text.h"
#include "convert/empty_tensors.h"
#include "convert/obstacles.h"
#include "convert/ports.h"
#include "diagnose/census.h"
#include "edgewise/edgewise.h"
#include "export/flatten.h"
#include "formats/reader.h"
#include "formats/tflite/serialize.h"
#include "media/array_input.h"
#include "media/metadata.h"
#include "media/zip.h"
#include "ops/variable.h"
#include "passes/passes.h"
#include "runtime/workspace.h"

namespace edgewise {
namespace {

using tflite::NamedGraph;
using Port = SourceSignature::Port;

constexpr std::string_view kDefaultSignature = "serving_default";
/// These describe the old file's tensors, operators or maker.
constexpr const char* kStaleMetadata[] = {"min_runtime_version", "CONVERSION_METADATA", "OfflineMemoryAllocation",
                                          "COMPRESSION_METADATA", "model_control_dependencies"};

bool is_tflite(const LoadedModel& model) { return tflite::recognises(model.file()); }

/// After their first output, so that reports and options can refer to them.
void name_unnamed_nodes(SourceModel& model) {
  for (SourceGraph& graph : model.graphs) {
    for (SourceNode& node : graph.nodes) {
      for (const TensorId id : node.outputs) {
        if (node.name.empty() && id != kNoTensor) node.name = graph.tensors[id].info.name;
      }
    }
  }
}

EntryPoint entry_for(const LoadedModel& model, const ConvertOptions& options) {
  return EntryPoint::of_options(model, {.signature = options.signature, .outputs = options.outputs});
}

size_t input_named(const std::vector<TensorInfo>& inputs, const std::string& name) {
  std::vector<std::string> names;
  for (const TensorInfo& input : inputs) {
    if (input.name == name || (name.empty() && inputs.size() == 1)) return names.size();
    names.push_back(fmt::format("'{}'", input.name));
  }
  fail(ErrorKind::InvalidArgument, "{}; the model has {}",
       name.empty() ? "a shape needs its input's name" : fmt::format("there is no input '{}'", name),
       join(names, ", "));
}

std::vector<TensorInfo> inputs_with_shapes(const LoadedModel& model, const EntryPoint& entry,
                                           const ConvertOptions& options) {
  std::vector<TensorInfo> inputs = with_chosen_shapes(entry.describe(model, entry.inputs), options.shapes);
  for (const TensorInfo& input : inputs) {
    if (std::ranges::count(input.type.shape, -1) == 0) validate(input.type);
  }
  return inputs;
}

std::set<TensorId> tensors_read(const LoadedModel& model, const EntryPoint& entry) {
  const std::vector<TensorId> outputs = tensors_of(entry.outputs);
  std::set<TensorId> read(outputs.begin(), outputs.end());
  for (const SourceNode* node : take_census(model.source(), entry.graph, outputs).nodes) {
    read.insert(node->inputs.begin(), node->inputs.end());
  }
  return read;
}

/// A free batch becomes 1. So does any other dimension, if the input is not read.
Shape fixed_shape(const TensorInfo& input, const SourceTensor& declared, bool is_read) {
  Shape shape = input.type.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0) continue;
    const int64_t given = declared.initial_shape ? (*declared.initial_shape)[axis] : 1;
    const bool is_batch =
        (axis == 0 && shape.size() > 1) ||
        (!input.dimension_names.empty() && lower_case(input.dimension_names[axis]).starts_with("batch"));
    require_input(given > 1 || is_batch || !is_read,
                  "input '{}' is {}, and the file needs a fixed shape: --shape sets it", input.name, input.type);
    shape[axis] = std::max<int64_t>(given, 1);
  }
  require_input(input.has_shape || !is_read, "the model does not give the shape of input '{}': --shape sets it",
                input.name);
  return shape;
}

/// Puts ports in the order of the graph's own, which metadata relies on.
void sort_as(std::vector<Port>& ports, const std::vector<TensorId>& order) {
  std::ranges::stable_sort(ports, {}, [&](const Port& port) { return std::ranges::find(order, port.tensor); });
}

NamedGraph::Port port_names(const SourceGraph& graph, const Port& port, const std::vector<Port>& signature) {
  const auto named = std::ranges::find(signature, port.tensor, &Port::tensor);
  return {graph.tensors[port.tensor].info.name, named != signature.end() ? named->name : port.name};
}

void require_port_type(const Graph& graph, const std::vector<TensorId>& ports, std::optional<DataType> wanted,
                       std::string_view side) {
  const auto has_it = [&](TensorId id) { return graph.type(id).element == wanted; };
  if (!wanted || std::ranges::any_of(ports, has_it)) return;
  fail(ErrorKind::InvalidArgument, "no {} can become {}, as the model does not quantise any to 8 bits", side, *wanted);
}

/// The files that are packed with the model, fit to follow `position` bytes. Empty if it has no archive that is whole.
std::string packed_files(const LoadedModel& model, size_t position) {
  try {
    return ZipArchive(model.file().text()).moved_to(position);
  } catch (const Error&) {
    return "";
  }
}

/// Makes the graph for one entry point.
class EntryConverter {
 public:
  EntryConverter(const LoadedModel& model, const ConvertOptions& options, Conversion::Purpose purpose)
      : model_(model), options_(options), purpose_(purpose), entry_(entry_for(model, options)) {}

  NamedGraph convert(std::vector<Conversion::Input>& inputs) {
    const SourceGraph& source = model_.source().graphs[entry_.graph];
    const auto& signatures = model_.source().signatures;
    const auto found = std::ranges::find_if(signatures, [&](const SourceSignature& signature) {
      return options_.signature.empty() ? signature.graph == 0 : signature.name == options_.signature;
    });
    const SourceSignature signature =
        found != signatures.end() ? *found : SourceSignature{std::string(kDefaultSignature)};
    sort_as(entry_.inputs, source.inputs);
    if (options_.outputs.empty()) sort_as(entry_.outputs, source.outputs);

    NamedGraph result{.graph = lower(), .name = source.name, .signature = signature.name};
    std::vector<bool> moved(result.graph.inputs.size());
    if (options_.channels_last) moved = put_channels_last(result.graph, model_.folder());
    optimize_for_export(result.graph, model_.folder());
    if (const auto obstacles = obstacles_in(result.graph, model_.folder()); !obstacles.empty())
      fail_on(obstacles, source);

    for (const Port& port : kept_inputs_) {
      inputs.push_back({port.name, moved[inputs.size()]});
      result.inputs.push_back(port_names(source, port, signature.inputs));
    }
    for (const Port& port : entry_.outputs) result.outputs.push_back(port_names(source, port, signature.outputs));
    for (const SourceNode& node : source.nodes) {
      if (!node.outputs.empty() && node.outputs[0] != kNoTensor) {
        result.tensor_names[&node] = source.tensors[node.outputs[0]].info.name;
      }
    }
    result.came_from_tflite = is_tflite(model_);
    return result;
  }

 private:
  std::vector<GraphTensor> make_arguments() {
    const std::vector<TensorInfo> inputs = inputs_with_shapes(model_, entry_, options_);
    const std::set<TensorId> read = tensors_read(model_, entry_);
    std::vector<GraphTensor> arguments(inputs.size());
    for (const auto& [name, given] : options_.fixed_inputs) {
      const size_t index = input_named(inputs, name);
      Notes unused;
      const Tensor values = array_to_tensor(given, inputs[index], unused);
      arguments[index] = {values.type(), Constant::stored(Bytes::copy_of(values.data(), values.byte_size()))};
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (arguments[i].constant) continue;
      const Port& port = entry_.inputs[i];
      const SourceTensor& declared = model_.source().graphs[entry_.graph].tensors[port.tensor];
      const bool is_read = read.contains(port.tensor);
      arguments[i].type = ElementType(inputs[i].type).with_shape(fixed_shape(inputs[i], declared, is_read));
      if (is_read || options_.outputs.empty()) {
        kept_inputs_.push_back(port);
      } else {
        arguments[i].constant = Constant::stored({});  // Nothing reads it.
      }
    }
    return arguments;
  }

  Graph lower() {
    const std::vector<GraphTensor> arguments = make_arguments();
    Flattened flat = flatten(model_.source(), model_.folder(), entry_, arguments);
    if (!flat.obstacles.empty()) {
      spell_out_operators(flat.graph, model_.folder());
      std::ranges::copy(obstacles_in(flat.graph, model_.folder()), std::back_inserter(flat.obstacles));
      fail_on(flat.obstacles, model_.source().graphs[entry_.graph]);
    }
    bypass_empty_tensors(flat.graph, model_.folder());
    label_inputs(flat.graph);
    if (purpose_ == Conversion::Purpose::Quantizing) widen_float16(flat.graph, model_.folder());
    return std::move(flat.graph);
  }

  const LoadedModel& model_;
  const ConvertOptions& options_;
  Conversion::Purpose purpose_;
  EntryPoint entry_;
  std::vector<Port> kept_inputs_;
};

}  // namespace

Conversion::Conversion(const LoadedModel& model, ConvertOptions options, Purpose purpose)
    : options_(std::move(options)), purpose_(purpose) {
  SourceModel source = model.source();
  if (is_tflite(model)) tflite::keep_recurrent_layers(tflite::parse(model.file()), source, purpose == Purpose::Writing);
  name_unnamed_nodes(source);
  stand_in_for_unsupported(source);
  model_ = std::make_shared<const LoadedModel>(model.name(), model.file(), std::move(source));
  naming_the_model(model, [&] {
    main_graph_ = entry_for(model, options_).graph;
    graphs_.push_back(EntryConverter(*model_, options_, purpose).convert(inputs_));
    if (purpose != Purpose::Writing || !options_.signature.empty() || !options_.outputs.empty()) return;
    for (const SourceSignature& signature : model.source().signatures) {
      if (signature.name.empty() || signature.name == graphs_.front().signature) continue;
      const ConvertOptions other{.signature = signature.name, .channels_last = options_.channels_last};
      std::vector<Input> unused;
      graphs_.push_back(EntryConverter(*model_, other, purpose).convert(unused));
    }
  });
}

std::string Conversion::finish() && {
  return naming_the_model(*model_, [&] {
    Graph& graph = main().graph;
    const auto usual = purpose_ == Purpose::Quantizing ? std::optional(DataType::Int8) : std::nullopt;
    if (const auto type = options_.input_type ? options_.input_type : usual) set_input_types(graph, *type);
    if (const auto type = options_.output_type ? options_.output_type : usual)
      set_output_types(graph, model_->folder(), *type);
    require_port_type(graph, graph.inputs, options_.input_type, "input");
    require_port_type(graph, graph.outputs, options_.output_type, "output");
    if (purpose_ == Purpose::Writing && (options_.input_type || options_.output_type))
      optimize_for_export(graph, model_->folder());
    const std::map<int64_t, Tensor> state = initial_state();
    tflite::TfliteModel written = tflite::from_graphs(std::move(graphs_), model_->folder(), state);
    written.metadata = metadata();
    const auto& properties = model_->source().properties;
    const bool described =
        !is_tflite(*model_) && properties.contains("description") && !properties.at("description").empty();
    written.description = described ? properties.at("description") : fmt::format("Written by Edgewise {}", version());
    std::string file = tflite::serialize(written);
    if (written.metadata.contains(kMetadataEntry)) file += packed_files(*model_, file.size());
    return file;
  });
}

std::map<int64_t, Tensor> Conversion::initial_state() const {
  std::map<int64_t, Tensor> state;
  if (model_->source().initializers.empty()) return state;
  Workspace workspace(model_, Settings({.backends = {"CpuRef"}}));
  workspace.begin_run();
  for (const NamedGraph& named : graphs_) {
    for (const Node& node : named.graph.nodes) {
      const auto* read = node.op.as<ReadVariable>();
      if (read != nullptr && workspace.variable(read->variable).size() > 0)
        state[read->variable] = workspace.variable(read->variable);
    }
  }
  return state;
}

std::map<std::string, Bytes> Conversion::metadata() const {
  std::map<std::string, Bytes> entries = model_->source().metadata;
  for (const char* name : kStaleMetadata) entries.erase(name);
  if (main_graph_ != 0) entries.erase(kMetadataEntry);
  if (const auto found = entries.find(kMetadataEntry); found != entries.end()) {
    const bool keeps_inputs = inputs_.size() == model_->source().graphs.front().inputs.size();
    found->second = metadata_keeping(found->second, keeps_inputs, options_.outputs.empty());
  }
  return entries;
}

std::optional<DataType> port_type_named(std::string_view name) {
  for (const DataType type : {DataType::Float32, DataType::Int8, DataType::UInt8}) {
    if (name_of(type) == (name == "float" ? "float32" : name)) return type;
  }
  return std::nullopt;
}

std::string convert(const LoadedModel& model, const ConvertOptions& options) {
  return Conversion(model, options, Conversion::Purpose::Writing).finish();
}

void require_fixed_shapes(const LoadedModel& model, const ConvertOptions& options) {
  naming_the_model(model, [&] {
    const EntryPoint entry = entry_for(model, options);
    const std::vector<TensorInfo> inputs = inputs_with_shapes(model, entry, options);
    const std::set<TensorId> read = tensors_read(model, entry);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const TensorId tensor = entry.inputs[i].tensor;
      fixed_shape(inputs[i], model.source().graphs[entry.graph].tensors[tensor], read.contains(tensor));
    }
  });
}

std::vector<TensorInfo> needed_inputs(const LoadedModel& model, const ConvertOptions& options) {
  return naming_the_model(model, [&] {
    const EntryPoint entry = entry_for(model, options);
    const std::vector<TensorInfo> all = inputs_with_shapes(model, entry, options);
    const std::set<TensorId> read = tensors_read(model, entry);
    std::vector<TensorInfo> needed;
    for (size_t i = 0; i < all.size(); ++i) {
      if (read.contains(entry.inputs[i].tensor) && !options.fixed_inputs.contains(all[i].name))
        needed.push_back(all[i]);
    }
    return needed;
  });
}

}  // namespace edgewise
