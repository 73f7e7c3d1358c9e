#include "cli/bench.h"

#include <cmath>
#include <ostream>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/model_setup.h"
#include "cli/run_text.h"
#include "cli/text.h"
#include "graph/types.h"
#include "measure/process.h"
#include "measure/random_input.h"
#include "measure/stopwatch.h"

namespace edgewise::cli {
namespace {

constexpr int kUsualSampleRate = 16000;

RunLength run_length(const BenchOptions& options) {
  if (!options.runs && !options.seconds) return {.runs = 10, .seconds = 1};
  return {options.runs.value_or(1), options.seconds.value_or(0)};
}

std::vector<FedInput> fill_inputs(Runner& runner, const BenchOptions& options, std::ostream& err) {
  const size_t graph = EntryPoint::of_options(runner.model(), options.model.session).graph;
  const bool any_given = !options.inputs.by_position.empty() || !options.inputs.named.empty();
  const ModelMetadata metadata = any_given ? read_metadata_aloud(runner.model(), graph, err) : ModelMetadata();
  std::vector<FedInput> inputs = feed_inputs(runner, metadata, options.model, options.inputs).inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].source) continue;
    if (takes_sample_rate(inputs[i]) && runner.input(i).size() == 1) {
      store_number(runner.input(i), 0, kUsualSampleRate);
      inputs[i].notes.push_back(fmt::format("{} assumed", kUsualSampleRate));
    } else {
      fill_with_random_values(runner.input(i), static_cast<uint32_t>(i));
      inputs[i].notes.emplace_back("random values");
    }
  }
  return inputs;
}

double milliseconds_of(FunctionRef<void()> action) {
  const Stopwatch watch;
  action();
  return 1e3 * watch.seconds();
}

Benchmark measure(const BenchOptions& options, std::ostream& err) {
  Benchmark result{.model = options.model.path};
  const int64_t memory_before = resident_memory().bytes;
  std::shared_ptr<const LoadedModel> model;
  std::unique_ptr<Runner> runner;
  result.load_ms = milliseconds_of([&] { model = LoadedModel::load(options.model.path); });
  result.prepare_ms = milliseconds_of([&] { runner = open_runner(model, options.model); });
  result.inputs = fill_inputs(*runner, options, err);
  const auto run = [&] { runner->run(); };
  try {
    result.prepare_ms += milliseconds_of([&] { runner->prepare(); });
    result.init_memory_bytes = resident_memory().bytes - memory_before;
    result.first_run_ms = milliseconds_of(run);
  } catch (const Error& error) {
    fail_with_shape_advice(error, *runner, options.model);
  }
  for (int64_t i = 0; i < options.warmup; ++i) run();
  result.latency = measure_latency(run, run_length(options));
  result.peak_memory_bytes = resident_memory().peak_bytes;

  result.arena_bytes = static_cast<int64_t>(runner->report().arena_bytes);
  result.backends = runner->backend_names();
  result.threads = runner->threads();
  result.exact = runner->exact();
  // Only a profile knows how often the body of a loop ran.
  Profile profile = measure_profile(*runner, options.profile ? run_length(options) : RunLength());
  result.multiply_adds = std::llround(profile.total.multiply_adds);
  if (options.profile) result.profile = std::move(profile);
  return result;
}

std::string summary_text(const Benchmark& result) {
  const Statistics& latency = result.latency.milliseconds;
  const Cost typical{1, latency.median, static_cast<double>(result.multiply_adds)};
  Table table;
  table.add({"start-up", fmt::format("{} (load {}, prepare {})", duration(result.load_ms + result.prepare_ms),
                                     duration(result.load_ms), duration(result.prepare_ms))});
  table.add({"start-up memory", byte_count(result.init_memory_bytes)});
  table.add({"first run", duration(result.first_run_ms)});
  table.add({"latency", fmt::format("min {}, median {}, p95 {}, deviation {} ({} runs)", duration(latency.min),
                                    duration(latency.median), duration(latency.p95), duration(latency.deviation),
                                    with_commas(latency.count))});
  table.add({"CPU time", duration(result.latency.cpu_milliseconds) + " per run"});
  table.add({"multiply-adds", fmt::format("{} ({:.1f} GMAC/s)", with_commas(result.multiply_adds), typical.gmacs())});
  table.add({"peak memory",
             fmt::format("{} (arena {})", byte_count(result.peak_memory_bytes), byte_count(result.arena_bytes))});

  return fmt::format("{} on {}, {} thread{}{}\n", printable(result.model), join(result.backends, ","), result.threads,
                     result.threads == 1 ? "" : "s", result.exact ? ", exact" : "") +
         to_text(result.inputs) + table.section("Measured");
}

/// A row that starts with the cost's time, share and speed.
std::vector<std::string> cost_row(const Cost& cost, const Cost& total, std::initializer_list<std::string> rest) {
  std::vector<std::string> row = {fmt::format("{:.4f}", cost.milliseconds), percentage(cost.share_of(total)),
                                  cost.multiply_adds > 0 ? fmt::format("{:.1f}", cost.gmacs()) : ""};
  row.insert(row.end(), rest);
  return row;
}

std::string node_names(const StepReport& step) {
  constexpr size_t kMostNames = 3;
  if (step.names.size() <= kMostNames) return join(step.names, " + ");
  return fmt::format("{} + {} more + {}", step.names.front(), step.names.size() - 2, step.names.back());
}

std::string profile_text(const Profile& profile) {
  Table steps("rrr");
  steps.add({"ms", "share", "GMAC/s", "operator", "backend", "kernel", "output", "node"});
  for (const auto& [step, cost] : profile.steps) {
    const std::string op = cost.calls == 1 ? step.op : fmt::format("{} x{:.4g}", step.op, cost.calls);
    const std::string output = step.outputs.empty() ? "" : to_string(step.outputs[0]);
    steps.add(cost_row(cost, profile.total, {op, step.backend, step.kernel, output, node_names(step)}));
  }
  Table operators("rrrr");
  operators.add({"ms", "share", "GMAC/s", "steps", "operator", "backend"});
  for (const Profile::Operator& row : profile.operators) {
    operators.add(cost_row(row.cost, profile.total, {std::to_string(row.steps), row.op, row.backend}));
  }
  operators.add(cost_row(profile.total, profile.total, {std::to_string(profile.steps.size()), "total"}));
  return steps.section(fmt::format("Time per node (means of {} further runs)", with_commas(profile.runs))) +
         operators.section("Time per operator");
}

void bench(const BenchOptions& options, std::ostream& out, std::ostream& err) {
  const Benchmark result = measure(options, err);
  if (options.json) {
    out << json_document(to_json(result));
  } else {
    out << summary_text(result) << (result.profile ? profile_text(*result.profile) : "");
  }
}

}  // namespace

int bench_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  BenchOptions options;
  Parser parser("bench", "Measures start-up, latency and memory. Inputs that are not given get random values.",
                "  edgewise bench mobilenet.tflite --threads 2 --profile\n"
                "  edgewise bench yolo.onnx dogs.jpg --shape images=1,3,416,416 --runs 50 --json");
  parser.flag("--profile", "Also time each node, in runs of its own", options.profile);
  parser.number("--runs", "Time at least this many runs (default 10)", options.runs, int64_t{1}, kLargestCount);
  parser.number("--seconds", "Time runs for at least this long (default 1)", options.seconds, 0.0, 1e6);
  parser.number("--warmup", "Untimed runs after the first (default 3)", options.warmup, int64_t{0}, kLargestCount);
  add_common_flags(parser, options.model, options.json);
  add_input_flags(parser, options.inputs);
  if (parser.parse(arguments, out)) bench(options, out, err);
  return kSuccess;
}

}  // namespace edgewise::cli
