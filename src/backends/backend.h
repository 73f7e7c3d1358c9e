// What a backend answers: can you run this node, and compile these nodes.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/whole_node.h"
#include "graph/graph.h"

namespace edgewise {

class ThreadPool;
class WeightCache;

/// One kernel call, standing for one node or for several fused ones. Only tensors that steps name are given memory.
struct Step {
  std::vector<NodeId> nodes;
  std::vector<TensorId> inputs;   ///< What `run` reads. Packed weights are not among them.
  std::vector<TensorId> outputs;  ///< Several steps may each write a part of one.
  std::string kernel;             ///< For reports.
  size_t scratch_bytes = 0;
  /// May read kReadSlack bytes past the end of any operand. Must not allocate.
  std::function<void(const Operands&)> run;
  /// A bit for each of the first inputs that `run` does not read past, and that may therefore be a caller's own memory.
  uint64_t exact_inputs = 0;
  /// The output begins with the first input's bytes, and `run` allows the two to have one address.
  bool extends_input = false;
  /// In place of `run`: the output is the first input's own bytes, from this offset on.
  std::optional<size_t> view_offset;
  /// It copies tensors to or from a device, and computes nothing. `nodes` holds one node that it serves.
  bool transfer = false;
  /// Stands in for `run` in a profile, if the host's clock would not see the work. Returns the device's seconds.
  std::function<double(const Operands&)> run_timed;
};

struct CompileContext {
  const Graph& graph;
  WeightCache& weights;
  ThreadPool& threads;
  bool exact;         ///< Integer nodes must give CpuRef's bits.
  bool fp16 = false;  ///< Float nodes may compute in float16.
  /// For `compile`: what `find_last_readers` gives, so that a backend need look only at its own nodes.
  std::span<const NodeId> last_readers;
};

/// A row of a backend's part in the generated list of operators.
struct Capability {
  std::string_view op;     ///< An operator's kName.
  std::string_view types;  ///< Such as "float32, 8-bit".
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string_view name() const = 0;
  /// Why the backend cannot run a node, in the user's terms; nothing if it can.
  virtual std::optional<std::string> refusal(const CompileContext& context, const Node& node) const = 0;
  /// Steps that compute the nodes, which are consecutive and were not refused. Throwing Unsupported is a late refusal.
  virtual std::vector<Step> compile(const CompileContext& context, std::span<const NodeId> nodes) const = 0;
  /// Empty for a backend that runs everything.
  virtual std::vector<Capability> capabilities() const = 0;

  /// It works on another device, so each partition costs transfers.
  virtual bool is_accelerator() const { return false; }
  /// Why it cannot run anything on this machine. Such a backend is left out of a session, with a warning.
  virtual std::optional<std::string> absence() const { return std::nullopt; }
  /// A line for each device that it sees, with its driver. The first is the one that it uses.
  virtual std::vector<std::string> devices() const { return {}; }

  /// What the user could do to give it more devices.
  virtual std::optional<std::string> advice() const { return std::nullopt; }

  /// Like the CPU's backends, it has kernels for whole attention, paged caches and weights in blocks, and compiles the
  /// same nodes for new shapes cheaply. Any other accelerator is given basic operators and fixed shapes.
  virtual bool takes_traced_graphs() const { return !is_accelerator(); }
  /// Starts, on another thread, what would make `compile` slow for these nodes.
  virtual void start_preparing(const CompileContext&, std::span<const NodeId>) const {}
  virtual bool is_preparing() const { return false; }

  /// It runs only WholeNodes, which its `claimer` makes. A session has one such backend at most.
  virtual bool claims_nodes() const { return false; }
  virtual std::unique_ptr<NodeClaimer> claimer(const NodeClaimer::Source&) const { return nullptr; }
};

/// The step that runs a node on its operator's own kernel; a Reshape is a view.
Step reference_step(const Graph& graph, NodeId id);

}  // namespace edgewise
