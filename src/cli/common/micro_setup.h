// What the commands for microcontrollers share.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "aot/emulator.h"
#include "base/function_ref.h"
#include "cli/common/options.h"
#include "media/json.h"
#include "runtime/runner.h"

namespace edgewise::cli {

/// Throws UsageError, listing the targets.
const aot::Target& parse_target(const std::string& name);

/// As open_runner, but a model with unknown operators is refused with all else that the target lacks.
std::unique_ptr<Runner> open_for_target(const ModelOptions& options, const aot::Target& target,
                                        const std::shared_ptr<const LoadedModel>& model);
/// With the shapes that the runner's inputs have.
aot::Subject subject_of(Runner& runner, const ModelOptions& options, std::shared_ptr<const LoadedModel> model);
/// As aot::compile, with advice on --shape where that may help.
aot::CompiledModel compile_with_advice(const aot::Subject& subject, const aot::Target& target, Runner& runner,
                                       const ModelOptions& options, int64_t ram_limit = INT64_MAX);

/// The message of the Unsupported error that the action throws; blank if it throws none.
std::string refusal_of(FunctionRef<void()> action);
/// Whether the options leave the graph as the file has it, which is how the interpreter takes it.
bool is_whole_model(const ModelOptions& options);

/// A measurement's totals, as a label and a value for each.
std::vector<std::pair<std::string, std::string>> measurement_rows(const aot::Measurement& measurement);
Json measurement_json(const aot::Measurement& measurement);
/// Says what was counted, and on which machine.
std::string emulation_note(const aot::Target& target);
/// A node's name, short enough for a table.
std::string brief_name(const std::string& name);

}  // namespace edgewise::cli
