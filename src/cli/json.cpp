// The only file that includes nlohmann-json, which is slow to compile.
#include "cli/json.h"

#include <nlohmann/json.hpp>

#include "cli/bench.h"
#include "cli/inspect.h"
#include "cli/run.h"
#include "edgewise/edgewise.h"

namespace edgewise::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Raised when a field is removed or changes its meaning; adding one leaves it alone.
constexpr int kFormatVersion = 1;

std::string document(const std::string& model, const Json& fields) {
  Json json = {{"format_version", kFormatVersion}, {"edgewise_version", version()}, {"model", model}};
  json.update(fields);
  // Names come from files, and need not be UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <typename Items, typename Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json type_json(const TensorType& type) {
  Json json = {{"type", name_of(type.element)}, {"shape", type.shape}};
  if (const Quantization& quantization = type.quantization; !quantization.empty()) {
    json["quantization"] = {
        {"scales", quantization.scales}, {"zero_points", quantization.zero_points}, {"axis", quantization.axis}};
  }
  return json;
}

Json tensor_json(const std::string& name, const TensorType& type) {
  Json json = {{"name", name}};
  json.update(type_json(type));
  return json;
}

Json input_json(const FedInput& input) {
  Json json = tensor_json(input.name, input.type);
  json["source"] = input.source ? Json(*input.source) : Json();
  json["notes"] = input.notes;
  return json;
}

Json class_json(const ScoredClass& entry, const char* score_name) {
  return {
      {"index", entry.index}, {"label", entry.label.empty() ? Json() : Json(entry.label)}, {score_name, entry.score}};
}

Json content_json(const Classification& classification) {
  const auto entry_json = [](const ScoredClass& entry) { return class_json(entry, "score"); };
  return {{"kind", "classes"}, {"classes", array_of(classification.top, entry_json)}};
}

Json content_json(const Detections& detections) {
  const auto box_json = [](const Detection& box) {
    Json json = class_json(box.what, "score");
    json.update(Json{{"left", box.left}, {"top", box.top}, {"right", box.right}, {"bottom", box.bottom}});
    return json;
  };
  return {
      {"kind", "boxes"}, {"in_image_pixels", detections.in_picture}, {"boxes", array_of(detections.found, box_json)}};
}

Json content_json(const Segmentation& segmentation) {
  const auto share_json = [](const ScoredClass& entry) { return class_json(entry, "share"); };
  return {{"kind", "segmentation"}, {"classes", array_of(segmentation.shares, share_json)}};
}

Json content_json(const Summary& summary) {
  Json json = {{"kind", "summary"}, {"finite", summary.finite}};
  if (summary.finite > 0) {
    json.update(Json{{"min", summary.min}, {"mean", summary.mean}, {"max", summary.max}, {"max_at", summary.max_at}});
  }
  if (!summary.values.empty()) json["values"] = summary.values;
  return json;
}

Json finding_json(const Finding& finding) {
  Json json = tensor_json(finding.output, finding.type);
  json["notes"] = finding.notes;
  json.update(std::visit([](const auto& content) { return content_json(content); }, finding.content));
  return json;
}

Json window_json(const WindowFindings& window) {
  return {{"start_seconds", window.start_seconds}, {"outputs", array_of(window.findings, finding_json)}};
}

Json activity_json(const Activity& activity) {
  return {{"name", activity.output},
          {"highest", activity.highest},
          {"highest_at_seconds", activity.highest_at_seconds},
          {"threshold", activity.threshold},
          {"windows_above", activity.windows_above}};
}

Json declared_json(const TensorInfo& info) {
  Json json = tensor_json(info.name, info.type);
  if (!info.has_shape) json["shape"] = nullptr;
  if (!info.dimension_names.empty()) json["dimension_names"] = info.dimension_names;
  return json;
}

Json port_json(const Inspection::Port& port) {
  Json json = declared_json(port.declared);
  if (port.planned) json["planned_shape"] = port.planned->shape;
  if (!port.notes.empty()) json["notes"] = port.notes;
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

Json profile_json(const Profile& profile) {
  const auto with_cost = [&](Json json, const Cost& cost) {
    json.update(Json{{"calls", cost.calls},
                     {"ms", cost.milliseconds},
                     {"share", cost.share_of(profile.total)},
                     {"multiply_adds", cost.multiply_adds},
                     {"gmacs", cost.gmacs()}});
    return json;
  };
  const auto step_json = [&](const Profile::Step& step) {
    const StepReport& report = step.report;
    return with_cost({{"nodes", report.names},
                      {"model_ops", report.model_ops},
                      {"op", report.op},
                      {"backend", report.backend},
                      {"kernel", report.kernel},
                      {"refusals", report.refusals},
                      {"outputs", array_of(report.outputs, type_json)}},
                     step.cost);
  };
  const auto operator_json = [&](const Profile::Operator& row) {
    return with_cost({{"op", row.op}, {"backend", row.backend}, {"steps", row.steps}}, row.cost);
  };
  return {{"runs", profile.runs},
          {"total_ms", profile.total.milliseconds},
          {"steps", array_of(profile.steps, step_json)},
          {"operators", array_of(profile.operators, operator_json)}};
}

}  // namespace

std::string to_json(const RunResult& result) {
  Json json = {{"inputs", array_of(result.inputs, input_json)}};
  if (result.windows.empty()) {
    json["outputs"] = array_of(result.findings, finding_json);
  } else {
    json["windows"] = array_of(result.windows, window_json);
    json["activity"] = array_of(result.activities, activity_json);
  }
  json["files"] = result.files;
  return document(result.model, json);
}

std::string to_json(const Inspection& inspection, bool with_nodes) {
  const LoadedModel& model = *inspection.model;
  const Census& census = inspection.census;
  const auto operator_json = [](const Census::Operator& op) {
    return Json{{"op", op.name}, {"count", op.count}, {"supported", op.known}};
  };
  Json metadata = Json::object();
  for (const auto& [key, value] : inspection.metadata) metadata[key] = value;
  const std::optional<PlanReport>& plan = inspection.plan;
  Json json = {{"format", model.source().format},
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
    json["nodes"] = array_of(census.nodes, [&](const SourceNode* node) { return node_json(*inspection.graph, *node); });
  }
  return document(model.name(), json);
}

std::string to_json(const Benchmark& benchmark) {
  const Statistics& latency = benchmark.latency.milliseconds;
  Json json = {{"backends", benchmark.backends},
               {"threads", benchmark.threads},
               {"exact", benchmark.exact},
               {"inputs", array_of(benchmark.inputs, input_json)},
               {"init_ms", benchmark.load_ms + benchmark.prepare_ms},
               {"load_ms", benchmark.load_ms},
               {"prepare_ms", benchmark.prepare_ms},
               {"init_memory_bytes", benchmark.init_memory_bytes},
               {"first_run_ms", benchmark.first_run_ms},
               {"runs", latency.count},
               {"latency_ms",
                {{"min", latency.min},
                 {"median", latency.median},
                 {"mean", latency.mean},
                 {"p95", latency.p95},
                 {"max", latency.max},
                 {"deviation", latency.deviation}}},
               {"cpu_ms", benchmark.latency.cpu_milliseconds},
               {"peak_memory_bytes", benchmark.peak_memory_bytes},
               {"arena_bytes", benchmark.arena_bytes},
               {"multiply_adds", benchmark.multiply_adds}};
  if (benchmark.profile) json["profile"] = profile_json(*benchmark.profile);
  return document(benchmark.model, json);
}

}  // namespace edgewise::cli
