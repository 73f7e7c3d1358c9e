#include <algorithm>
#include <ostream>

#include "aot/c_text.h"
#include "aot/input_type.h"
#include "aot/interpreter_files.h"
#include "aot/package.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/front_end.h"
#include "cli/common/json.h"
#include "cli/common/micro_setup.h"
#include "cli/common/model_setup.h"
#include "cli/common/output_files.h"
#include "cli/common/text.h"
#include "cli/run/run_text.h"
#include "convert/convert.h"
#include "formats/reader.h"
#include "media/interpret.h"

namespace edgewise::cli {
namespace {

struct CompileOptions {
  ModelOptions model;
  InputOptions inputs;
  FrontEndOptions front_end;
  std::optional<DataType> input_type;
  std::string target;
  std::string folder;
  std::string name;
  std::string labels;
  std::optional<int64_t> ram;
  std::string package;
  bool interpreter = false;
  bool least_ram = false;
  bool measure = false;
  bool json = false;

  bool has_inputs() const { return !inputs.by_position.empty() || !inputs.named.empty(); }
};

/// "65536", "64K", "64KiB" or "1.5M".
int64_t parse_byte_count(const std::string& text) {
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit = lower_case(trimmed(std::string_view(text).substr(end)));
  const auto is = [&](const std::string& prefix) {
    return unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
  };
  if (end == 0 || !(is("") || is("k") || is("m")))
    throw UsageError(fmt::format("--ram takes bytes, such as 65536 or 64K, or least, not '{}'", text));
  return static_cast<int64_t>(parse_number("--ram", text.substr(0, end), 0.0, 1e12) * (is("k")   ? 1 << 10
                                                                                       : is("m") ? 1 << 20
                                                                                                 : 1));
}

/// Writes it as it is, or as the package that was asked for. Returns the paths.
std::vector<std::string> write_library(const CompileOptions& options, const LoadedModel& model, aot::Files files) {
  if (!options.package.empty()) files = aot::package_files(options.package, files, options.name, options.interpreter);
  OverwriteGuard guard = guard_of_inputs(options.model.path, options.inputs);
  guard.reads(options.model.path, model);
  guard.reads(options.labels);
  guard.reads(options.front_end.path);
  guard.makes_folder(options.folder);
  const std::string header = path_in(options.folder, options.name + ".h");
  std::vector<std::string> paths;
  for (const auto& [name, text] : files) {
    const std::string& path = paths.emplace_back(path_in(options.folder, name));
    if (name.find('/') != std::string::npos) guard.makes_folder(folder_of(path));
    guard.writes_to_bundle(path, text, header);
  }
  aot::write_bundle(files, options.folder);
  return paths;
}

/// Returns the report.
std::string write_interpreter(const CompileOptions& options) {
  if (options.folder.empty()) throw UsageError("--interpreter needs -o DIR");
  if (options.measure || options.input_type || !is_whole_model(options.model))
    throw UsageError("--interpreter takes the model as it is; `edgewise compare --target` measures it");
  const aot::Target& target = parse_target(options.target);
  const auto model = options.front_end.load(options.model.path);
  require_input(tflite::recognises(model->file()),
                "{}: the interpreter runs .tflite files; `edgewise convert` writes one", model->name());
  const aot::InterpreterNeeds needs = aot::interpreter_needs(*model);
  require_input(needs.arena_bytes <= options.ram.value_or(INT64_MAX),
                "{} needs {} bytes of RAM when it is interpreted, which is more than --ram allows", model->name(),
                needs.arena_bytes);
  const std::vector<std::string> paths =
      write_library(options, *model, aot::interpreter_files(*model, needs, options.name));
  if (options.json) {
    return json_document({{"model", options.model.path},
                          {"target", target.name},
                          {"name", options.name},
                          {"arena_bytes", needs.arena_bytes},
                          {"operators", needs.operators},
                          {"files", paths}});
  }
  return fmt::format("{}: for the interpreter\n  operators  {}\n  arena      {} bytes\nWrote {} files in {}\n",
                     printable(options.model.path), needs.operators.size(), with_commas(needs.arena_bytes),
                     paths.size(), printable(options.folder));
}

class Compilation {
 public:
  Compilation(const CompileOptions& options, std::ostream& err)
      : options_(options), target_(parse_target(options.target)) {
    const auto file = options.front_end.load(options.model.path);
    const auto runner = open_for_target(options.model, target_, file);
    entry_ = EntryPoint::of_options(*file, options.model.session);
    if (options.has_inputs()) {
      metadata_ = read_metadata_aloud(*file, entry_.graph, err);
      options.front_end.describe_input(metadata_, entry_);
      feed_ = feed_inputs(*runner, metadata_, options.model, options.inputs);
    }
    require_settled_shapes(*file);
    if (!options.labels.empty()) labels_.emplace(options.labels, map_file(options.labels).text());
    subject_ = subject_of(*runner, options.model, file);
    subject_.input_type = options.input_type;
    model_ = compile_with_advice(subject_, target_, *runner, options.model,
                                 options.least_ram ? 0 : options.ram.value_or(INT64_MAX));
    require_fit();
    if (!options.folder.empty())
      files_ = write_library(options, *file, aot::bundle_files(subject_, model_, options.name));
    if (options.measure) measure(*runner);
  }

  bool differs_from_host() const { return measurement_ && !measurement_->matches_host; }

  std::string text() const {
    Table summary;
    summary.add({"arena", with_commas(model_.arena_bytes) + " bytes" + peak_text()});
    summary.add({"weights", with_commas(model_.weight_bytes()) + " bytes"});
    std::string text = fmt::format("{}: {} layers for {}\n{}", printable(options_.model.path), model_.layers.size(),
                                   target_.name, summary.text());
    Table files;
    for (const std::string& path : files_) files.add({path});
    text += files.section("Wrote");
    if (!measurement_) return text;

    Table layers("rr");
    layers.add({"instructions", "share", "layer"});
    for (size_t i = 0; i < model_.layers.size(); ++i) {
      const aot::ScheduledLayer& layer = model_.layers[i];
      const int64_t count = measurement_->layer_instructions[i];
      layers.add({with_commas(count),
                  percentage(static_cast<double>(count) / static_cast<double>(measurement_->instructions)), layer.op,
                  layer.names.empty() ? "" : brief_name(layer.names.front())});
    }
    Table totals("lr");
    for (const auto& [label, value] : measurement_rows(*measurement_)) totals.add({label, value});
    text += layers.section("Layers") + totals.section("Measured") + emulation_note(target_) + "\n";
    return options_.has_inputs() ? text + "\n" + to_text(run_) : text;
  }

  Json json() const {
    Json json = {{"model", options_.model.path},
                 {"target", target_.name},
                 {"name", options_.name},
                 {"arena_bytes", model_.arena_bytes},
                 {"weight_bytes", model_.weight_bytes()},
                 {"files", files_}};
    Json layers = Json::array();
    for (size_t i = 0; i < model_.layers.size(); ++i) {
      Json layer = {{"op", model_.layers[i].op}, {"names", model_.layers[i].names}};
      if (measurement_) layer.set("instructions", measurement_->layer_instructions[i]);
      layers.push_back(layer);
    }
    if (measurement_) {
      json.update(measurement_json(*measurement_));
      json.set("note", emulation_note(target_));
      const Json run = to_json(run_);
      json.update(Json{{"inputs", run["inputs"]}, {"outputs", run["outputs"]}});
    }
    json.set("layers", layers);
    return json;
  }

 private:
  std::string peak_text() const {
    if (model_.layers.empty()) return "";
    const size_t index = model_.peak_layer();
    const aot::ScheduledLayer& layer = model_.layers[index];
    return fmt::format(", with the peak at layer {}, {}{}", index, layer.op,
                       layer.names.empty() ? "" : " '" + brief_name(layer.names.front()) + "'");
  }

  /// A bundle's shapes are fixed, as a converted file's are. An input that is given settles its own.
  void require_settled_shapes(const LoadedModel& model) const {
    ConvertOptions fixed{.signature = options_.model.session.signature, .outputs = options_.model.session.outputs};
    fixed.shapes = options_.model.shapes;
    for (const FedInput& input : feed_.inputs) {
      if (input.source) fixed.shapes.emplace_back(input.name, input.type.shape);
    }
    require_fixed_shapes(model, fixed);
  }

  void require_fit() const {
    if (!options_.ram || model_.arena_bytes <= *options_.ram) return;
    fail(ErrorKind::InvalidArgument, "{} needs {} bytes of RAM at the least{}; that is {} more than --ram allows",
         options_.model.path, model_.arena_bytes, peak_text(), model_.arena_bytes - *options_.ram);
  }

  /// An input that is not given gets the self-test's values.
  void measure(Runner& runner) {
    std::vector<Tensor> inputs = subject_.test_inputs(model_.inputs);
    for (size_t i = 0; i < feed_.inputs.size(); ++i) {
      if (feed_.inputs[i].source) {
        inputs[i] = aot::converted(runner.input(i), inputs[i].type());
      } else {
        feed_.inputs[i].notes.emplace_back("pseudo-random values");
      }
    }
    measurement_ = aot::measure_bundle(subject_, model_, inputs);
    OutputGuide guide{.labels = labels_};
    std::vector<const Tensor*> outputs;
    for (const SourceSignature::Port& port : entry_.outputs) {
      guide.outputs.push_back(
          {port.name, packed_labels(metadata_.of(port.tensor)), !options_.model.session.outputs.empty()});
      outputs.push_back(&measurement_->outputs[outputs.size()]);
    }
    run_ = {.inputs = feed_.inputs, .findings = interpret(guide, outputs)};
  }

  const CompileOptions& options_;
  const aot::Target& target_;
  EntryPoint entry_;
  ModelMetadata metadata_;
  Feed feed_;
  std::optional<LabelFile> labels_;
  aot::Subject subject_;
  aot::CompiledModel model_{};
  std::vector<std::string> files_;
  std::optional<aot::Measurement> measurement_;
  RunResult run_;
};

}  // namespace

int compile_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  CompileOptions options;
  Parser parser("compile", "Compiles a model to C for a microcontroller, and can measure the result under QEMU.",
                "  edgewise compile kws.tflite --target cortex-m7 -o firmware/model --ram 32K\n"
                "  edgewise compile digits.tflite seven.png --target cortex-m55 --measure");
  parser.required("--target", "NAME", aot::target_names(), options.target);
  parser.text("-o,--output", "DIR", "Write the bundle there", options.folder);
  parser.text("--name", "NAME", "The start of the bundle's files and symbols (default: the model's file name)",
              options.name);
  const std::string kinds = join(aot::package_kinds(), ", ");
  parser.text("--package", "KIND", "Lay it out as a library with an example: " + kinds, options.package);
  parser.flag("--interpreter", "Write the interpreter's sources and the model's bytes instead", options.interpreter);
  parser.value("--ram", "LIMIT", "Run layers by rows until the arena fits, such as 65536, 64K or least",
               [&](const std::string& text) {
                 options.least_ram = text == "least";
                 options.ram = options.least_ram ? INT64_MAX : parse_byte_count(text);
               });
  parser.value("--input-type", "TYPE", "Take int8 or uint8, where the model takes floats and quantises them",
               [&](const std::string& text) {
                 if (text != "int8" && text != "uint8")
                   throw UsageError(fmt::format("--input-type takes int8 or uint8, not '{}'", text));
                 options.input_type = text == "int8" ? DataType::Int8 : DataType::UInt8;
               });
  options.front_end.add_flags(parser);
  parser.flag("--measure", "Build it with GCC, run it under QEMU and check it against the host", options.measure);
  add_model_flags(parser, options.model, options.json);
  add_input_flags(parser, options.inputs);
  parser.text("--labels", "FILE", "Class names, as lines, CSV or JSON (default: the model's metadata)", options.labels);
  if (!parser.parse(arguments, out)) return kSuccess;
  if (options.folder.empty() && !options.measure && !options.ram) throw UsageError("give -o DIR, --measure or --ram");
  if (options.has_inputs() && !options.measure) throw UsageError("inputs are only for --measure");
  if (options.name.empty()) options.name = aot::bundle_name_for(options.model.path);
  if (!aot::is_bundle_name(options.name)) {
    throw UsageError(
        fmt::format("--name '{}' is not a C identifier, or is one that C or the kernels use", options.name));
  }

  if (!options.package.empty() && std::ranges::count(aot::package_kinds(), options.package) == 0)
    throw UsageError(fmt::format("there is no package '{}'; choose from {}", options.package, kinds));
  if (!options.package.empty() && options.folder.empty()) throw UsageError("--package needs -o DIR");
  if (options.interpreter) {
    out << write_interpreter(options);
    return kSuccess;
  }

  const Compilation compilation(options, err);
  out << (options.json ? json_document(compilation.json()) : compilation.text());
  if (compilation.differs_from_host()) fail(ErrorKind::Runtime, "the firmware's outputs differ from the host's");
  return kSuccess;
}

}  // namespace edgewise::cli
