#include "cli/common/json.h"
#include "cli/inspect/inspect.h"
#include "measure/profile.h"

namespace edgewise::cli {
namespace {

Json declared_json(const TensorInfo& info) {
  Json json = tensor_json(info.name, info.type);
  if (!info.has_shape) json.set("shape", Json());
  if (!info.dimension_names.empty()) json.set("dimension_names", info.dimension_names);
  return json;
}

Json port_json(const Inspection::Port& port) {
  Json json = declared_json(port.declared);
  if (port.planned) json.set("planned_shape", port.planned->shape);
  if (!port.notes.empty()) json.set("notes", port.notes);
  return json;
}

Json signature_json(const SourceSignature& signature) {
  const auto name = [](const SourceSignature::Port& port) { return port.name; };
  return {{"name", signature.name},
          {"inputs", array_of(signature.inputs, name)},
          {"outputs", array_of(signature.outputs, name)}};
}

Json node_json(const SourceGraph& graph, const SourceNode& node) {
  const auto name = [&](TensorId id) { return id == kNoTensor ? Json() : Json(graph.tensors[id].info.name); };
  return {{"name", node.name},
          {"op", node.op},
          {"inputs", array_of(node.inputs, name)},
          {"outputs", array_of(node.outputs, name)}};
}

}  // namespace

Json to_json(const Inspection& inspection, bool with_nodes) {
  const LoadedModel& model = *inspection.model;
  const Census& census = inspection.census;
  const auto operator_json = [](const Census::Operator& op) {
    return Json{{"op", op.name}, {"count", op.count}, {"supported", op.known}};
  };
  Json metadata = Json::object();
  for (const auto& [key, value] : inspection.metadata) metadata.set(key, value);
  const std::optional<PlanReport>& plan = inspection.plan;
  Json json = {{"model", model.name()},
               {"format", model.source().format},
               {"file_bytes", model.file().size()},
               {"inputs", array_of(inspection.inputs, port_json)},
               {"outputs", array_of(inspection.outputs, port_json)},
               {"signatures", array_of(model.source().signatures, signature_json)},
               {"metadata", metadata},
               {"operators", array_of(census.operators, operator_json)},
               {"parameters", census.parameters},
               {"parameter_bytes", census.parameter_bytes},
               {"multiply_adds", plan ? Json(total_multiply_adds(*plan)) : Json()},
               {"arena_bytes", plan ? Json(plan->arena_bytes) : Json()},
               {"plan_complete", plan && plan->complete}};
  if (with_nodes) {
    json.set("nodes",
             array_of(census.nodes, [&](const SourceNode* node) { return node_json(*inspection.graph, *node); }));
  }
  return json;
}

}  // namespace edgewise::cli
