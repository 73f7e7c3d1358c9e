#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <span>

#include "drop_in/onnxruntime/options.h"
#include "drop_in/onnxruntime/ports.h"

namespace edgewise::ort {

/// OrtSession. Threads may run it at once, and do so side by side while there are cores to spare.
class SharedSession {
 public:
  SharedSession(Model model, const Environment& environment, const Options* options);

  const Model& model() const { return model_; }
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  TypeInfo input_type(size_t index) const;
  TypeInfo output_type(size_t index) const;

  /// An output that is null on entry gets a new value, and any other is filled. After a failure, none is new.
  void run(const RunOptions* options, std::span<const char* const> input_names, std::span<const Value* const> inputs,
           std::span<const char* const> output_names, std::span<Value*> outputs);

 private:
  class Lease;

  TypeInfo with_fixed_dimensions(TypeInfo type) const;

  Model model_;
  Options options_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  mutable std::once_flag inferring_;
  mutable std::vector<TensorInfo> inferred_outputs_;

  std::mutex mutex_;
  std::condition_variable returned_;
  std::list<Session> idle_;
  size_t unmade_ = 0;  ///< How many more sessions the cores have room for.
};

}  // namespace edgewise::ort
