#include "plan/placement.h"

#include <algorithm>
#include <numeric>

namespace edgewise {
namespace {

class Placer {
 public:
  Placer(const CompileContext& context, const Backends& backends)
      : context_(context), backends_(backends), refusals_(context.graph.nodes.size()) {}

  /// Places consecutive nodes, each on the first backend that has not refused it yet.
  void place(std::span<const NodeId> nodes) {
    for (const NodeId id : nodes) find_taker(id);
    while (!nodes.empty()) {
      const size_t choice = refusals_[nodes.front()].size();
      const auto end = std::ranges::find_if(nodes, [&](NodeId id) { return refusals_[id].size() != choice; });
      const std::span<const NodeId> partition(nodes.begin(), end);
      nodes = nodes.subspan(partition.size());
      if (choice < backends_.size()) compile(*backends_[choice], partition);
    }
  }

  std::vector<PlacedStep> finish() && {
    std::string list;
    size_t count = 0;
    for (size_t id = 0; id < refusals_.size(); ++id) {
      if (refusals_[id].size() < backends_.size()) continue;
      list +=
          fmt::format("{}{}: {}", count++ > 0 ? "; " : "", describe(context_.graph.nodes[id]), refusals_[id].back());
    }
    require_supported(count == 0, "strict mode allows no fallback, which {} node(s) need: {}", count, list);
    return std::move(steps_);
  }

 private:
  void find_taker(NodeId id) {
    while (refusals_[id].size() < backends_.size()) {
      const Backend& backend = *backends_[refusals_[id].size()];
      const std::optional<std::string> reason = backend.refusal(context_, context_.graph.nodes[id]);
      if (!reason) return;
      refuse(id, backend, *reason);
    }
  }

  void compile(const Backend& backend, std::span<const NodeId> partition) {
    std::vector<Step> steps;
    try {
      steps = backend.compile(context_, partition);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
      for (const NodeId id : partition) refuse(id, backend, error.what());
      return place(partition);
    }
    for (Step& step : steps) {
      const NodeId first = step.nodes.front();
      steps_.push_back({std::move(step), &backend, refusals_[first]});
    }
  }

  void refuse(NodeId id, const Backend& backend, std::string_view reason) {
    refusals_[id].push_back(fmt::format("{}: {}", backend.name(), reason));
  }

  const CompileContext& context_;
  const Backends& backends_;
  std::vector<std::vector<std::string>> refusals_;  ///< Per node. Its length is the index of the node's backend.
  std::vector<PlacedStep> steps_;
};

}  // namespace

std::vector<PlacedStep> place_and_compile(const CompileContext& context, const Backends& backends) {
  std::vector<NodeId> nodes(context.graph.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  Placer placer(context, backends);
  placer.place(nodes);
  return std::move(placer).finish();
}

}  // namespace edgewise
