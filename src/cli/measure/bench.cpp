#include "cli/measure/bench.h"

#include <ostream>

#include "base/log.h"
#include "base/os/write_file.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/progress.h"
#include "cli/common/text.h"
#include "cli/measure/bench_process.h"
#include "cli/measure/html_report.h"
#include "edgewise/error.h"

namespace edgewise::cli {
namespace {

/// A result for each, or `board` and `failure`.
std::vector<Json> measure_on(std::vector<Venue> venues, const BenchOptions& options, std::vector<std::string> flags,
                             std::ostream& err) {
  if (venues.size() > 1 && !options.trace.empty()) throw UsageError("--trace takes one board at a time");
  if (options.profile) flags.emplace_back("--profile");
  std::vector<Json> results;
  Progress progress(err);
  for (Venue& venue : venues) {
    progress.show(results.size(), venues.size(), venue.address());
    try {
      results.push_back(venue.measure(options, flags));
    } catch (const Error& error) {
      results.push_back({{"board", venue.address().empty() ? "local" : venue.address()}, {"failure", error.what()}});
    }
  }
  return results;
}

void add_decoding_flags(Parser& parser, BenchOptions& options) {
  constexpr int64_t kMostTokens = 10'000'000;
  parser.group("Language models");
  parser.number("--decode", "Time a real loop that writes this many tokens", options.decode, int64_t{1}, kMostTokens);
  parser.number("--prompt", "Tokens in the prompt before them (default 128)", options.prompt, int64_t{1}, kMostTokens);
}

void check_decoding_flags(const BenchOptions& options) {
  if (options.prompt && !options.decode) throw UsageError("--prompt needs --decode");
  const bool sets_inputs =
      !options.model.shapes.empty() || !options.inputs.by_position.empty() || !options.inputs.named.empty();
  if (options.decode && (sets_inputs || options.runs || options.seconds || options.check || !options.trace.empty()))
    throw UsageError(
        "--decode makes its own inputs and runs: it takes no input, --shape, --runs, --seconds, --check or --trace");
}

}  // namespace

void warn_of_noise(const Json& result) {
  if (!result["noisy"].boolean()) return;
  const std::vector<Json> percentiles = result["percentiles_ms"].items();
  warn(
      fmt::format("{}: {}, with a tenth of the times under {} and a tenth over {}; close other "
                  "programs, or fix the clock speed",
                  result["runtime"].is_null() ? bench_title(result) : result["label"].text(), kNoiseWarning,
                  duration(percentiles[10].number()), duration(percentiles[90].number())));
}

void add_timing_flags(Parser& parser, BenchOptions& options) {
  parser.group("Timing");
  parser.number("--runs", "Time at least this many runs", options.runs, int64_t{1}, kLargestCount);
  parser.number("--seconds", "Time runs for at least this long", options.seconds, 0.0, 1e6);
  parser.number("--warmup", "Untimed runs after the first (default 3)", options.warmup, int64_t{0}, kLargestCount);
  parser.text("--cpus", "0-3,6|big|little|all", "Cores to run on (default: the fastest)", options.cpus);
}

int bench_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  BenchOptions options;
  std::vector<std::string> boards;
  std::vector<std::string> flags;
  std::string html;
  bool json = false;
  bool all_steps = false;
  Parser parser("bench", "Measures start-up, latency and memory. Inputs that are not given get random values.",
                "  edgewise bench mobilenet.tflite --threads 2 --profile\n"
                "  edgewise bench yolo.onnx dogs.jpg --shape images=1,3,416,416 --runs 50 --json\n"
                "  edgewise bench smollm2/model_q4.onnx --decode 256 --prompt 128\n"
                "  edgewise bench mobilenet.tflite --on ssh:pi@raspberrypi --html report.html");
  parser.flag("--profile", "Also time each node, in runs of its own", options.profile);
  parser.flag("--all-steps", "A profile that lists every step, in order", [&] {
    all_steps = true;
    options.profile = true;
  });
  parser.recording(flags, [&] { parser.flag("--check", "Also compare the outputs with CpuRef's", options.check); });
  parser.text("--trace", "FILE.json", "Write a timeline for Perfetto or chrome://tracing", options.trace);
  parser.text("--html", "FILE", "Write the results, with a profile, as one page", html);
  add_board_flag(parser, boards);
  parser.recording(flags, [&] {
    add_common_flags(parser, options.model, json);
    add_input_flags(parser, options.inputs);
    add_timing_flags(parser, options);
    add_decoding_flags(parser, options);
  });
  if (!parser.parse(arguments, out)) return kSuccess;
  check_decoding_flags(options);
  OverwriteGuard guard = guard_of_inputs(options.model.path, options.inputs);
  guard.writes(html, Written::HtmlReport);
  guard.writes(options.trace, Written::Trace);
  const bool shows_profile = std::exchange(options.profile, options.profile || !html.empty());

  const std::vector<Json> results =
      boards.empty() ? std::vector{measure_here(options, err)} : measure_on(venues_at(boards), options, flags, err);
  std::vector<Json> measured;
  for (Json result : results) {
    if (const Json failure = result["failure"]; !failure.is_null()) {
      err << "edgewise: " << printable(result["board"].text() + ": " + failure.text()) << '\n';
      continue;
    }
    warn_of_noise(measured.emplace_back(result));
    if (!shows_profile) result.set("profile", Json());
    if (!json) out << (measured.size() > 1 ? "\n" : "") << bench_text(result, all_steps);
  }
  if (json && results.size() > 1) out << json_document({{"results", results}});
  if (json && results.size() == 1 && !measured.empty()) out << json_document(results[0]);
  if (!html.empty() && !measured.empty()) write_text_file(html, html_report(results));
  return measured.size() == results.size() ? kSuccess : kFailure;
}

}  // namespace edgewise::cli
