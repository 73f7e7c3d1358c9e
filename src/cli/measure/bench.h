// One measurement of one model. Its JSON is what everything else is made from, so a board's result reads the same.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/options.h"
#include "media/json.h"

namespace edgewise::cli {

struct BenchOptions {
  ModelOptions model;
  InputOptions inputs;
  std::optional<int64_t> runs;
  std::optional<double> seconds;
  int64_t warmup = 3;
  std::string cpus;
  bool profile = false;
  bool check = false;
  std::string trace;
  std::optional<int64_t> decode;  ///< How many tokens a language model writes after its prompt.
  std::optional<int64_t> prompt;
};

/// --runs, --seconds, --warmup and --cpus.
void add_timing_flags(Parser& parser, BenchOptions& options);

/// How far the worst of a run's outputs is from CpuRef's.
struct OutputError {
  double relative = 0;
  std::optional<double> steps;  ///< If some output is quantised.

  void add(const Tensor& output, const Tensor& reference);
  Json json() const { return {{"relative", relative}, {"steps", steps}}; }
};

/// In this process. docs/measuring.md lists the fields.
Json measure_here(const BenchOptions& options, std::ostream& err);

inline constexpr std::string_view kNoiseWarning = "the run was noisy";
void warn_of_noise(const Json& result);

std::string bench_text(const Json& result, bool all_steps);
/// "model.tflite on CpuAcc,CpuRef, 2 threads"
std::string bench_title(const Json& result);
/// "1.2e-07", or "0" if the outputs are CpuRef's to the bit. Blank if they were not checked.
std::string error_text(const Json& result);
/// The texts of a JSON array.
std::vector<std::string> texts_of(const Json& array);

}  // namespace edgewise::cli
