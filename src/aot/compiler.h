// Compiling a model ahead of time, to C for a microcontroller.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "aot/schedule.h"
#include "aot/target.h"
#include "edgewise/session.h"
#include "runtime/loaded_model.h"

namespace edgewise::aot {

struct Port {
  std::string name;
  TensorType type;
  int64_t offset = 0;  ///< In the arena.
};

/// A model, the part of it to run, and its inputs' shapes.
struct Subject {
  std::shared_ptr<const LoadedModel> model;
  SessionOptions session;  ///< Only the signature and the outputs count.
  std::vector<TensorType> inputs;
  std::optional<DataType> input_type;  ///< What a bundle takes in place of real values: int8 or uint8.

  /// The outputs of CpuRef, for each of several runs on the same values, one after another.
  std::vector<Tensor> run_on_host(const std::vector<Tensor>& values, int runs) const;
  /// What a self-test feeds it, or a bundle with these inputs.
  std::vector<Tensor> test_inputs(std::span<const Port> ports = {}) const;
};

/// All that a bundle's files are written from.
struct CompiledModel : Schedule {
  const Target* target = nullptr;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  int64_t arena_bytes = 0;
  /// The steps by which an integer output may differ from the host's: 0, unless floats are computed on the way.
  int tolerance = 0;
  bool is_from_tflite = false;

  /// The constants, in an order that needs no padding between them.
  std::vector<const ConstantArray*> weights() const;
  int64_t weight_bytes() const;
  /// The layer at which the most bytes are in use.
  size_t peak_layer() const;
};

/// Throws Unsupported with one list of all the operators that have no kernel. If the arena would exceed the
/// limit, layers run by rows: as few as make it fit or, if none do, so that it is least.
CompiledModel compile(const Subject& subject, const Target& target, int64_t ram_limit = INT64_MAX);

}  // namespace edgewise::aot
