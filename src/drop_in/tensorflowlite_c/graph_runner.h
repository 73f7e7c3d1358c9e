#pragma once

#include <deque>
#include <string>
#include <vector>

#include "drop_in/tensorflowlite_c/reporter.h"
#include "drop_in/tensorflowlite_c/shown_tensor.h"
#include "edgewise/session.h"

namespace edgewise::lite {

/// A session with TFLite's manners: what an interpreter and a signature runner have in common.
/// The tensors' addresses last until their shapes change, since programs keep them from run to run.
class GraphRunner {
 public:
  GraphRunner(Session session, Reporter reporter);

  const Reporter& reporter() const { return reporter_; }
  Session& session() { return session_; }
  // These give null for an index that is out of range.
  abi::Tensor* input(size_t index) { return index < inputs_.size() ? inputs_[index].get() : nullptr; }
  abi::Tensor* output(size_t index) { return index < outputs_.size() ? outputs_[index].get() : nullptr; }

  Status resize_input(size_t index, const int* dimensions, int rank);
  Status allocate();
  Status invoke();

 private:
  Session session_;
  Reporter reporter_;
  std::deque<ShownTensor> inputs_;
  std::deque<ShownTensor> outputs_;
  std::vector<Tensor> results_;
};

}  // namespace edgewise::lite
