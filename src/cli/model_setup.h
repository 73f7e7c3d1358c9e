// From the flags that all commands share to a runner.
#pragma once

#include <memory>

#include "cli/options.h"
#include "runtime/entry_point.h"
#include "runtime/runner.h"

namespace edgewise::cli {

/// The graph and the tensors that --signature and --outputs choose, in the order of a runner's inputs and outputs.
EntryPoint entry_point(const LoadedModel& model, const SessionOptions& options);

/// A runner whose inputs have the shapes that --shape gives.
std::unique_ptr<Runner> open_runner(std::shared_ptr<const LoadedModel> model, const ModelOptions& options);

/// An input as its values must fit it: as declared, or with the shape that --shape gave.
TensorInfo wanted_input(const Runner& runner, size_t index, const ModelOptions& options);

/// Advice for when a model fails with some input's free dimensions left at their default; otherwise blank.
std::string shape_advice(Runner& runner, size_t index, const ModelOptions& options);

}  // namespace edgewise::cli
