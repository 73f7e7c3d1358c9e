#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/feed.h"
#include "cli/options.h"
#include "measure/json.h"
#include "measure/latency.h"
#include "measure/profile.h"

namespace edgewise::cli {

struct BenchOptions {
  ModelOptions model;
  InputOptions inputs;
  std::optional<int64_t> runs;
  std::optional<double> seconds;
  int64_t warmup = 3;
  bool profile = false;
  bool json = false;
};

struct Benchmark {
  std::string model;
  std::vector<std::string> backends;
  int threads = 1;
  bool exact = false;
  std::vector<FedInput> inputs;

  double load_ms = 0;             ///< Reading and checking the file.
  double prepare_ms = 0;          ///< Planning, and packing weights.
  int64_t init_memory_bytes = 0;  ///< What those two added to the process.
  double first_run_ms = 0;
  Latency latency;
  int64_t peak_memory_bytes = 0;  ///< Of the whole process.
  int64_t arena_bytes = 0;
  int64_t multiply_adds = 0;
  std::optional<Profile> profile;
};

Json to_json(const Benchmark& benchmark);

}  // namespace edgewise::cli
