#include "cli/evaluate/answers.h"

#include <atomic>
#include <deque>
#include <future>
#include <mutex>
#include <sstream>

#include "base/thread_pool.h"
#include "measure/latency.h"
#include "media/values.h"
#include "runtime/settings.h"

namespace edgewise::cli {
namespace {

/// One of each model, for one thread.
using Panel = std::deque<Candidate>;

/// Nothing unless the outputs pair up by size.
std::optional<std::pair<double, double>> squares_between(const FedModel& model, const FedModel& first) {
  if (model.shown.size() != first.shown.size()) return std::nullopt;
  std::pair<double, double> squares;
  for (size_t i = 0; i < first.shown.size(); ++i) {
    const std::vector<double> values = real_values(model.runner->output(i));
    const std::vector<double> reference = real_values(first.runner->output(i));
    if (values.size() != reference.size()) return std::nullopt;
    for (size_t k = 0; k < values.size(); ++k) {
      squares.first += (values[k] - reference[k]) * (values[k] - reference[k]);
      squares.second += reference[k] * reference[k];
    }
  }
  return squares;
}

class Collector {
 public:
  Collector(const std::vector<ScoredModel>& models, const Dataset& data, const ScoringOptions& options)
      : models_(models), data_(data), options_(options) {}

  AllAnswers collect(std::ostream& err) && {
    Panel panel = make_panel(err);
    next_ = run_first_readable(panel);
    for (size_t m = 0; m < panel.size(); ++m) start_model(panel, m);

    // An accelerator is not shared out, and a model with threads of its own takes that many cores.
    const Runner& runner = *panel.front().model().runner;
    const size_t threads = runner.settings().accelerators().empty() ? available_cores() / runner.threads() : 1;
    std::vector<std::future<void>> helpers;
    for (size_t i = 1; i < std::min(threads, data_.size()); ++i) {
      helpers.push_back(std::async(std::launch::async, [this] {
        std::ostringstream repeated;
        Panel own = make_panel(repeated);
        work(own, /*shows_progress=*/false);
      }));
    }
    work(panel, /*shows_progress=*/true);
    for (std::future<void>& helper : helpers) helper.get();

    for (size_t i = 0; i < data_.size(); ++i) {
      if (!faults_.contains(i)) all_.scored.push_back(i);
    }
    for (const auto& [index, cause] : faults_) all_.skipped.push_back(data_.name(index) + ": " + cause);
    if (all_.scored.empty()) fail(ErrorKind::InvalidArgument, "no input can be scored: {}", all_.skipped.front());
    return std::move(all_);
  }

 private:
  Panel make_panel(std::ostream& err) const {
    Panel panel;
    for (const ScoredModel& model : models_) panel.emplace_back(model, data_, err);
    return panel;
  }

  /// Returns whether all went well. A UsageError may come from a stray file, such as a sound among pictures.
  bool attempt(size_t index, FunctionRef<void()> action) {
    try {
      action();
      return true;
    } catch (const std::runtime_error& error) {
      const std::lock_guard lock(mutex_);
      faults_[index] = cause_within(data_.name(index), error);
      return false;
    }
  }

  size_t run_first_readable(Panel& panel) {
    constexpr size_t kMostTried = 50;
    for (size_t index = 0; index < std::min(data_.size(), kMostTried); ++index) {
      const auto run_all = [&] {
        for (Candidate& candidate : panel) candidate.run(index);
      };
      if (attempt(index, run_all)) return index;
    }
    // It is no one file's fault, so the first says it again, as the kind of error that it is.
    for (Candidate& candidate : panel) candidate.run(0);
    return 0;
  }

  void start_model(Panel& panel, size_t m) {
    FedModel& model = panel[m].model();
    try {
      all_.models.push_back({panel[m].find_reading(options_.labels), std::vector<Answer>(data_.size())});
    } catch (const Error& error) {
      throw with_context(error, models_[m].name);
    }
    ModelAnswers& answers = all_.models.back();
    if (m > 0 && answers.reading.kind != Reading::Kind::Boxes && squares_between(model, panel.front().model())) {
      answers.squares.resize(data_.size());
    }
    // Now, while the other cores are idle.
    if (options_.measures_latency)
      answers.latency_ms = measure_latency([&] { model.run(); }, {3, 0.2}).milliseconds.median;
  }

  void answer(Panel& panel, size_t index) {
    for (size_t m = 0; m < panel.size(); ++m) {
      ModelAnswers& model = all_.models[m];
      panel[m].run(index);
      model.answers[index] = panel[m].answer(index, model.reading);
      if (model.squares.empty()) continue;
      const auto squares = squares_between(panel[m].model(), panel.front().model());
      if (!squares) fail(ErrorKind::InvalidArgument, "the models' outputs differ in size");
      model.squares[index] = *squares;
    }
  }

  void work(Panel& panel, bool shows_progress) {
    try {
      for (size_t index = next_++; index < data_.size(); index = next_++) {
        if (shows_progress && options_.progress) options_.progress(index, data_.size());
        attempt(index, [&] { answer(panel, index); });
      }
    } catch (...) {
      next_ = data_.size();  // So that the other threads stop too.
      throw;
    }
  }

  const std::vector<ScoredModel>& models_;
  const Dataset& data_;
  const ScoringOptions& options_;
  AllAnswers all_;
  std::atomic<size_t> next_ = 0;
  std::mutex mutex_;
  std::map<size_t, std::string> faults_;
};

}  // namespace

AllAnswers collect_answers(const std::vector<ScoredModel>& models, const Dataset& data, const ScoringOptions& options,
                           std::ostream& err) {
  return Collector(models, data, options).collect(err);
}

}  // namespace edgewise::cli
