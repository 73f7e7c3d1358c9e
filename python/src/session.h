#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "python/src/convert.h"
#include "runtime/runner.h"

namespace edgewise::python {

/// What stands behind `edgewise.Session` and `edgewise.ort`: arrays in, arrays out, from any thread.
class Session {
 public:
  /// With `concurrent`, callers that overlap get a runner each while there are cores to spare, and a run computes only
  /// the outputs that it is asked for. Both suit only a model without state.
  Session(std::shared_ptr<const LoadedModel> model, SessionOptions options, bool concurrent);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// For what is fixed once it is built: names, types and settings.
  const Runner& runner() const { return *lanes_.front().runner; }

  void prepare();
  /// `feed` holds an array per input name. No `output_names`, or an empty list, asks for every output.
  /// The run ends early if `run_options` is not None, and its `terminate` becomes true.
  nb::list run(const nb::dict& feed, nb::handle output_names, nb::handle run_options);
  void cancel();
  void reset_state();
  std::unique_ptr<Session> for_signature(std::string_view name);

 private:
  /// A runner and the right to use it. Sessions that share state share the mutex.
  struct Lane {
    std::shared_ptr<ForkSafeMutex> mutex = std::make_shared<ForkSafeMutex>(kSessionForkedInUse);
    std::unique_ptr<Runner> runner;
    std::map<std::vector<size_t>, std::unique_ptr<Runner>> partial_runners;  ///< By their outputs, in ascending order.
  };

  explicit Session(Lane lane);
  std::unique_ptr<Runner> make_runner() const;
  void name_ports();
  std::vector<Array> arrays_in(const nb::dict& feed) const;
  std::vector<size_t> outputs_named(nb::handle names) const;
  Lane& take_lane(std::unique_lock<ForkSafeMutex>& lock);
  /// Also turns `wanted` into indices of that runner's outputs.
  Runner& runner_for(Lane& lane, std::vector<size_t>& wanted) const;

  std::shared_ptr<const LoadedModel> model_;
  SessionOptions options_;
  bool is_stateless_ = false;
  std::vector<Lane> lanes_;  ///< All but the first get their runner when it is first needed.
  size_t next_lane_ = 0;
  std::vector<nb::str> input_names_;
  nb::dict output_indices_;
};

}  // namespace edgewise::python
