#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "backends/cpu_acc/kernel_table.h"
#include "base/function_ref.h"
#include "base/thread_pool.h"

namespace edgewise::cpu_acc {

/// Why CpuAcc cannot run a node; nothing if it can.
using Refusal = std::optional<std::string>;

struct Context : CompileContext {
  const KernelTable& kernels;
  std::span<const TensorId> halves = {};  ///< What `find_half_tensors` gave.

  /// The type of the values in a tensor's memory.
  DataType stored_type(TensorId id) const {
    return std::ranges::binary_search(halves, id) ? DataType::Float16 : graph.type(id).element;
  }
};

/// A piece of a step's working memory.
struct Slot {
  size_t offset = 0;
};

/// One thread's view of a running step.
class Worker {
 public:
  Worker(const Operands& operands, ThreadPool& threads, size_t shared_bytes, size_t own_bytes, int thread = 0)
      : operands_(operands), threads_(threads), shared_bytes_(shared_bytes), own_bytes_(own_bytes), thread_(thread) {}

  template <typename T = std::byte>
  const T* input(size_t operand) const {
    return operands_.input(operand).data<T>();
  }
  template <typename T = std::byte>
  T* output(size_t index = 0) const {
    return operands_.output(index).data<T>();
  }
  template <typename T = std::byte>
  T* shared(Slot slot) const {
    return reinterpret_cast<T*>(operands_.scratch + slot.offset);
  }
  template <typename T = std::byte>
  T* own(Slot slot) const {
    return reinterpret_cast<T*>(operands_.scratch + shared_bytes_ + thread_ * own_bytes_ + slot.offset);
  }
  int thread() const { return thread_; }
  const Operands& operands() const { return operands_; }

  /// Calls `task(worker, index)` for each index, on any of the threads. Not from inside a task.
  template <typename Task>
  void in_parallel(int64_t count, const Task& task) const {
    if (count == 1) return task(*this, int64_t{0});
    threads_.run(count, [&](int64_t index, int thread) {
      task(Worker(operands_, threads_, shared_bytes_, own_bytes_, thread), index);
    });
  }

 private:
  const Operands& operands_;
  ThreadPool& threads_;
  size_t shared_bytes_;
  size_t own_bytes_;
  int thread_;
};

/// Collects what a step reads and the working memory that it needs, while its parts are being set up.
class StepBuilder {
 public:
  explicit StepBuilder(const Context& context) : context(context), graph(context.graph), kernels(context.kernels) {}

  /// The index under which a Worker finds this tensor.
  size_t operand(TensorId tensor);
  Slot shared_scratch(int64_t bytes) { return reserve(shared_bytes_, bytes); }
  /// Each thread gets one.
  Slot own_scratch(int64_t bytes) { return reserve(own_bytes_, bytes); }

  /// Into how many tasks to cut work that takes about this many cycles and has at most `most` parts.
  int64_t task_count(double cycles, int64_t most) const;

  /// `body` is called with the calling thread's Worker.
  template <typename Body>
  Step finish(std::vector<NodeId> nodes, std::string_view kernel, Body body) {
    Step step = describe(std::move(nodes), kernel);
    step.run = [body = std::move(body), threads = &context.threads, shared = shared_bytes_,
                own = own_bytes_](const Operands& operands) { body(Worker(operands, *threads, shared, own)); };
    return step;
  }

  const Context& context;
  const Graph& graph;
  const KernelTable& kernels;

 private:
  static Slot reserve(size_t& total, int64_t bytes);
  Step describe(std::vector<NodeId> nodes, std::string_view kernel) const;

  std::vector<TensorId> operands_;
  size_t shared_bytes_ = 0;
  size_t own_bytes_ = 0;
};

/// Part `index` of `parts` nearly equal ones of [0, total), cut at multiples of `granule`.
Range part_of(int64_t total, int64_t parts, int64_t index, int64_t granule = 1);

inline int64_t bytes_of(DataType type) { return static_cast<int64_t>(size_of(type)); }

}  // namespace edgewise::cpu_acc
