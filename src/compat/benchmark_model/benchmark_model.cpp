#include "compat/benchmark_model/benchmark_model.h"

#include <cstdio>
#include <thread>

#include "base/log.h"
#include "base/os/conventions.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "base/os/write_file.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "compat/benchmark_model/delegates.h"
#include "compat/benchmark_model/inputs.h"
#include "compat/benchmark_model/messages.h"
#include "media/overwrite_guard.h"

namespace edgewise::compat {
namespace benchmark {
namespace {

double mebibytes(int64_t bytes) { return static_cast<double>(bytes) / 0x1p20; }

std::string descriptor_path(int descriptor) {
  return fmt::format("{}/fd/{}", kConventions.is_linux ? "/proc/self" : "/dev", descriptor);
}

std::shared_ptr<const LoadedModel> load_graph(const std::string& graph) {
  if (graph.empty()) fail(ErrorKind::InvalidArgument, "Please specify the name of your model file with --graph");
  int descriptor = 0;
  size_t offset = 0;
  size_t size = 0;
  if (std::sscanf(graph.c_str(), "fd:%d:%zu:%zu", &descriptor, &offset, &size) != 3) return LoadedModel::load(graph);
  const Bytes part = map_file(descriptor_path(descriptor)).slice(offset, size);
  return LoadedModel::from_bytes(Bytes::copy_of(part.data(), part.size()));
}

class Benchmark {
 public:
  Benchmark(const Flags& flags, const Log& log) : flags_(flags), log_(log) {
    const std::string mode = flags.given("profiling_output_csv_file") ? "csv" : flags.text("op_profiling_output_mode");
    if (mode != "stdout" && mode != "csv" && mode != "proto") {
      fail(ErrorKind::InvalidArgument, "--op_profiling_output_mode is stdout, csv or proto, not '{}'", mode);
    }
    if (flags.on("enable_op_profiling") || flags.on("use_profiler")) profile_mode_ = mode;
  }

  void run() {
    start_up();
    claim_files();
    fill_inputs(*runner_, flags_);
    results_.warm_up = run_phase(flags_.integer("warmup_runs"), flags_.number("warmup_min_secs"));
    runner_->set_profiling(!profile_mode_.empty());
    results_.timed = run_phase(flags_.integer("num_runs"), flags_.number("min_secs"));
    results_.peak_bytes = resident_memory().peak_bytes;
    results_.overall_bytes = results_.peak_bytes - memory_at_start_;
    report();
    if (!profile_mode_.empty()) report_profile();
    write_files();
  }

 private:
  std::string choose_signature(const SourceModel& model) const {
    std::vector<std::string> names;
    for (const SourceSignature& signature : model.signatures) names.push_back(signature.name);
    if (flags_.on("list_signatures")) {
      log_.info(fmt::format("The Model contains {} signature key(s).", names.size()));
      for (const std::string& name : names) log_.info("-> Signature Key: " + name);
      fail(ErrorKind::InvalidArgument, "--list_signatures makes no runs");
    }
    const std::string chosen = flags_.text("signature_to_run_for");
    if (chosen.empty() && names.size() > 1) {
      fail(ErrorKind::InvalidArgument, "the model has several signatures; choose one of {} with --signature_to_run_for",
           join(names, ", "));
    }
    return chosen;
  }

  void start_up() {
    const Stopwatch watch;
    const std::shared_ptr<const LoadedModel> model = load_graph(flags_.text("graph"));
    const double loaded = 1e6 * watch.seconds();
    log_.info("Loaded model " + flags_.text("graph"));
    const std::string signature = choose_signature(model->source());
    const Delegates delegates(flags_, *model, log_);
    SessionOptions options = delegates.options();
    options.signature = signature;
    runner_ = std::make_unique<Runner>(model, options);
    resize_inputs(*runner_, flags_, log_);
    runner_->prepare();
    const double ready = 1e6 * watch.seconds();
    results_ = {.name = flags_.text("benchmark_name"),
                .model_megabytes = static_cast<double>(model->file().size()) / 1e6,
                .init_microseconds = ready,
                .init_bytes = resident_memory().peak_bytes - memory_at_start_};
    for (size_t i = 0; i < runner_->inputs().size(); ++i)
      results_.input_bytes += static_cast<double>(runner_->input(i).byte_size());
    start_up_.rows = {{"LoadModel", "LoadModel/0", loaded, loaded},
                      {"AllocateTensors", "AllocateTensors/0", ready - loaded, ready - loaded}};
    start_up_.runs.add(ready);
    delegates.report(*runner_, log_);
    log_.info(fmt::format("The input model file size (MB): {:g}", results_.model_megabytes));
    log_.info(fmt::format("Initialized session in {:g}ms.", ready / 1e3));
  }

  std::string profile_path() const {
    if (profile_mode_.empty()) return "";
    return flags_.text(flags_.given("profiling_output_csv_file") ? "profiling_output_csv_file"
                                                                 : "op_profiling_output_file");
  }

  void claim_files() const {
    OverwriteGuard guard;
    int descriptor = 0;
    const std::string graph = flags_.text("graph");
    guard.reads(std::sscanf(graph.c_str(), "fd:%d:", &descriptor) == 1 ? descriptor_path(descriptor) : graph,
                runner_->model());
    for (const std::string& path : value_files(flags_)) guard.reads(path);
    size_t output_bytes = 0;
    for (size_t i = 0; i < runner_->outputs().size(); ++i) output_bytes += runner_->output(i).byte_size();
    guard.writes(flags_.text("output_filepath"), Written::RawBytes, output_bytes);
    guard.writes(flags_.text("output_proto_filepath"), Written::ExampleMessage);
    guard.writes(flags_.text("result_file_path"), Written::ResultMessage);
    try {
      guard.writes(profile_path(), profile_mode_ == "proto" ? Written::ProfileMessage : Written::ProfileText);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::File) throw;  // A profile that cannot be written is printed, as by the original.
    }
  }

  Timings run_phase(int runs, double seconds) {
    const double limit = flags_.number("max_secs");
    const double frequency = flags_.number("run_frequency");
    const double delay = flags_.number("run_delay");
    if (flags_.on("dry_run")) std::tie(runs, seconds) = std::pair(0, 0);
    log_.info(
        fmt::format("Running benchmark for at least {} iterations and at least {:g} seconds but terminate if exceeding "
                    "{:g} seconds.",
                    runs, seconds, limit));
    Timings timings;
    for (const Stopwatch phase; (timings.count() < runs || phase.seconds() < seconds) && phase.seconds() <= limit;) {
      const Stopwatch one;
      runner_->run();
      timings.add(1e6 * one.seconds());
      if (timings.count() == 1 && !profile_mode_.empty()) first_report_ = runner_->report();
      const double pause = frequency > 0 ? static_cast<double>(timings.count()) / frequency - phase.seconds() : delay;
      if (pause > 0) std::this_thread::sleep_for(std::chrono::duration<double>(pause));
    }
    log_.info(timings.text(true));
    log_.verbatim("\n");
    return timings;
  }

  void report() const {
    log_.info(fmt::format(
        "Inference timings in us: Init: {:.0f}, First inference: {:.0f}, Warmup (avg): {:g}, Inference (avg): {:g}",
        results_.init_microseconds, results_.warm_up.first(), results_.warm_up.statistics().mean,
        results_.timed.statistics().mean));
    log_.info("Note: memory is that of the whole process, so the tool's own is counted with the model's.");
    log_.info(fmt::format("Memory footprint delta from the start of the tool (MB): init={:g} overall={:g}",
                          mebibytes(results_.init_bytes), mebibytes(results_.overall_bytes)));
    if (!flags_.on("report_peak_memory_footprint")) return;
    log_.info(fmt::format("Overall peak memory footprint (MB) via periodic monitoring: {:g}",
                          mebibytes(results_.peak_bytes)));
    const ResidentMemory memory = resident_memory();
    log_.info("Memory status at the end of exeution:");  // Spelt as scripts expect it, like RssAnnon.
    log_.info(fmt::format("- VmRSS              : {} MB", memory.bytes >> 20));
    log_.info(fmt::format("+ RssAnnon           : {} MB", memory.anonymous_bytes >> 20));
    log_.info(fmt::format("+ RssFile + RssShmem : {} MB", (memory.bytes - memory.anonymous_bytes) >> 20));
  }

  void report_profile() const {
    NodeProfile runs;
    if (results_.timed.count() > 0)
      runs = NodeProfile::of_runs(runner_->model(), first_report_, runner_->report(), results_.timed);
    const std::string path = profile_path();
    const bool csv = profile_mode_ == "csv";
    const std::string start_up = "Profiling Info for Benchmark Initialization:\n" + profile_tables(start_up_, csv);
    const std::string regular =
        "Operator-wise Profiling Info for Regular Benchmark Runs:\n" + profile_tables(runs, csv);
    try {
      if (!path.empty()) {
        return write_text_file(path, profile_mode_ == "proto" ? profile_message(flags_.text("graph"), start_up_, runs)
                                                              : start_up + regular);
      }
    } catch (const Error& error) {
      log_.warning(fmt::format("{}; the profile follows instead.", error.what()));
    }
    log_.verbatim("INFO: " + start_up + "INFO: " + regular);
  }

  void write_files() const {
    const auto write = [&](std::string_view flag, FunctionRef<std::string()> content) {
      if (!flags_.text(flag).empty()) write_text_file(flags_.text(flag), content());
    };
    write("result_file_path", [&] { return result_message(results_); });
    if (results_.warm_up.count() + results_.timed.count() == 0) return;
    write("output_proto_filepath", [&] { return outputs_message(*runner_); });
    write("output_filepath", [&] {
      std::string bytes;
      for (size_t i = 0; i < runner_->outputs().size(); ++i) {
        bytes.append(runner_->output(i).data<char>(), runner_->output(i).byte_size());
      }
      return bytes;
    });
  }

  const Flags& flags_;
  const Log& log_;
  const int64_t memory_at_start_ = resident_memory().peak_bytes;
  std::string profile_mode_;  ///< Blank unless profiling.
  std::unique_ptr<Runner> runner_;
  Results results_;
  NodeProfile start_up_;
  PlanReport first_report_;
};

}  // namespace
}  // namespace benchmark

int benchmark_model_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  const benchmark::Log log(out);
  const WarningRedirect redirect([&](const std::string& line) { log.warning(line); });
  std::optional<benchmark::Flags> flags;
  try {
    flags.emplace(arguments);
    if (flags->wants_help()) {
      err << benchmark::usage();
      return 1;
    }
    log.info("STARTING!");
    if (!flags->unconsumed().empty()) log.warning("Unconsumed cmdline flags: " + join(flags->unconsumed(), " "));
    for (const std::string& line : flags->warnings()) log.warning(line);
    for (const std::string& line : flags->echo()) log.info(line);
    benchmark::Benchmark(*flags, log).run();
    return 0;
  } catch (const Error& error) {
    err << "ERROR: " << error.what() << '\n' << (flags ? "" : benchmark::usage()) << "ERROR: Benchmarking failed.\n";
    return 1;
  }
}

}  // namespace edgewise::compat
