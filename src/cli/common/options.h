// The options that several commands share, and their flags.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "cli/common/parser.h"
#include "edgewise/session.h"
#include "media/image_input.h"
#include "media/overwrite_guard.h"
#include "runtime/input_shapes.h"

namespace edgewise::cli {

inline constexpr int64_t kLargestCount = 1'000'000'000;

struct ModelOptions {
  std::string path;
  SessionOptions session{.wait_for_accelerators = true};  ///< A measurement is of the plan that lasts.
  std::vector<ShapeChoice> shapes;
};

struct InputOptions {
  std::vector<std::string> by_position;
  std::vector<Assignment> named;
  ImageOptions image;
  bool raw = false;
  std::optional<int> sample_rate;
  std::optional<int64_t> window;
  std::optional<int64_t> hop;
};

/// --shape, --signature and --outputs.
void add_graph_flags(Parser& parser, ModelOptions& model);
/// Those, after MODEL and --json: for a command that reads a model, and chooses no backend.
void add_model_flags(Parser& parser, ModelOptions& model, bool& json);
/// Where the accelerators' libraries are.
void add_driver_flags(Parser& parser, SessionOptions& session);
/// Those, with --exact, --fp16 and the like, without --backends and --threads.
void add_backend_option_flags(Parser& parser, SessionOptions& session);
/// Those, with --backends and --threads.
void add_running_flags(Parser& parser, SessionOptions& session);
/// All of the above.
void add_common_flags(Parser& parser, ModelOptions& model, bool& json);

/// --normalize and the others that say how a file becomes a tensor.
void add_preprocessing_flags(Parser& parser, InputOptions& inputs);
/// Those, after the inputs by position and by name.
void add_input_flags(Parser& parser, InputOptions& inputs);
void add_streaming_flags(Parser& parser, InputOptions& inputs, std::vector<Assignment>& carry);
/// Knows the model's own file, and those that the inputs name.
OverwriteGuard guard_of_inputs(const std::string& model, const InputOptions& inputs);
/// After parsing.
void check_streaming_flags(const InputOptions& inputs, const std::vector<Assignment>& carry);

}  // namespace edgewise::cli
