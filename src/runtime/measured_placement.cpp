#include "runtime/measured_placement.h"

#include <algorithm>

#include "base/disk_cache.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "edgewise/edgewise.h"
#include "graph/subgraph.h"
#include "plan/paging.h"
#include "plan/partitions.h"
#include "runtime/trial.h"
#include "runtime/workspace.h"

namespace edgewise {
namespace {

/// A smaller gain is within the noise of a few runs, and the CPU is the safer choice.
constexpr double kRequiredGain = 1.05;
constexpr std::string_view kCacheKind = "placement";

struct TimePair {
  double accelerated = 0;  ///< Seconds.
  double on_cpu = 0;       ///< Both are 0 if the nodes could not be timed.

  bool accelerator_is_faster() const { return kRequiredGain * accelerated < on_cpu; }
  std::string account(std::string_view what) const {
    if (on_cpu == 0) return fmt::format("{} could not be timed", what);
    return fmt::format("{} took {:.3g} ms, and {:.3g} ms on the CPU", what, 1e3 * accelerated, 1e3 * on_cpu);
  }
};

double seconds_per_run(Trial& trial) {
  constexpr double kShortestSample = 5e-4;
  const Stopwatch watch;
  int runs = 0;
  for (; runs == 0 || watch.seconds() < kShortestSample; ++runs) trial.run();
  return watch.seconds() / runs;
}

double middle_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[(samples.size() - 1) / 2];
}

/// They take turns, so that a busy spell hits both. A clear result ends it early.
TimePair time_in_turns(Trial& accelerated, Trial& on_cpu) {
  constexpr int kFewestRounds = 2;
  constexpr int kMostRounds = 9;
  constexpr double kClearRatio = 2;
  accelerated.run();
  on_cpu.run();
  std::vector<double> theirs;
  std::vector<double> ours;
  TimePair times;
  for (int round = 1; round <= kMostRounds; ++round) {
    theirs.push_back(seconds_per_run(accelerated));
    ours.push_back(seconds_per_run(on_cpu));
    times = {middle_of(theirs), middle_of(ours)};
    const auto [low, high] = std::minmax(times.accelerated, times.on_cpu);
    if (round >= kFewestRounds && high > kClearRatio * low) break;
  }
  return times;
}

/// Everything that the timings depend on.
std::string cache_key(const Graph& graph, const Placement& placement, const Settings& settings) {
  std::string key = fmt::format("timings 1, {}, {} threads, exact {}, fp16 {}\n{}", version(), settings.threads,
                                settings.exact, settings.fp16, to_string(graph));
  for (const auto& backend : settings.backends) key += join(backend->devices(), "\n").append(backend->name());
  for (const NodeId id : all_nodes(graph)) {
    key += fmt::format("{} {}\n", graph.nodes[id].multiply_adds, join(placement.refusals(id), ";"));
  }
  return key;
}

/// A trial must not touch the session's state.
Graph trial_graph(const Graph& graph, std::span<const NodeId> nodes) {
  Graph part = extract(graph, nodes).graph;
  unpage_caches(part);
  return part;
}

/// Starts what the accelerator needs for its partitions and their trials. Returns whether it is still at it.
bool is_still_preparing(const Graph& graph, const Backend& accelerator, const Placement& placement,
                        Workspace& workspace) {
  for (const Partition& partition : find_partitions(graph, placement)) {
    if (partition.accelerator != &accelerator) continue;
    accelerator.start_preparing(workspace.context_for(graph), partition.nodes);
    const Graph part = trial_graph(graph, partition.nodes);
    accelerator.start_preparing(workspace.context_for(part), all_nodes(part));
  }
  return accelerator.is_preparing();
}

/// Holds the timings for one graph. Given the same results they come in the same order, so a cached list replays them.
class PartitionTimer {
 public:
  PartitionTimer(const Graph& graph, const Placement& placement, Workspace& workspace)
      : graph_(graph), workspace_(workspace) {
    restart(placement);
  }

  /// Before any timing, for another placement.
  void restart(const Placement& placement) {
    key_ = cache_key(graph_, placement, workspace_.settings());
    const std::string cached = read_cache(kCacheKind, key_).value_or("");
    timings_.resize(cached.size() / sizeof(TimePair));
    std::copy_n(cached.data(), timings_.size() * sizeof(TimePair), reinterpret_cast<char*>(timings_.data()));
  }

  TimePair time(std::span<const NodeId> nodes, const Placement& accelerated, const Placement& on_cpu) {
    if (next_ == timings_.size()) {
      timings_.push_back(measure(nodes, accelerated, on_cpu));
      measured_ = true;
    }
    return timings_[next_++];
  }

  bool has_cached_times() const { return !timings_.empty(); }

  void finish() const {
    if (!measured_) return;
    write_cache(kCacheKind, key_, {reinterpret_cast<const char*>(timings_.data()), timings_.size() * sizeof(TimePair)});
    workspace_.model().weights().drop_unused();
  }

 private:
  TimePair measure(std::span<const NodeId> nodes, const Placement& accelerated, const Placement& on_cpu) const {
    const Graph part = trial_graph(graph_, nodes);
    if (std::ranges::any_of(part.nodes, [](const Node& node) { return node.op.uses_environment(); })) return {};
    try {
      Trial theirs(part, workspace_, accelerated.of(nodes));
      Trial ours(part, workspace_, on_cpu.of(nodes));
      return time_in_turns(theirs, ours);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) throw;
      return {};  // Zeros are not valid for every operator.
    }
  }

  const Graph& graph_;
  Workspace& workspace_;
  std::string key_;
  std::vector<TimePair> timings_;
  size_t next_ = 0;
  bool measured_ = false;
};

struct Candidate {
  const Backend* accelerator;
  std::vector<std::pair<std::vector<NodeId>, std::string>> lost;  ///< Nodes that it gives up, and why.
  double seconds_saved = 0;
};

Candidate try_accelerator(const Graph& graph, const Backend& accelerator, Placement placement, PartitionTimer& timer) {
  const std::vector<NodeId> everything = all_nodes(graph);
  Placement on_cpu = placement;
  on_cpu.rule_out(accelerator, everything, "");
  Candidate candidate{&accelerator};
  size_t nodes_won = 0;
  for (const Partition& partition : find_partitions(graph, placement)) {
    if (partition.accelerator == nullptr) continue;
    if (const TimePair times = timer.time(partition.nodes, placement, on_cpu); times.accelerator_is_faster()) {
      candidate.seconds_saved += times.on_cpu - times.accelerated;
      nodes_won += partition.nodes.size();
    } else {
      candidate.lost.emplace_back(partition.nodes, times.account("its partition"));
      placement.rule_out(accelerator, partition.nodes, "");
    }
  }
  if (nodes_won == 0 || nodes_won == everything.size()) return candidate;
  // Cutting the CPU's part also costs it some fusion and some cache. Without this figure, the partitions' must do.
  if (const TimePair whole = timer.time(everything, placement, on_cpu); whole.on_cpu > 0) {
    candidate.seconds_saved = whole.accelerator_is_faster() ? whole.on_cpu - whole.accelerated : 0;
    if (!whole.accelerator_is_faster())
      candidate.lost.emplace_back(everything, whole.account("with its partitions the model"));
  }
  return candidate;
}

}  // namespace

void keep_what_is_faster(const Graph& graph, Placement& placement, Workspace& workspace) {
  const std::vector<const Backend*> accelerators = workspace.settings().accelerators();
  if (accelerators.empty()) return;
  const std::vector<NodeId> everything = all_nodes(graph);
  PartitionTimer timer(graph, placement, workspace);
  if (!workspace.settings().waits_for_accelerators && !timer.has_cached_times()) {
    for (const Backend* accelerator : accelerators) {
      if (!is_still_preparing(graph, *accelerator, placement, workspace)) continue;
      placement.rule_out(*accelerator, everything, "its kernels are still being built");
      workspace.awaited.insert(accelerator);
    }
    timer.restart(placement);
  }
  std::vector<Candidate> candidates;
  for (const Backend* accelerator : accelerators) {
    Placement alone = placement;
    for (const Backend* other : accelerators) {
      if (other != accelerator) alone.rule_out(*other, everything, "");
    }
    candidates.push_back(try_accelerator(graph, *accelerator, std::move(alone), timer));
  }
  timer.finish();

  const Backend& best = *std::ranges::max_element(candidates, {}, &Candidate::seconds_saved)->accelerator;
  for (const Candidate& candidate : candidates) {
    for (const auto& [nodes, reason] : candidate.lost) placement.rule_out(*candidate.accelerator, nodes, reason);
    if (candidate.accelerator == &best) continue;
    placement.rule_out(*candidate.accelerator, everything, fmt::format("the model is faster with {}", best.name()));
  }
}

}  // namespace edgewise
