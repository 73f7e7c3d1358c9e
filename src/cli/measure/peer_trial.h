// Measuring a model on its format's own runtime, through the python3 on the PATH.
#pragma once

#include <string>
#include <vector>

#include "base/os/subprocess.h"
#include "cli/measure/bench.h"

namespace edgewise::cli {

/// The names in the value of --with. Throws UsageError for an unknown one.
std::vector<std::string> peer_names(const std::string& list);

/// Holds the inputs that `bench` gives a model, and CpuRef's outputs for them.
class PeerTrial {
 public:
  /// Throws unless one of `runtimes` reads the model's format, and is installed.
  PeerTrial(const BenchOptions& options, const std::vector<std::string>& runtimes);

  const std::string& runtime() const { return runtime_; }
  /// In a new process. The result has the fields of `bench` that `compare` reads.
  Json measure(int threads) const;

 private:
  ProcessResult run_script(const Json& job) const;
  Json error_of_outputs() const;

  std::string runtime_;
  TemporaryFolder folder_;
  Json job_;
  Json conditions_;
  std::vector<Tensor> expected_;  ///< Empty unless all the outputs are plain tensors.
};

}  // namespace edgewise::cli
