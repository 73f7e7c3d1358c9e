#include <algorithm>
#include <ostream>

#include "base/log.h"
#include "base/os/write_file.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/progress.h"
#include "cli/common/text.h"
#include "cli/measure/baseline.h"
#include "cli/measure/bench_process.h"
#include "cli/measure/compare_micro.h"
#include "cli/measure/compare_vela.h"
#include "cli/measure/comparison.h"
#include "cli/measure/html_report.h"
#include "cli/measure/peer_trial.h"
#include "runtime/settings.h"

namespace edgewise::cli {
namespace {

struct CompareOptions {
  std::vector<std::string> models;
  std::vector<std::string> backend_lists;
  std::vector<int> threads;
  std::vector<std::string> boards;
  std::vector<std::string> peers;
  BenchOptions bench;
  std::vector<std::string> bench_flags;
  int rounds = 5;
  std::string html;
  std::string baseline;
  std::optional<double> fail_slower;  ///< In percent.
  std::string target;
  bool json = false;
};

struct Contender {
  Venue* venue;  ///< Null for another runtime.
  Combination combination;
  std::shared_ptr<const PeerTrial> trial;
  std::vector<Json> rounds;
  std::string failure;
};

void add_compare_flags(Parser& parser, CompareOptions& options) {
  constexpr int kMostRounds = 1000;
  parser.rest("MODEL", ".tflite or .onnx files", options.models);
  parser.flag("--json", "Print one JSON document", options.json);
  parser.text("--html", "FILE", "Write the results, with profiles, as one page", options.html);
  parser.text("--target", "NAME", "Compare on a microcontroller or an NPU instead, such as cortex-m7 or ethos-u55-128",
              options.target);
  parser.group("Combinations");
  parser.value("--backends", "NAME,...", "A list of backends, or auto; repeat it for each to compare",
               [&](const std::string& list) { options.backend_lists.push_back(list); });
  parser.value("--threads", "N,...", "Thread counts to compare (default 1)", [&](const std::string& list) {
    for (const std::string& count : split_at_commas(list))
      options.threads.push_back(parse_number("--threads", count, 0, kMaxThreads));
  });
  add_board_flag(parser, options.boards);
  parser.value(
      "--with", "onnxruntime,litert", "Add rows for these runtimes, where python3 has them",
      [&](const std::string& list) { std::ranges::copy(peer_names(list), std::back_inserter(options.peers)); });
  parser.group("Regressions");
  parser.text("--baseline", "OLD.json", "Show the change since an earlier compare or bench --json", options.baseline);
  parser.value(
      "--fail-slower", "5%", "Fail if a row is this much slower than in the baseline", [&](const std::string& text) {
        options.fail_slower =
            parse_number("--fail-slower", text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)), 0.0, 1e6);
      });
  parser.recording(options.bench_flags, [&] {
    add_graph_flags(parser, options.bench.model);
    add_backend_option_flags(parser, options.bench.model.session);
    parser.group("Inputs");
    parser.assignments("--input", "NAME=FILE", "Give an input, which is otherwise random", options.bench.inputs.named);
    add_preprocessing_flags(parser, options.bench.inputs);
    add_timing_flags(parser, options.bench);
  });
  parser.number("--rounds", "Fresh starts for each combination, taken in turns (default 5)", options.rounds, 2,
                kMostRounds);
}

void fill_in_defaults(CompareOptions& options) {
  if (options.backend_lists.empty()) options.backend_lists = {""};
  if (options.threads.empty()) options.threads = {1};
  if (!options.bench.runs && !options.bench.seconds) {
    options.bench.runs = 3;
    options.bench.seconds = 0.3;
    options.bench_flags.insert(options.bench_flags.end(), {"--runs=3", "--seconds=0.3"});
  }
  for (std::string& list : options.backend_lists) list = canonical_backend_list(list, options.bench.model.session);
}

void measure_round(Contender& contender, const CompareOptions& options) {
  const auto& [model, board, backends, threads] = contender.combination;
  std::vector<std::string> flags = options.bench_flags;
  flags.insert(flags.end(), {"--backends=" + backends, fmt::format("--threads={}", threads)});
  if (contender.rounds.empty()) flags.emplace_back("--check");
  if (contender.rounds.empty() && !options.html.empty()) flags.emplace_back("--profile");
  BenchOptions files = options.bench;
  files.model.path = model;
  try {
    contender.rounds.push_back(contender.trial ? contender.trial->measure(threads)
                                               : contender.venue->measure(files, flags));
  } catch (const Error& error) {
    contender.failure = error.what();
  }
}

/// A runtime that is absent, or that does not read the model's format, gets a warning and no row.
void add_peers(const std::string& model, const CompareOptions& options, std::vector<Contender>& contenders) {
  if (options.peers.empty()) return;
  BenchOptions bench = options.bench;
  bench.model.path = model;
  try {
    const auto trial = std::make_shared<const PeerTrial>(bench, options.peers);
    for (const int threads : options.threads)
      contenders.push_back({nullptr, {model, "", trial->runtime(), threads}, trial});
  } catch (const Error& error) {
    warn(fmt::format("--with: {}", error.what()));
  }
}

/// Every combination runs once in each round, so that a machine's slow spells hit them alike.
std::vector<Json> measure_all(const CompareOptions& options, std::ostream& err) {
  std::vector<Venue> venues = venues_at(options.boards);
  std::vector<Contender> contenders;
  for (const std::string& model : options.models) {
    for (Venue& venue : venues) {
      for (const std::string& backends : options.backend_lists) {
        for (const int threads : options.threads)
          contenders.push_back({&venue, {model, venue.address(), backends, threads}});
      }
    }
    add_peers(model, options, contenders);
  }
  Progress progress(err);
  const size_t total = options.rounds * contenders.size();
  for (size_t turn = 0; turn < total; ++turn) {
    Contender& contender = contenders[turn % contenders.size()];
    progress.show(turn, total, contender.combination.label());
    if (contender.failure.empty()) measure_round(contender, options);
  }
  std::vector<Json> rows;
  for (const Contender& contender : contenders) {
    rows.push_back(comparison_row(contender.combination, contender.rounds, contender.failure));
  }
  return rows;
}

void compare_on_target(const CompareOptions& options, std::ostream& out, std::ostream& err) {
  if (options.models.size() > 1) throw UsageError("--target takes one model");
  ModelOptions model = options.bench.model;
  model.path = options.models.front();
  if (options.target.starts_with("ethos")) return compare_on_ethos_u(model, options.target, options.json, out, err);
  compare_on_microcontroller(model, options.target, options.json, out, err);
}

}  // namespace

int compare_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  CompareOptions options;
  Parser parser("compare", "Measures every combination of models, boards, backends and thread counts, in turns.",
                "  edgewise compare float.tflite int8.tflite --backends CpuAcc --backends GpuAcc --threads 1,2\n"
                "  edgewise compare model.onnx --on ssh:pi4 --on ssh:pi5 --html boards.html\n"
                "  edgewise compare model.onnx model.tflite --with onnxruntime,litert\n"
                "  edgewise compare model.onnx --baseline old.json --fail-slower 5%\n"
                "  edgewise compare keywords.tflite --target cortex-m7");
  add_compare_flags(parser, options);
  if (!parser.parse(arguments, out)) return kSuccess;
  if (options.models.empty()) throw UsageError("MODEL is required; see 'edgewise compare --help'");
  const SessionOptions& session = options.bench.model.session;
  if (!options.peers.empty() &&
      (!options.boards.empty() || !options.target.empty() || !session.signature.empty() || !session.outputs.empty())) {
    throw UsageError("--with cannot be used with --on, --target, --signature or --outputs");
  }
  if (!options.target.empty()) {
    if (!options.boards.empty() || !options.backend_lists.empty() || !options.threads.empty() ||
        !options.html.empty() || !options.baseline.empty()) {
      throw UsageError("--target cannot be used with --on, --backends, --threads, --html or --baseline");
    }
    compare_on_target(options, out, err);
    return kSuccess;
  }
  if (options.fail_slower && options.baseline.empty()) throw UsageError("--fail-slower needs --baseline");
  OverwriteGuard guard = guard_of_inputs(options.models.front(), options.bench.inputs);
  for (const std::string& model : options.models) guard.reads(model);
  guard.reads(options.baseline);
  guard.writes(options.html, Written::HtmlReport);
  fill_in_defaults(options);
  const std::optional<Baseline> baseline =
      options.baseline.empty() ? std::nullopt : std::optional(Baseline(options.baseline));

  std::vector<Json> rows = measure_all(options, err);
  std::vector<std::string> faults;
  for (const Json& row : rows) {
    if (row["failure"].is_null()) {
      warn_of_noise(row);
    } else {
      faults.push_back(row["label"].text() + ": " + row["failure"].text());
    }
  }
  if (baseline) std::ranges::copy(baseline->judge(rows, options.fail_slower), std::back_inserter(faults));
  out << (options.json ? json_document({{"results", rows}}) : comparison_text(rows));
  if (!options.html.empty()) write_text_file(options.html, html_report(rows));
  for (const std::string& fault : faults) err << "edgewise: " << printable(fault) << '\n';
  return faults.empty() ? kSuccess : kFailure;
}

}  // namespace edgewise::cli
