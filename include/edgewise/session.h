#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "edgewise/custom_operator.h"
#include "edgewise/model.h"
#include "edgewise/tensor.h"

namespace edgewise {

class Runner;

struct SessionOptions {
  /// In priority order and any letter case, with CpuRef implied last. Default: EDGEWISE_BACKENDS, else CpuAcc.
  std::vector<std::string> backends;
  /// Counts the calling thread. 0 takes every core that the process may use.
  int threads = 1;
  /// Integer nodes give CpuRef's bits on every backend. Default: EDGEWISE_EXACT.
  std::optional<bool> exact;
  /// Fail rather than fall back to a backend that is not listed. Default: EDGEWISE_STRICT.
  std::optional<bool> strict;
  /// Lets convolution and dense layers multiply and sum in float16 where the hardware can: quicker, and less accurate.
  bool fp16 = false;
  /// A run that takes longer, planning included, ends as if cancelled. 0 sets no limit.
  double timeout_seconds = 0;
  /// An accelerator keeps only this many partitions, the largest. 0 sets no limit.
  int max_delegated_partitions = 0;
  /// An accelerator leaves partitions of fewer nodes to the next backend.
  int min_nodes_per_partition = 0;
  /// The OpenCL driver or loader for GpuAcc. Default: EDGEWISE_OPENCL_LIBRARY, else the usual places.
  std::string opencl_library;
  /// Its device: a number from `edgewise devices`, or a part of its name. Default: EDGEWISE_OPENCL_DEVICE, else the
  /// first GPU.
  std::string opencl_device;
  /// With `auto`, the first run waits for an accelerator's kernels to be built. Otherwise the CPU answers meanwhile.
  bool wait_for_accelerators = false;
  /// The vendor's TFLite delegate for Npu. Default: EDGEWISE_NPU_DELEGATE, else the usual places. Naming one makes
  /// Npu,CpuAcc the default backends.
  std::string npu_delegate;
  /// Its keys and values. Default: EDGEWISE_NPU_OPTIONS.
  std::vector<std::pair<std::string, std::string>> npu_options;
  /// The signature to run. Default: the main graph.
  std::string signature;
  /// Tensors to compute in place of the graph's own outputs. Nodes that they do not need are left out.
  std::vector<std::string> outputs;
  std::vector<CustomOperator> custom_operators;
  /// Pairs of an output and the input that it becomes in the next run, such as {"present.*", "past_key_values.*"}.
  /// The session keeps them inside, so they are not among its inputs and outputs, and appends to attention's caches in
  /// place. They start as zeros, or as empty if they grow.
  std::vector<std::pair<std::string, std::string>> carry;
};

/// Runs a model: owns the inputs, the outputs, the working memory and any state. For one thread at a time.
///
///     Session session(Model::load("model.tflite"));
///     std::ranges::copy(pixels, session.input(0).data<float>());
///     session.run();
///     std::span<const float> scores = session.output(0).values<float>();
class EDGEWISE_API Session {
 public:
  explicit Session(const Model& model, const SessionOptions& options = {});
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  size_t input_index(std::string_view name) const;
  size_t output_index(std::string_view name) const;

  /// An input's values, to fill in place. They last from run to run. A free dimension starts as 1.
  Tensor& input(size_t index);
  /// Copies the values in, and takes their shape if the model allows it.
  void set_input(size_t index, const Tensor& values);
  /// Changes an input's shape and zeroes it. Unlike set_input, this may override dimensions that the file fixes.
  void resize_input(size_t index, const Shape& shape);

  /// Plans for the inputs' shapes now, so that the first run does not have to.
  void prepare();
  void run();
  /// Makes the run in progress, if there is one, throw before its next kernel. Any thread may call this.
  /// The session stays usable, though its state is as the run left it.
  void cancel();
  /// Valid until the next run or prepare.
  const Tensor& output(size_t index) const;

  /// Returns variables, recurrent state and carried tensors to their initial values.
  void reset_state();
  /// A session for another signature that shares this one's state and threads. The two must not run at once.
  Session for_signature(std::string_view name) const;

 private:
  explicit Session(std::unique_ptr<Runner> runner);

  std::unique_ptr<Runner> runner_;
};

}  // namespace edgewise
