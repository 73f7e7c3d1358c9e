#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "edgewise/session.h"
#include "runtime/loaded_model.h"
#include "runtime/report.h"

namespace edgewise {

struct EntryPoint;
class Program;
struct Settings;
class Workspace;

/// What stands behind a Session. The project's own front doors use it directly, for its reports.
/// Members that Session has too are described there.
class Runner {
 public:
  /// With `separate_results`, large outputs are computed in memory that `output_memory` hands over.
  Runner(std::shared_ptr<const LoadedModel> model, const SessionOptions& options, bool separate_results = false);
  Runner(std::shared_ptr<Workspace> workspace, const EntryPoint& entry, bool separate_results = false);
  ~Runner();

  /// A runner that shares this one's state and threads.
  std::unique_ptr<Runner> for_signature(std::string_view name) const;
  /// The same for any graph of the model, with its inputs in the file's order and these tensors as outputs.
  std::unique_ptr<Runner> for_graph(size_t graph, const std::vector<TensorId>& outputs) const;
  /// The same for the graph, outputs and carried tensors that these options name. The rest of them is ignored.
  std::unique_ptr<Runner> for_options(const SessionOptions& options) const;

  const LoadedModel& model() const;
  const std::shared_ptr<const LoadedModel>& shared_model() const;
  const std::vector<TensorInfo>& inputs() const { return input_infos_; }
  const std::vector<TensorInfo>& outputs() const { return output_infos_; }
  size_t input_index(std::string_view name) const;
  size_t output_index(std::string_view name) const;

  Tensor& input(size_t index);
  void set_input(size_t index, const Tensor& values);
  /// Throws as `set_input` would.
  void check_input(size_t index, const Tensor& values) const;
  void resize_input(size_t index, const Shape& shape);

  void prepare();
  void run() { run({}); }
  /// `lent` is empty, or has for each input null or the values to read, where they lie, in its place. They must have
  /// passed `check_input`, and have the input's quantisation.
  void run(std::span<const Tensor* const> lent);
  void cancel();
  /// After `prepare`, an output has its type and memory, unless its shape depends on values: then it is empty.
  /// Its address stays the same from run to run for as long as the shapes do, unless its memory is held.
  const Tensor& output(size_t index) const;
  /// Null, or else the memory that holds an output, which no later run writes while this is held.
  const std::shared_ptr<std::byte>& output_memory(size_t index) const;
  /// Whether the last `prepare` or `run` got as far as giving the outputs their shapes.
  bool has_outputs() const;

  void reset_state();
  /// A variable by the number that its reader gave it. Empty until it is first assigned.
  Tensor& variable(int64_t id);

  /// Times each step of the runs that follow. Turning it on clears earlier times.
  void set_profiling(bool enabled, StepObserver observer = nullptr);
  /// The plan of the last `run` or `prepare`.
  PlanReport report() const;

  /// The settings in force, after the environment's defaults.
  std::vector<std::string> backend_names() const;
  const Settings& settings() const;
  int threads() const;
  bool exact() const;

 private:
  template <typename Action>
  void naming_the_model(Action action) const;
  void check_inputs();
  void gather_arguments(std::span<const Tensor* const> lent);
  void carry_over();

  std::shared_ptr<Workspace> workspace_;
  std::unique_ptr<Program> program_;
  std::vector<TensorInfo> input_infos_;
  std::vector<TensorInfo> output_infos_;
  std::vector<Tensor> inputs_;
  std::vector<const Tensor*> arguments_;  ///< The inputs, and then the carried tensors.
  std::vector<const Tensor*> lent_;
  bool separate_results_;
};

}  // namespace edgewise
