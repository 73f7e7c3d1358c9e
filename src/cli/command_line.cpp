// The only file that includes CLI11, which is slow to compile.
#include "cli/command_line.h"

#include <charconv>
#include <ostream>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "cli/bench.h"
#include "cli/cli.h"
#include "cli/inspect.h"
#include "cli/options.h"
#include "cli/run.h"
#include "cli/text.h"

namespace edgewise::cli {
namespace {

constexpr int kMostThreads = 1024;
constexpr int64_t kMost = 1'000'000'000;
constexpr double kMostSeconds = 1e6;

template <typename Number>
Number parse_number(const std::string& flag, const std::string& text, Number lowest, Number highest) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !(value >= lowest && value <= highest)) {
    throw UsageError(fmt::format("{} takes a {}number from {} to {}, not '{}'", flag,
                                 std::is_integral_v<Number> ? "whole " : "", lowest, highest, text));
  }
  return value;
}

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts = CLI::detail::split(text, ',');
  for (std::string& part : parts) CLI::detail::trim(part);
  return parts;
}

/// "NAME=1,3,416,416", "NAME=1x3x416x416", or the dimensions alone.
NamedShape parse_shape(const std::string& text) {
  const size_t equals = text.rfind('=');
  NamedShape named{.input = equals == std::string::npos ? "" : text.substr(0, equals)};
  std::string dimensions = text.substr(equals + 1);
  std::ranges::replace(dimensions, 'x', ',');
  if (dimensions.empty()) return named;
  for (const std::string& part : split_at_commas(dimensions)) {
    named.shape.push_back(parse_number<int64_t>("each dimension of --shape", part, 0, INT32_MAX));
  }
  return named;
}

Assignment parse_assignment(const std::string& flag, const std::string& form, const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) throw UsageError(fmt::format("{} takes {}, not '{}'", flag, form, text));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

/// One command's flags. Every value reaches us as the text that was typed: CLI11's own conversions would split a
/// bracketed name, and read 010 as octal.
class Parser {
 public:
  using Take = std::function<void(const std::string&)>;

  Parser(const std::string& command, const std::string& description, const std::string& examples)
      : app_(description, "edgewise " + command) {
    app_.footer("Examples:\n" + examples);
    app_.get_formatter()->column_width(30);
  }

  /// Puts the flags that follow under a heading.
  void group(const std::string& heading) { app_.option_defaults()->group(heading); }

  void flag(const std::string& name, const std::string& help, const std::function<void()>& set) {
    app_.add_flag_callback(name, set, help);
  }
  void flag(const std::string& name, const std::string& help, bool& target) {
    flag(name, help, [&target] { target = true; });
  }

  /// `take` is called once for each time that the flag is given.
  CLI::Option* value(const std::string& name, const std::string& kind, const std::string& help, const Take& take) {
    const auto take_all = [take](const CLI::results_t& results) {
      std::ranges::for_each(results, take);
      return true;
    };
    return app_.add_option(name, take_all, help)->type_name(kind)->take_all();
  }

  /// Takes the positional arguments that are left.
  void rest(const std::string& name, const std::string& help, std::vector<std::string>& target) {
    value(name, "", help, [&target](const std::string& text) { target.push_back(text); })
        ->expected(1, -1)
        ->allow_extra_args();
  }

  void text(const std::string& name, const std::string& kind, const std::string& help, std::string& target) {
    value(name, kind, help, [&target](const std::string& text) { target = text; });
  }

  void list(const std::string& name, const std::string& kind, const std::string& help,
            std::vector<std::string>& target) {
    value(name, kind, help, [&target](const std::string& text) {
      for (const std::string& part : split_at_commas(text)) target.push_back(part);
    });
  }

  void assignments(const std::string& name, const std::string& form, const std::string& help,
                   std::vector<Assignment>& target) {
    value(name, form, help + "; may be repeated",
          [=, &target](const std::string& text) { target.push_back(parse_assignment(name, form, text)); });
  }

  template <typename Target, typename Number>
  void number(const std::string& name, const std::string& help, Target& target, Number lowest, Number highest) {
    value(name, std::is_integral_v<Number> ? "N" : "X", help,
          [=, &target](const std::string& text) { target = parse_number(name, text, lowest, highest); });
  }

  /// False if help was asked for, and has been printed.
  bool parse(const std::vector<std::string>& arguments, std::ostream& out) {
    try {
      app_.parse(std::vector(arguments.rbegin(), arguments.rend()));
      return true;
    } catch (const CLI::CallForHelp&) {
      out << app_.help();
      return false;
    } catch (const CLI::ParseError& error) {
      throw UsageError(fmt::format("{}; see '{} --help'", error.what(), app_.get_name()));
    }
  }

 private:
  CLI::App app_;
};

void add_common_flags(Parser& parser, ModelOptions& model, bool& json) {
  SessionOptions& session = model.session;
  parser.value("MODEL", "", "A .tflite or .onnx file", [&](const std::string& path) { model.path = path; })
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw)
      ->required();
  parser.flag("--json", "Print one JSON document", json);
  parser.group("Model");
  parser.value("--shape", "NAME=1,3,416,416", "Set an input's shape; may be repeated",
               [&](const std::string& text) { model.shapes.push_back(parse_shape(text)); });
  parser.text("--signature", "NAME", "Use this signature instead of the main graph", session.signature);
  parser.list("--outputs", "TENSOR,...", "Cut the graph at these tensors", session.outputs);
  parser.list("--backends", "NAME,...", "In priority order, with CpuRef implied last (default CpuAcc)",
              session.backends);
  parser.number("--threads", "0 takes every core (default 1)", session.threads, 0, kMostThreads);
  parser.flag("--exact", "Give CpuRef's bits on integer nodes", [&] { session.exact = true; });
  parser.flag("--fp16", "Allow float16 arithmetic where the hardware has it", [&] { session.fp16 = true; });
  parser.flag("--strict", "Fail rather than fall back to an unlisted backend", [&] { session.strict = true; });
}

void add_input_flags(Parser& parser, InputOptions& inputs) {
  const auto fit_by = [&inputs](Fit fit) {
    if (inputs.image.fit != Fit::Stretch && inputs.image.fit != fit) throw UsageError("choose --crop or --letterbox");
    inputs.image.fit = fit;
  };
  const auto set = [&inputs](const std::string& flag, std::vector<double> Normalization::*field) {
    return [=, &inputs](const std::string& text) {
      if (!inputs.image.normalization) inputs.image.normalization = {{0}, {1}};
      std::vector<double>& values = *inputs.image.normalization.*field = {};
      for (const std::string& part : split_at_commas(text)) values.push_back(parse_number(flag, part, -1e6, 1e6));
    };
  };
  parser.rest("INPUT", "A PNG, JPEG, BMP, WAV, .npy or raw file, or numbers, for each input in turn",
              inputs.by_position);
  parser.group("Inputs");
  parser.assignments("--input", "NAME=FILE", "Give an input by its name", inputs.named);
  parser.value("--mean", "X[,X,X]", "Pixels become (pixel - mean) / std (default: the model's metadata)",
               set("--mean", &Normalization::mean));
  parser.value("--std", "X[,X,X]", "For pixels from 0 to 255, or from 0 to 1 if these are fractions",
               set("--std", &Normalization::deviation));
  parser.flag("--raw-pixels", "Store the image's bytes unchanged, even in an int8 input", inputs.image.raw_pixels);
  parser.flag("--bgr", "Put blue first, as OpenCV does", inputs.image.bgr);
  parser.flag("--crop", "Keep an image's proportions by cropping, rather than stretch it", [=] { fit_by(Fit::Crop); });
  parser.flag("--letterbox", "Keep its proportions by padding it with grey", [=] { fit_by(Fit::Letterbox); });
  parser.number("--sample-rate", "Resample sound to this many Hz (default: the model's metadata)", inputs.sample_rate,
                1, kHighestSampleRate);
}

void check(const RunOptions& options) {
  const InputOptions& inputs = options.inputs;
  if (!inputs.window && (inputs.hop || !options.carry.empty())) throw UsageError("--hop and --carry need --window");
  if (inputs.hop > inputs.window) throw UsageError("--hop cannot be longer than --window");
  if (options.draw.empty()) return;
  if (inputs.window) throw UsageError("--draw cannot be used with --window");
  if (!lower_case(options.draw).ends_with(".png")) throw UsageError("--draw writes PNG: give it a name ending in .png");
}

}  // namespace

int run_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  RunOptions options;
  Parser parser("run", "Runs a model, and says what was done to each input and what the outputs mean.",
                "  edgewise run mobilenet.tflite parrot.jpg --labels imagenet_labels.txt\n"
                "  edgewise run ssd.tflite street.png --draw boxes.png\n"
                "  edgewise run silero_vad.onnx talk.wav --input sr=16000 --window 576 --hop 512 --carry stateN=state");
  add_common_flags(parser, options.model, options.json);
  add_input_flags(parser, options.inputs);
  parser.group("Streaming");
  parser.number("--window", "Run on a WAV file this many samples at a time", options.inputs.window, int64_t{1}, kMost);
  parser.number("--hop", "New samples in each window (default: all)", options.inputs.hop, int64_t{1}, kMost);
  parser.assignments("--carry", "OUTPUT=INPUT", "Feed an output to the next window's input", options.carry);
  parser.group("Results");
  parser.text("--labels", "FILE", "Class names, one on each line (default: the model's metadata)", options.labels);
  parser.number("--top", "List this many classes (default 5) or boxes", options.top, int64_t{1}, kMost);
  parser.number("--threshold", "For boxes, masks and windows (default 0.5)", options.threshold, -1e6, 1e6);
  parser.text("--draw", "FILE.png", "Draw the boxes or the segmentation on the image", options.draw);
  parser.text("--output-dir", "DIR", "Write each output there as .npy", options.output_dir);
  if (!parser.parse(arguments, out)) return kSuccess;
  check(options);
  run(options, out, err);
  return kSuccess;
}

int inspect_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  InspectOptions options;
  Parser parser("inspect", "Shows a model's inputs, outputs, signatures, metadata, operators and cost.",
                "  edgewise inspect mobilenet.tflite\n"
                "  edgewise inspect yolo.onnx --shape images=1,3,416,416 --nodes");
  parser.flag("--nodes", "List every node with its output tensors, which --outputs takes", options.nodes);
  add_common_flags(parser, options.model, options.json);
  if (parser.parse(arguments, out)) inspect(options, out, err);
  return kSuccess;
}

int bench_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  BenchOptions options;
  Parser parser("bench", "Measures start-up, latency and memory. Inputs that are not given get random values.",
                "  edgewise bench mobilenet.tflite --threads 2 --profile\n"
                "  edgewise bench yolo.onnx dogs.jpg --shape images=1,3,416,416 --runs 50 --json");
  parser.flag("--profile", "Also time each node, in runs of its own", options.profile);
  parser.number("--runs", "Time at least this many runs (default 10)", options.runs, int64_t{1}, kMost);
  parser.number("--seconds", "Time runs for at least this long (default 1)", options.seconds, 0.0, kMostSeconds);
  parser.number("--warmup", "Untimed runs after the first (default 3)", options.warmup, int64_t{0}, kMost);
  add_common_flags(parser, options.model, options.json);
  add_input_flags(parser, options.inputs);
  if (parser.parse(arguments, out)) bench(options, out, err);
  return kSuccess;
}

}  // namespace edgewise::cli
