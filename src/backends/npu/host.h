// TFLite's side of the delegate interface, for one application of a vendor's delegate.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "backends/npu/subsets.h"
#include "backends/npu/vendor_delegate.h"
#include "base/function_ref.h"

namespace edgewise::npu {

/// It has a delegate of its own, since some keep one graph's buffers in theirs. Throws Unsupported, with the delegate's
/// words, if that fails.
class Host {
 public:
  /// The delegate is shown the operators of `plan`, under their indices in the graph.
  Host(const Library& library, const tflite::TfliteGraph& graph, std::map<std::string, Bytes> metadata,
       std::vector<int> plan);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  /// The operators that the delegate claims. It is given no kernels to make, so it compiles nothing.
  std::set<int> ask();
  /// Instead of `ask`: has the delegate make and prepare kernels for the whole plan, and gives their tensors memory.
  void start(int threads, bool fp16);

  /// These throw Runtime.
  void invoke();
  std::byte* memory(TensorId id, size_t bytes);

 private:
  struct Callbacks;
  struct Partition {
    explicit Partition(abi::Delegate* delegate, const Subset& subset);

    abi::OwnedArray<int> nodes;
    abi::OwnedArray<int> inputs;
    abi::OwnedArray<int> outputs;
    abi::DelegateParams params;
  };

  void call(ErrorKind failure, std::string_view stage, FunctionRef<abi::Status()> action);
  void apply_delegate();
  abi::Status replace(const abi::Registration& registration, std::span<const int> nodes);
  void allocate(const abi::Node& kernel);

  VendorDelegate delegate_;
  ShownGraph graph_;
  std::map<std::string, Bytes> metadata_;
  std::vector<int> plan_;
  std::vector<int> results_;
  size_t first_kernel_;  ///< Among the graph's nodes.
  abi::Context context_;
  bool makes_kernels_ = false;
  std::set<int> claimed_;
  std::string errors_;
  std::string_view unfitness_;  ///< Why this delegate cannot be hosted at all. Coral's ignores a callback's status.
  std::map<int, void*> external_contexts_;
  abi::OwnedArray<int> shown_plan_;
  std::deque<Partition> partitions_;  ///< All that the delegate has been shown.
  std::vector<abi::DelegateParams> preview_;
  std::map<int, std::shared_ptr<std::byte>> memory_;
};

}  // namespace edgewise::npu
