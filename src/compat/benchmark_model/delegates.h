// The flags that choose delegates, as a list of backends.
#pragma once

#include <string>
#include <vector>

#include "compat/benchmark_model/flags.h"
#include "compat/benchmark_model/log.h"
#include "runtime/runner.h"

namespace edgewise::compat::benchmark {

class Delegates {
 public:
  /// Warns of each that cannot be had, saying what runs instead.
  Delegates(const Flags& flags, const LoadedModel& model, const Log& log);

  const SessionOptions& options() const { return options_; }
  /// Says how much of the prepared model each took. Throws if that falls short of --require_full_delegation.
  void report(const Runner& runner, const Log& log) const;

 private:
  struct Delegate {
    std::string name;  ///< In the original's words, such as "GPU".
    std::string backend;
  };

  std::vector<Delegate> applied_;
  SessionOptions options_{.wait_for_accelerators = true};
  bool must_take_all_;
};

}  // namespace edgewise::compat::benchmark
