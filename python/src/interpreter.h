#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "python/src/convert.h"
#include "runtime/runner.h"

namespace edgewise::python {

/// What stands behind `edgewise.tflite.Interpreter`: tensors go by their index in the file, and errors have TFLite's
/// types and words. Calls from several threads take turns.
class Interpreter {
 public:
  Interpreter(std::shared_ptr<const LoadedModel> model, SessionOptions options, bool preserve_all_tensors);

  void allocate_tensors();
  void set_tensor(int64_t index, nb::handle value);
  void invoke();
  nb::object get_tensor(int64_t index, int64_t graph);
  void reset_all_variables();

  void resize_input(int64_t index, const Shape& shape, bool strict);
  Shape shape(int64_t index, int64_t graph);
  /// While the array or anything made from it lives, calls that could move or change the tensor are refused.
  nb::object view(int64_t index);
  /// Resizes, allocates, sets, invokes and gets as one step.
  nb::list call(int64_t graph, const std::vector<int64_t>& inputs, const nb::tuple& values,
                const std::vector<int64_t>& outputs);

 private:
  /// One graph of the file, as its callers see it.
  struct Subgraph {
    size_t number;
    const SourceGraph* source;
    std::vector<Shape> input_shapes;
    std::vector<TensorId> outputs;   ///< Every tensor that is kept for reading.
    std::unique_ptr<Runner> runner;  ///< Made on first allocation: a model that cannot run can still be described.
    bool allocated = false;
    bool invoked = false;                             ///< Since it was allocated, with success or not.
    std::vector<std::optional<TensorType>> forecast;  ///< Of each tensor; empty until it is needed.
  };

  Subgraph& subgraph(int64_t number);
  /// Checks both indices.
  Subgraph& holder_of(int64_t index, int64_t graph);
  void require_no_views() const;
  void open(Subgraph& graph);
  void allocate(Subgraph& graph);
  static void run(Subgraph& graph);
  static void resize(Subgraph& graph, int64_t index, const Shape& shape);
  static void set(Subgraph& graph, int64_t index, const Array& array);
  static nb::object get(Subgraph& graph, int64_t index);
  /// The input or variable with this index. Null for any other tensor, and before allocation.
  static Tensor* writable(Subgraph& graph, int64_t index);
  /// Null unless the tensor is kept, and has a shape and memory.
  static const Tensor* computed(const Subgraph& graph, int64_t index);
  /// For a kept tensor that only a run can compute, such as one behind a branch. Null if its shape depends on values.
  static const TensorType* expected_type(Subgraph& graph, int64_t index);
  /// Like TFLite, leaves resource variables as they are.
  static void reset_variables(Subgraph& graph);

  std::shared_ptr<const LoadedModel> model_;
  SessionOptions options_;
  std::vector<Subgraph> graphs_;
  ForkSafeMutex mutex_{kSessionForkedInUse};
  size_t views_ = 0;  ///< Guarded by the GIL.
};

}  // namespace edgewise::python
