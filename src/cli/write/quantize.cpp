#include "quantize/quantize.h"

#include <ostream>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/model_setup.h"
#include "cli/common/text.h"
#include "cli/write/accuracy_target.h"
#include "cli/write/calibration_data.h"

namespace edgewise::cli {
namespace {

constexpr int64_t kLayersShown = 10;

struct QuantizeCommand {
  WritingOptions writing;
  CalibrationOptions calibration;
  TargetOptions target;
  QuantizeOptions quantizing{.threads = 0};
  std::optional<RangeMethod> ranges;
  std::optional<double> percentile;
  int64_t layers_shown = kLayersShown;
};

void add_quantize_flags(Parser& parser, QuantizeCommand& command) {
  add_writing_flags(parser, command.writing, "int8");
  parser.group("Calibration");
  parser.required("--calibration", "DATA", "A folder of images, sounds, .npy or .npz files, or one such file",
                  command.calibration.path);
  parser.number("--samples", "Use at most this many, evenly chosen (default 1000)", command.calibration.most_samples,
                int64_t{1}, kLargestCount);
  add_streaming_flags(parser, command.writing.inputs, command.calibration.carry);
  parser.group("Quantisation");
  parser.value("--ranges", "METHOD", "For activations: minmax, percentile or mse (default)",
               [&](const std::string& text) {
                 command.ranges = range_method_named(text);
                 if (!command.ranges)
                   throw UsageError(fmt::format("--ranges takes minmax, percentile or mse, not '{}'", text));
               });
  parser.number("--percentile", "Where each end of a percentile range lies (default 99.99)", command.percentile, 50.01,
                100.0);
  parser.flag("--no-bias-correction", "Leave the mean error of rounded weights in",
              [&] { command.quantizing.corrects_bias = false; });
  parser.list("--keep-float", "NAME,...", "Nodes, their outputs or operators to leave in float",
              command.quantizing.float_nodes);
  parser.number("--threads", "0 suits the machine (default)", command.quantizing.threads, 0, kMaxThreads);
  parser.number("--top", "List this many layers (default 10)", command.layers_shown, int64_t{0}, kLargestCount);
  command.target.add_flags(parser);
}

/// After parsing.
void settle_flags(QuantizeCommand& command) {
  check_streaming_flags(command.writing.inputs, {});
  QuantizeOptions& options = command.quantizing;
  options.ranges = command.ranges.value_or(command.percentile ? RangeMethod::Percentile : options.ranges);
  if (command.percentile && options.ranges != RangeMethod::Percentile)
    throw UsageError("--percentile needs --ranges percentile");
  options.percentile = command.percentile.value_or(options.percentile);
  options.carried = command.calibration.carry;
  options.streams = command.writing.inputs.window.has_value();
  if (command.target.most_drop && command.target.path.empty()) throw UsageError("--max-drop needs --eval");
  if (!command.target.path.empty() && (options.streams || !options.carried.empty())) {
    throw UsageError("--eval cannot be used with --window or --carry");
  }
}

/// One line for each pass, which grows by tenths, so that it reads as well in a log as on a terminal.
void show_progress(std::ostream& err, std::string_view pass, size_t done, size_t total) {
  if (done == 1) err << pass << ':';
  if (10 * done / total > 10 * (done - 1) / total) err << ' ' << 10 * (10 * done / total) << '%';
  if (done == total) err << '\n';
  err.flush();
}

std::string error_text(double error) { return fmt::format("{:.2f}%", 100 * error); }

std::string report_text(const CalibrationData& data, const QuantizeReport& report, int64_t layers_shown) {
  std::string text = fmt::format(
      "Calibrated on {} {}sample{} from {} file{}{}\n  {}\n", with_commas(std::ssize(data.samples)),
      data.is_selection ? "evenly chosen " : "", data.samples.size() == 1 ? "" : "s", with_commas(data.files),
      data.files == 1 ? "" : "s", data.skipped.empty() ? "" : fmt::format(", with {} skipped", data.skipped.size()),
      printable(join(data.notes, "; ")));
  const int64_t shown = std::min<int64_t>(layers_shown, std::ssize(report.layers));
  Table layers("rr");
  if (shown > 0) layers.add({"error", "at input", "operator", "node"});
  for (const QuantizeReport::Layer& layer : std::span(report.layers).first(shown)) {
    layers.add({error_text(layer.error), error_text(layer.input_error), layer.op, layer.name});
  }
  text += layers.section(
      fmt::format("Error against the float model, worst first ({} of {} layers)", shown, report.layers.size()));
  Table floats;
  for (const QuantizeReport::FloatNode& node : report.float_nodes) floats.add({node.op, node.name, node.reason});
  Table outputs;
  for (const QuantizeReport::Output& output : report.outputs) {
    outputs.add({output.name, "error " + error_text(output.error),
                 output.top1_agreement ? "top-1 agreement " + percentage(*output.top1_agreement) : ""});
  }
  return text + floats.section("Left in float") +
         outputs.section(
             report.held_back > 0
                 ? fmt::format("Outputs against the float model, on {} samples that were held back", report.held_back)
                 : "Outputs against the float model, on these samples, as they are too few to hold any back");
}

Json report_json(const CalibrationData& data, const QuantizeReport& report) {
  const auto layer_json = [](const QuantizeReport::Layer& layer) {
    return Json{{"name", layer.name}, {"op", layer.op}, {"error", layer.error}, {"input_error", layer.input_error}};
  };
  const auto float_json = [](const QuantizeReport::FloatNode& node) {
    return Json{{"name", node.name}, {"op", node.op}, {"reason", node.reason}};
  };
  const auto output_json = [](const QuantizeReport::Output& output) {
    return Json{{"name", output.name}, {"error", output.error}, {"top1_agreement", output.top1_agreement}};
  };
  return {{"samples", data.samples.size()},
          {"held_back", report.held_back},
          {"preprocessing", data.notes},
          {"skipped", data.skipped},
          {"layers", array_of(report.layers, layer_json)},
          {"float_nodes", array_of(report.float_nodes, float_json)},
          {"output_errors", array_of(report.outputs, output_json)}};
}

}  // namespace

int quantize_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  QuantizeCommand command;
  Parser parser(
      "quantize", "Quantises a float model to int8 as TFLite specifies it, and says what that costs.",
      "  edgewise quantize resnet.onnx --calibration photos/ --normalize imagenet -o resnet_int8.tflite\n"
      "  edgewise quantize net.onnx --calibration train.npz --eval test.npz --max-drop 1% -o net_int8.tflite\n"
      "  edgewise quantize keywords.tflite --calibration features.npz -o keywords_int8.tflite");
  add_quantize_flags(parser, command);
  if (!parser.parse(arguments, out)) return kSuccess;
  settle_flags(command);

  const auto model = LoadedModel::load(command.writing.model.path);
  OverwriteGuard guard = claim_output(*model, command.writing);
  const ModelMetadata metadata =
      read_metadata_aloud(*model, EntryPoint::of_options(*model, command.writing.model.session).graph, err);
  KindsRead kinds;
  std::vector<std::string> carried;
  for (const auto& [output, input] : command.calibration.carry) carried.push_back(input);
  QuantizeOptions& options = command.quantizing;
  options.conversion = conversion_options(command.writing);
  options.conversion.fixed_inputs = read_fixed_inputs(model, metadata, command.writing, kinds, carried);
  options.progress = [&](std::string_view pass, size_t done, size_t total) { show_progress(err, pass, done, total); };
  const CalibrationData data =
      read_calibration_data(model, metadata, command.writing, options.conversion, command.calibration, guard, kinds);
  require_flags_used(command.writing.inputs, kinds);
  warn_of_skipped(data.skipped);
  std::optional<AccuracyTarget> target;
  if (!command.target.path.empty()) target.emplace(model, command.writing, command.target, err);
  if (target && command.target.most_drop) options.is_accurate = std::bind_front(&AccuracyTarget::is_met_by, &*target);
  const Quantized result = quantize(*model, data.samples, options);
  const FileSummary scores = target ? target->summary_of(result.file) : FileSummary{"", Json::object()};
  FileSummary summary = save_model(command.writing, result.file);
  summary.fields.update(scores.fields);
  summary.fields.update(report_json(data, result.report));
  out << (command.writing.json
              ? json_document(summary.fields)
              : report_text(data, result.report, command.layers_shown) + scores.text + "\n" + summary.text);
  return kSuccess;
}

}  // namespace edgewise::cli
