#include "compat/onnx_test_runner/run_case.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>

#include "base/error.h"
#include "base/os/cores.h"
#include "base/stopwatch.h"
#include "base/thread_pool.h"
#include "compat/onnx_test_runner/data_set.h"
#include "runtime/runner.h"

namespace edgewise::compat::test_runner {
namespace {

size_t worker_count(size_t tasks, int most) { return std::clamp<size_t>(tasks, 1, most); }

/// Calls `work` on that many threads at once, this one among them.
void on_threads(size_t count, FunctionRef<void()> work) {
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < count; ++i) others.push_back(std::async(std::launch::async, [work] { work(); }));
  work();
  for (std::future<void>& other : others) other.get();
}

/// The exception being handled, as a verdict. Whatever the stage, an unsupported model is "not implemented".
Verdict caught(Outcome stage) {
  try {
    throw;
  } catch (const Error& error) {
    return {error.kind() == ErrorKind::Unsupported ? Outcome::NotImplemented : stage, error.what()};
  } catch (const std::exception& error) {
    return {stage, error.what()};
  }
}

std::set<std::string> operators_to_blame(const SourceModel& model) {
  std::set<std::string> operators;
  for (const SourceGraph& graph : model.graphs) {
    for (const SourceNode& node : graph.nodes) {
      if (!node.lower) operators.insert(node.op);
    }
  }
  const std::vector<SourceNode>& nodes = model.graphs.front().nodes;
  if (operators.empty() && nodes.size() == 1) operators.insert(nodes.front().op);
  return operators;
}

void set_inputs(Runner& runner, const std::string& data_set) {
  const std::map<size_t, Tensor> inputs =
      read_tensors(data_set, "input", runner.inputs(), runner.model().source().encoded);
  for (size_t i = 0; i < runner.inputs().size(); ++i) {
    require(inputs.contains(i), "no file holds input '{}'", runner.inputs()[i].name);
    runner.set_input(i, inputs.at(i));
  }
}

Verdict run_data_set(Runner& runner, const std::string& data_set, const Tolerance& tolerance, int repeats) {
  Outcome stage = Outcome::Other;
  try {
    set_inputs(runner, data_set);
    stage = Outcome::InvalidGraph;
    runner.prepare();
    stage = Outcome::RunFailed;
    const Stopwatch stopwatch;
    for (int i = 0; i < repeats; ++i) runner.run();
    const double seconds = stopwatch.seconds();

    stage = Outcome::Other;
    const std::map<size_t, Tensor> expected =
        read_tensors(data_set, "output", runner.outputs(), runner.model().source().encoded);
    for (const auto& [index, want] : expected) {
      if (const auto fault = difference(runner.output(index), want, tolerance)) {
        return {Outcome::ResultDiffers, fmt::format("output '{}': {}", runner.outputs()[index].name, *fault), seconds};
      }
    }
    if (expected.empty()) return {Outcome::Other, "it ran, but there are no output files to compare with", seconds};
    return {Outcome::Succeeded, "", seconds};
  } catch (const std::exception&) {
    return caught(stage);
  }
}

CaseResult run_case(const Case& test, const Options& options, const Tolerances& tolerances, int cores) {
  CaseResult result{.verdicts = std::vector<Verdict>(test.data_sets.size())};
  try {
    const Tolerance tolerance = tolerances.of(test);
    const auto model = LoadedModel::load(test.model);
    result.operators = operators_to_blame(model->source());

    std::vector<std::unique_ptr<Runner>> runners(worker_count(test.data_sets.size(), options.parallel_runs));
    SessionOptions session = options.session;
    session.threads = std::max(1, cores / static_cast<int>(runners.size()));
    for (auto& runner : runners) runner = std::make_unique<Runner>(model, session);

    std::atomic<size_t> next_runner = 0;
    std::atomic<size_t> next = 0;
    on_threads(runners.size(), [&] {
      Runner& runner = *runners[next_runner++];
      for (size_t i = next++; i < test.data_sets.size(); i = next++) {
        result.verdicts[i] = run_data_set(runner, test.data_sets[i], tolerance, options.repeats);
      }
    });
  } catch (const std::exception&) {
    std::ranges::fill(result.verdicts, caught(Outcome::LoadFailed));
  }
  return result;
}

}  // namespace

void run_cases(const std::vector<Case>& cases, const Options& options, const Tolerances& tolerances,
               FunctionRef<void(const Case&, const CaseResult&)> finished) {
  const size_t workers = worker_count(cases.size(), options.parallel_models);
  const int cores = default_thread_count() / static_cast<int>(workers);
  std::atomic<size_t> next = 0;
  std::mutex reporting;
  on_threads(workers, [&] {
    for (size_t i = next++; i < cases.size(); i = next++) {
      const CaseResult result = run_case(cases[i], options, tolerances, cores);
      const std::lock_guard lock(reporting);
      finished(cases[i], result);
    }
  });
}

}  // namespace edgewise::compat::test_runner
