#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/gpu_acc/opencl/api.h"
#include "base/function_ref.h"
#include "graph/op.h"

namespace edgewise::gpu_acc {

struct Device;

/// A kernel with its arguments set.
struct Call {
  Handle<cl_kernel> kernel;
  std::vector<Buffer> memory;  ///< What the arguments refer to, which a kernel does not keep alive.
  std::array<size_t, 3> global{};
  std::array<size_t, 3> local{};
  /// The arguments that are set for each run: a cache's copy, or its capacity.
  struct CacheArgument {
    cl_uint index;
    size_t cache;
    bool is_capacity;
  };
  std::vector<CacheArgument> caches;
};

/// What one step asks of the device, in this order.
struct Commands {
  std::vector<Buffer> uploads;  ///< One for each of the step's inputs.
  std::vector<Call> calls;
  std::vector<Buffer> downloads;  ///< One for each of its outputs.
  bool waits = false;
};

/// One session's line to a device, and its working memory there. For one thread at a time.
class Queue {
 public:
  explicit Queue(std::shared_ptr<Device> device);

  Device& device() const { return *device_; }

  /// Returns once the commands are enqueued, unless they wait. The operands must stay until some commands have waited.
  void run(const Commands& commands, const Operands& operands);
  /// Always waits. Returns the time that the device spent, by its own clock.
  double run_timed(const Commands& commands, const Operands& operands);

  /// These two wait.
  void write(const Buffer& buffer, size_t offset, std::span<const std::byte> bytes);
  void copy(const Buffer& from, const Buffer& to, size_t size);

  /// The constant with this key, which `upload` makes unless some step still holds it.
  Buffer table(const std::string& key, FunctionRef<Buffer()> upload);

  /// Distinct buffers of at least these sizes. Partitions run one at a time and keep nothing between runs, so those of
  /// a session share buffers, whichever input shapes they are for.
  std::vector<Buffer> borrow(const std::vector<size_t>& sizes);

 private:
  Handle<cl_command_queue> make_queue(cl_command_queue_properties properties) const;
  void enqueue(cl_command_queue queue, const Commands& commands, const Operands& operands,
               std::vector<Handle<cl_event>>* events);

  struct Lent {
    size_t size;
    Buffer::weak_type buffer;
  };

  std::shared_ptr<Device> device_;
  Handle<cl_command_queue> plain_;
  Handle<cl_command_queue> timed_;  ///< Made when first needed: timestamps slow some drivers down.
  int unflushed_ = 0;
  std::vector<Lent> lent_;
  std::map<std::string, Buffer::weak_type> tables_;
};

}  // namespace edgewise::gpu_acc
