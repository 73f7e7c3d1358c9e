#include "cli/measure/compare_micro.h"

#include <algorithm>
#include <ostream>

#include "aot/interpreted.h"
#include "cli/common/json.h"
#include "cli/common/micro_setup.h"
#include "cli/common/text.h"
#include "convert/convert.h"

namespace edgewise::cli {
namespace {

/// One way to run the model.
struct MicroRun {
  std::optional<aot::Measurement> measurement;
  std::string refusal;
};

struct LayerPair {
  std::string op;
  std::string name;
  std::optional<int64_t> compiled;  ///< None for a node that the compiler removed, or joined to another.
  std::optional<int64_t> interpreted;
};

/// The interpreter's nodes, each with the compiled layers that first stand for it; then any other layers.
std::vector<LayerPair> pair_layers(const std::vector<aot::ScheduledLayer>& layers, const MicroRun& compiled,
                                   const std::vector<aot::InterpreterNeeds::Node>& nodes, const MicroRun& interpreted) {
  std::vector<LayerPair> rows;
  for (size_t i = 0; interpreted.measurement && i < nodes.size(); ++i) {
    rows.push_back({nodes[i].op, nodes[i].name, {}, interpreted.measurement->layer_instructions[i]});
  }
  const auto node_count = std::ssize(rows);
  for (size_t i = 0; compiled.measurement && i < layers.size(); ++i) {
    const std::string name = layers[i].names.empty() ? "" : layers[i].names.front();
    auto row =
        std::find_if(rows.begin(), rows.begin() + node_count, [&](const LayerPair& r) { return r.name == name; });
    if (row == rows.begin() + node_count) row = rows.insert(rows.end(), {layers[i].op, name});
    row->compiled = row->compiled.value_or(0) + compiled.measurement->layer_instructions[i];
  }
  return rows;
}

std::string side_by_side(const MicroRun& compiled, const MicroRun& interpreted, const std::vector<LayerPair>& layers) {
  Table totals("lrr");
  totals.add({"", "compiled", "interpreted"});
  const auto rows_of = [](const MicroRun& run) {
    return measurement_rows(run.measurement.value_or(aot::Measurement{}));
  };
  const auto left = rows_of(compiled);
  const auto right = rows_of(interpreted);
  for (size_t i = 0; i < left.size(); ++i) {
    totals.add(
        {left[i].first, compiled.measurement ? left[i].second : "-", interpreted.measurement ? right[i].second : "-"});
  }
  Table table("rr");
  table.add({"compiled", "interpreted", "operator"});
  const auto cell = [](std::optional<int64_t> count) { return count ? with_commas(*count) : "-"; };
  for (const LayerPair& layer : layers)
    table.add({cell(layer.compiled), cell(layer.interpreted), layer.op, brief_name(layer.name)});
  Table refusals;
  if (!compiled.measurement) refusals.add({"compiled", compiled.refusal});
  if (!interpreted.measurement) refusals.add({"interpreted", interpreted.refusal});
  return totals.text() + refusals.section("Cannot run") + table.section("Instructions by layer");
}

/// The interpreter takes a .tflite file as it is, so anything else is converted first.
aot::Subject as_tflite(const aot::Subject& subject, const ModelOptions& options) {
  if (subject.model->source().format == "TFLite" && is_whole_model(options)) return subject;
  ConvertOptions conversion{.signature = options.session.signature, .outputs = options.session.outputs};
  conversion.shapes = options.shapes;
  const std::string content = convert(*subject.model, conversion);
  const auto model = LoadedModel::from_bytes(Bytes::copy_of(content.data(), content.size()));
  Runner runner(model, {.backends = {"CpuRef"}});
  return subject_of(runner, {}, model);
}

}  // namespace

void compare_on_microcontroller(const ModelOptions& options, const std::string& target_name, bool json,
                                std::ostream& out, std::ostream& /*err*/) {
  const aot::Target& target = parse_target(target_name);
  const auto model = LoadedModel::load(options.path);
  const auto runner = open_for_target(options, target, model);
  const aot::Subject subject = subject_of(*runner, options, model);

  MicroRun compiled;
  std::vector<aot::ScheduledLayer> layers;
  compiled.refusal = refusal_of([&] {
    const aot::CompiledModel bundle = compile_with_advice(subject, target, *runner, options);
    compiled.measurement = aot::measure_bundle(subject, bundle, subject.test_inputs());
    layers = bundle.layers;
  });
  MicroRun interpreted;
  aot::InterpreterNeeds needs;
  interpreted.refusal = refusal_of([&] {
    const aot::Subject file = as_tflite(subject, options);
    needs = aot::interpreter_needs(*file.model);
    interpreted.measurement = aot::measure_interpreter(file, target, file.test_inputs());
  });
  require_supported(compiled.measurement || interpreted.measurement, "{}; {}", compiled.refusal, interpreted.refusal);

  const std::vector<LayerPair> pairs = pair_layers(layers, compiled, needs.nodes, interpreted);
  if (json) {
    const auto run_json = [](const MicroRun& run) {
      return run.measurement ? measurement_json(*run.measurement) : Json{{"refusal", run.refusal}};
    };
    const auto pair_json = [](const LayerPair& pair) {
      return Json{{"op", pair.op}, {"name", pair.name}, {"compiled", pair.compiled}, {"interpreted", pair.interpreted}};
    };
    out << json_document({{"model", options.path},
                          {"target", target.name},
                          {"compiled", run_json(compiled)},
                          {"interpreted", run_json(interpreted)},
                          {"layers", array_of(pairs, pair_json)},
                          {"note", emulation_note(target)}});
  } else {
    out << fmt::format("{} on {}\n\n{}\n{}\n", printable(options.path), target.name,
                       side_by_side(compiled, interpreted, pairs), emulation_note(target));
  }
  for (const MicroRun* run : {&compiled, &interpreted}) {
    if (run->measurement && !run->measurement->matches_host)
      fail(ErrorKind::Runtime, "the firmware's outputs differ from the host's");
  }
}

}  // namespace edgewise::cli
