// From the flags that all commands share to a runner.
#pragma once

#include <iosfwd>
#include <memory>
#include <optional>

#include "cli/common/options.h"
#include "media/labels.h"
#include "media/metadata.h"
#include "runtime/entry_point.h"
#include "runtime/runner.h"

namespace edgewise::cli {

/// A runner whose inputs have the shapes that --shape gives, and otherwise the smallest that fit one another.
std::unique_ptr<Runner> open_runner(std::shared_ptr<const LoadedModel> model, const ModelOptions& options);

/// An input as its values must fit it: as declared, or with the shape that --shape gave.
TensorInfo wanted_input(const Runner& runner, size_t index, const ModelOptions& options);

/// Blank, unless the model leaves some input's size free and --shape did not set it: then it says so.
std::string shape_advice(Runner& runner, const ModelOptions& options);
/// Throws the error again, with that advice if a shape may be to blame.
[[noreturn]] void fail_with_shape_advice(const Error& error, Runner& runner, const ModelOptions& options);

/// What a model that was loaded from a file says, and what the files beside it add. Warns on `err` about whatever was
/// damaged.
ModelMetadata read_metadata_aloud(const LoadedModel& model, size_t graph, std::ostream& err);
std::optional<LabelFile> packed_labels(const TensorMetadata& metadata);

}  // namespace edgewise::cli
