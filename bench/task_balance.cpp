// How well a model's work would divide among more cores than this machine has.
//
//     task_balance THREADS MODEL...
//
// The linker sends ThreadPool::run here. Tasks then run one after another, each is timed, and the jobs are replayed on
// imagined cores, where each task goes to the first that is free. That leaves out what cores cost one another: shared
// caches, memory bandwidth and waking up.

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/stopwatch.h"
#include "base/thread_pool.h"
#include "edgewise/edgewise.h"

namespace {

/// The seconds that each task took.
using Job = std::vector<double>;

std::vector<Job> recorded_jobs;

struct Run {
  double serial_seconds = 0;
  std::vector<Job> jobs;

  double parallel_seconds() const {
    double total = 0;
    for (const Job& job : jobs) total += std::reduce(job.begin(), job.end());
    return total;
  }
  double seconds() const { return serial_seconds + parallel_seconds(); }

  /// The first core is the caller's.
  double seconds_on(const std::vector<double>& speeds) const {
    double total = serial_seconds;
    for (const Job& job : jobs) {
      std::vector<double> free_at(speeds.size());
      for (const double task : job) {
        const auto core = std::ranges::min_element(free_at);
        *core += task / speeds[core - free_at.begin()];
      }
      total += std::ranges::max(free_at);
    }
    return total;
  }
};

Run quickest_run(const edgewise::Model& model, int threads) {
  constexpr int kRuns = 20;
  edgewise::Session session(model, {.threads = threads});
  Run best{.serial_seconds = std::numeric_limits<double>::infinity()};
  for (int i = 0; i < kRuns; ++i) {
    recorded_jobs.clear();
    const edgewise::Stopwatch watch;
    session.run();
    Run run{watch.seconds(), recorded_jobs};
    run.serial_seconds -= run.parallel_seconds();
    if (run.seconds() < best.seconds()) best = run;
  }
  return best;
}

}  // namespace

void run_in_turn(edgewise::ThreadPool*, int64_t count,
                 edgewise::ThreadPool::Task task) asm("__wrap_" EDGEWISE_POOL_RUN);
void run_in_turn(edgewise::ThreadPool*, int64_t count, edgewise::ThreadPool::Task task) {
  Job job(count);
  for (int64_t i = 0; i < count; ++i) {
    const edgewise::Stopwatch watch;
    task(i, 0);
    job[i] = watch.seconds();
  }
  recorded_jobs.push_back(std::move(job));
}

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: task_balance THREADS MODEL...");
  const int threads = std::stoi(argv[1]);
  fmt::print("| Model | Serial | Added work | Balance | Speed-up | With half the cores half as fast |\n");
  fmt::print("|---|--:|--:|--:|--:|--:|\n");
  for (int i = 2; i < argc; ++i) {
    const edgewise::Model model = edgewise::Model::load(argv[i]);
    const double alone = quickest_run(model, 1).seconds();
    const Run run = quickest_run(model, threads);
    const std::vector<double> equal(threads, 1);
    std::vector<double> unequal = equal;
    std::fill(unequal.begin() + (threads + 1) / 2, unequal.end(), 0.5);
    const double balance = run.parallel_seconds() / threads / (run.seconds_on(equal) - run.serial_seconds);
    fmt::print("| {} | {:.0f}% | {:.0f}% | {:.0f}% | {:.1f}x | {:.1f}x |\n", argv[i],
               100 * run.serial_seconds / run.seconds(), 100 * (run.seconds() / alone - 1), 100 * balance,
               alone / run.seconds_on(equal), alone / run.seconds_on(unequal));
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
