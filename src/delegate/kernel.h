// Running a partition of the host's graph.
#pragma once

#include <memory>
#include <vector>

#include "delegate/host_graph.h"
#include "delegate/options.h"
#include "runtime/runner.h"

namespace edgewise::delegate {

SessionOptions session_options(const DelegateOptions& options, const abi::Context& context);

/// What the partitions of one graph share: a model with a graph for each, and threads.
class Partitions {
 public:
  explicit Partitions(DelegateOptions options) : options_(std::move(options)) {}

  const DelegateOptions& options() const { return options_; }
  /// Returns its number. All are added before any runs.
  size_t add(tflite::TfliteGraph graph);
  /// Made anew if the host has changed its thread count.
  const std::shared_ptr<Workspace>& workspace(const abi::Context& context);

 private:
  DelegateOptions options_;
  tflite::TfliteModel graphs_;
  std::shared_ptr<const LoadedModel> model_;
  std::shared_ptr<Workspace> workspace_;
  int host_threads_ = 0;
};

class Kernel {
 public:
  Kernel(std::shared_ptr<Partitions> partitions, tflite::TfliteGraph graph);

  /// Plans for the shapes that the inputs have now, and gives the outputs theirs.
  void prepare(abi::Context& context);
  void invoke(abi::Context& context);

 private:
  void plan(abi::Context& context);
  Tensor& state(TensorId id);
  void load_state(const abi::Context& context);
  void store_results(abi::Context& context);
  void log_plan() const;

  std::shared_ptr<Partitions> partitions_;
  std::vector<TensorId> inputs_;
  std::vector<TensorId> outputs_;
  std::vector<TensorId> variables_;  ///< The host keeps them between runs, and may reset them.
  size_t number_;
  const Workspace* workspace_ = nullptr;  ///< The runner's.
  std::unique_ptr<Runner> runner_;
  bool is_planned_ = false;
  bool shapes_depend_on_values_ = false;
  bool plan_is_logged_ = false;
};

}  // namespace edgewise::delegate
