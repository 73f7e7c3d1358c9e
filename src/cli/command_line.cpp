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

namespace edgewise::cli {
namespace {

constexpr int kMostThreads = 1024;
constexpr int64_t kMostRuns = 1'000'000'000;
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

  void text(const std::string& name, const std::string& kind, const std::string& help, std::string& target) {
    value(name, kind, help, [&target](const std::string& text) { target = text; });
  }

  void list(const std::string& name, const std::string& kind, const std::string& help,
            std::vector<std::string>& target) {
    value(name, kind, help, [&target](const std::string& text) {
      for (const std::string& part : split_at_commas(text)) target.push_back(part);
    });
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
  parser.flag("--strict", "Fail rather than fall back to an unlisted backend", [&] { session.strict = true; });
}

}  // namespace

int inspect_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& /*err*/) {
  InspectOptions options;
  Parser parser("inspect", "Shows a model's inputs, outputs, signatures, metadata, operators and cost.",
                "  edgewise inspect mobilenet.tflite\n"
                "  edgewise inspect yolo.onnx --shape images=1,3,416,416 --nodes");
  parser.flag("--nodes", "List every node with its output tensors, which --outputs takes", options.nodes);
  add_common_flags(parser, options.model, options.json);
  if (parser.parse(arguments, out)) inspect(options, out);
  return kSuccess;
}

int bench_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& /*err*/) {
  BenchOptions options;
  Parser parser("bench", "Measures start-up, latency and memory. Inputs that are not given get random values.",
                "  edgewise bench mobilenet.tflite --threads 2 --profile\n"
                "  edgewise bench yolo.onnx dogs.jpg --shape images=1,3,416,416 --runs 50 --json");
  parser.flag("--profile", "Also time each node, in runs of its own", options.profile);
  parser.number("--runs", "Time at least this many runs (default 10)", options.runs, int64_t{1}, kMostRuns);
  parser.number("--seconds", "Time runs for at least this long (default 1)", options.seconds, 0.0, kMostSeconds);
  parser.number("--warmup", "Untimed runs after the first (default 3)", options.warmup, int64_t{0}, kMostRuns);
  add_common_flags(parser, options.model, options.json);
  if (parser.parse(arguments, out)) bench(options, out);
  return kSuccess;
}

}  // namespace edgewise::cli
