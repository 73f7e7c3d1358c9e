#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "base/thread_pool.h"
#include "ops/environment.h"
#include "runtime/carried_state.h"
#include "runtime/loaded_model.h"
#include "runtime/report.h"
#include "runtime/settings.h"
#include "runtime/watchdog.h"

namespace edgewise {

class Program;
class Stage;

/// What the signatures and nested graphs of one session share: settings, threads, variables and the profile's clock.
class Workspace final : public Environment {
 public:
  Workspace(std::shared_ptr<const LoadedModel> model, Settings settings);
  ~Workspace() override;

  const LoadedModel& model() const { return *model_; }
  const std::shared_ptr<const LoadedModel>& shared_model() const { return model_; }
  const Settings& settings() const { return settings_; }
  CompileContext context_for(const Graph& graph) {
    return {graph, model_->weights(), threads_, settings_.exact, settings_.fp16};
  }

  /// Who is offered the model's own nodes. At first it is that of the settings, which may be null.
  const Backend* claiming_backend;
  Watchdog watchdog;
  ForkGuard in_use{kSessionForkedInUse};
  /// Sees each graph before it is compiled, and may replace it with one that has the same inputs and outputs.
  std::function<void(Graph&)> on_planned;
  /// Graphs are optimised as for a backend that takes no traced ones, even if the settings have none.
  bool spells_out_operators = false;
  /// Accelerators that plans were made without, since they were not ready. Once they are, `plan_generation` rises.
  std::set<const Backend*> awaited;
  uint64_t plan_generation = 0;
  CarriedState carried;

  Tensor& variable(int64_t id) override { return variables_[id]; }
  PagedCache& cache(size_t id) override { return carried.cache(id); }
  std::span<const Tensor> call(size_t graph, std::span<const Tensor* const> arguments,
                               std::span<const uint8_t> invariant) override;

  /// Starts a run or a preparation, after running the model's initialisers if the state is fresh.
  void begin_run();
  uint64_t run_number() const { return run_number_; }
  void reset_state();

  void set_profiling(bool enabled);
  bool profiling() const { return profiling_; }
  /// The time already given to some step, so that a step that runs a nested graph can leave that graph's out.
  double& accounted_seconds() { return accounted_seconds_; }
  void add_nested_graphs_to(PlanReport& report) const;
  StepObserver step_observer;

  /// Marks the stage whose kernels are running.
  class Running {
   public:
    Running(Workspace& workspace, const Stage& stage)
        : slot_(workspace.running_), outer_(std::exchange(slot_, &stage)) {}
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() { slot_ = outer_; }

   private:
    const Stage*& slot_;
    const Stage* outer_;
  };

 private:
  struct NestedGraph;

  std::shared_ptr<const LoadedModel> model_;
  Settings settings_;
  ThreadPool threads_;
  uint32_t fork_depth_ = fork_depth();
  std::map<int64_t, Tensor> variables_;
  std::map<size_t, std::unique_ptr<NestedGraph>> nested_;
  std::vector<size_t> call_stack_;
  const Stage* running_ = nullptr;
  uint64_t run_number_ = 0;
  double accounted_seconds_ = 0;
  bool initialized_ = false;
  bool profiling_ = false;
};

}  // namespace edgewise
