#include <algorithm>
#include <cmath>

#include "base/os/conventions.h"
#include "base/os/cores.h"
#include "base/os/process.h"
#include "base/os/write_file.h"
#include "cli/common/json.h"
#include "cli/common/model_setup.h"
#include "cli/common/profile_json.h"
#include "cli/common/sample_inputs.h"
#include "cli/common/text.h"
#include "cli/measure/bench.h"
#include "cli/measure/trace.h"
#include "diagnose/difference.h"
#include "graph/types.h"
#include "measure/decoder.h"
#include "runtime/whole_node_fallback.h"

namespace edgewise::cli {
namespace {

RunLength run_length(const BenchOptions& options) {
  if (options.decode) return {.runs = *options.decode};
  if (!options.runs && !options.seconds) return {.runs = 10, .seconds = 1};
  return {options.runs.value_or(1), options.seconds.value_or(0)};
}

std::vector<int> listed_cores(const std::string& list) {
  constexpr int kHighestCore = 1023;
  std::vector<int> cores;
  for (const std::string& range : split_at_commas(list)) {
    const size_t dash = range.find('-');
    const int first = parse_number("each core of --cpus", range.substr(0, dash), 0, kHighestCore);
    const int last = parse_number("each core of --cpus", range.substr(dash + 1), first, kHighestCore);
    for (int core = first; core <= last; ++core) cores.push_back(core);
  }
  return cores;
}

/// By default the fastest clusters that hold the threads: left to itself, the scheduler may start on a little core.
std::vector<int> choose_cores(const std::string& wanted, int threads) {
  if (wanted == "all" || (wanted.empty() && (threads == 0 || !kConventions.pins_threads))) return allowed_cores();
  require_supported(kConventions.pins_threads, "--cpus: this system does not let a program choose its cores");
  const std::vector<std::vector<int>> clusters = core_clusters(allowed_cores());
  if (clusters.empty()) return {};
  if (wanted == "little") return clusters.back();
  if (!wanted.empty() && wanted != "big") return listed_cores(wanted);
  std::vector<int> cores;
  for (const std::vector<int>& cluster : clusters) {
    const bool enough = wanted == "big" ? &cluster == &clusters.back() : std::ssize(cores) >= threads;
    if (enough && !cores.empty()) break;
    cores.insert(cores.end(), cluster.begin(), cluster.end());
  }
  return cores;
}

Json latency_json(const Statistics& ms) {
  return {{"min", ms.min}, {"median", ms.median}, {"mean", ms.mean},
          {"p95", ms.p95}, {"max", ms.max},       {"deviation", ms.deviation}};
}

/// Runs a runner from fresh state, beside CpuRef on the same inputs.
Json error_json(Runner& runner, const ModelOptions& model) {
  const std::unique_ptr<Runner> reference = twin_on("CpuRef", runner, model);
  reference->run();
  runner.reset_state();
  runner.run();
  OutputError error;
  for (size_t i = 0; i < runner.outputs().size(); ++i) error.add(runner.output(i), reference->output(i));
  return error.json();
}

class Measurement {
 public:
  explicit Measurement(const BenchOptions& options)
      : options_(options), pinning_(choose_cores(options.cpus, options.model.session.threads)) {}

  Json take(std::ostream& err) {
    start_up(err);
    if (decoding_) {
      time_tokens();
    } else {
      time_runs();
    }
    look_inside();
    if (options_.check && !has_vendor_operator(runner_->report()))
      figures_.set("error", error_json(*runner_, options_.model));
    if (!options_.trace.empty()) {
      trace_.add_runs(*runner_);
      write_text_file(options_.trace, trace_.to_json().dump());
    }
    Json result = conditions();
    result.update(figures_);
    return result;
  }

 private:
  double milliseconds_of(std::string_view name, FunctionRef<void()> action) {
    const Stopwatch watch;
    action();
    const double seconds = watch.seconds();
    trace_.add(name, "edgewise", seconds);
    return 1e3 * seconds;
  }

  void start_up(std::ostream& err) {
    const int64_t memory_before = resident_memory().bytes;
    std::shared_ptr<const LoadedModel> model;
    const double load = milliseconds_of("load", [&] { model = LoadedModel::load(options_.model.path); });
    ModelOptions opening = options_.model;
    if (options_.decode) opening.session = Decoding::carrying_caches(*model, opening.session);
    double prepare = milliseconds_of("open", [&] { runner_ = open_runner(model, opening); });
    if (options_.decode) {
      decoding_.emplace(*runner_).start(prompt_tokens());
    } else {
      inputs_ = fill_sample_inputs(*runner_, options_.model, options_.inputs, err);
    }
    try {
      prepare += milliseconds_of("prepare", [&] { runner_->prepare(); });
      figures_ = {{"init_ms", load + prepare},
                  {"load_ms", load},
                  {"prepare_ms", prepare},
                  {"init_memory_bytes", resident_memory().bytes - memory_before}};
      figures_.set("first_run_ms", milliseconds_of("first run", [&] { run(); }));
    } catch (const Error& error) {
      if (decoding_) throw;
      fail_with_shape_advice(error, *runner_, options_.model);
    }
  }

  int64_t prompt_tokens() const { return options_.prompt.value_or(128); }

  void run() {
    if (decoding_) {
      decoding_->step();
    } else {
      runner_->run();
    }
  }

  void time_runs() {
    for (int64_t i = 0; i < options_.warmup; ++i) run();
    record(measure_latency([&] { run(); }, run_length(options_)));
  }

  /// The first run has read the prompt.
  void time_tokens() {
    const Latency latency = measure_latency([&] { run(); }, run_length(options_));
    record(latency);
    const double first_token = figures_["first_run_ms"].number();
    // Tokens take longer as the cache grows, which is no sign of a busy machine.
    figures_.update({{"noisy", false},
                     {"decode",
                      {{"prompt_tokens", prompt_tokens()},
                       {"first_token_ms", first_token},
                       {"prompt_tokens_per_second", 1e3 * static_cast<double>(prompt_tokens()) / first_token},
                       {"tokens", *options_.decode},
                       {"tokens_per_second", 1e3 / latency.milliseconds.mean}}}});
    decoding_->start(prompt_tokens());  // The model may have no room for the further tokens of a profile.
    run();
  }

  void record(const Latency& latency) {
    figures_.update({{"peak_memory_bytes", resident_memory().peak_bytes},
                     {"runs", latency.milliseconds.count},
                     {"latency_ms", latency_json(latency.milliseconds)},
                     {"noisy", is_noisy(latency.milliseconds)},
                     {"cpu_ms", latency.cpu_milliseconds},
                     {"percentiles_ms", latency.milliseconds.percentiles}});
  }

  /// Only a profile knows how often the body of a loop ran.
  void look_inside() {
    const Profile profile =
        measure_profile(*runner_, options_.profile ? run_length(options_) : RunLength(), [&] { run(); });
    const PlanReport plan = runner_->report();
    figures_.update({{"arena_bytes", plan.arena_bytes},
                     {"multiply_adds", std::llround(profile.total.multiply_adds)},
                     {"coverage", coverage_json(plan)}});
    if (options_.profile) figures_.update({{"profile", profile_json(profile)}, {"arena", arena_json(plan)}});
  }

  Json conditions() const {
    Json json = conditions_json(*runner_);
    json.update({{"cpus", core_list(allowed_cores())}, {"inputs", array_of(inputs_, input_json)}});
    return json;
  }

  const BenchOptions& options_;
  CorePinning pinning_;
  Trace trace_;
  std::unique_ptr<Runner> runner_;
  std::optional<Decoding> decoding_;
  std::vector<FedInput> inputs_;
  Json figures_;
};

}  // namespace

void OutputError::add(const Tensor& output, const Tensor& reference) {
  const Difference found = difference(output, reference);
  relative = std::max(relative, found.relative());
  if (is_quantized(output.type())) steps = std::max(steps.value_or(0), found.largest);
}

Json measure_here(const BenchOptions& options, std::ostream& err) { return Measurement(options).take(err); }

}  // namespace edgewise::cli
