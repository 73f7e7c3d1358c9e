// --front-end, which puts a model that makes audio features before the one that is given.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/common/parser.h"
#include "media/metadata.h"
#include "runtime/entry_point.h"
#include "runtime/loaded_model.h"

namespace edgewise::cli {

struct FrontEndOptions {
  std::string path;
  std::optional<int64_t> step;

  void add_flags(Parser& parser);
  /// The model, with the front end before it if there is one.
  std::shared_ptr<const LoadedModel> load(const std::string& model_path) const;
  /// A front end takes 16 kHz, and what the model says of its input no longer holds.
  void describe_input(ModelMetadata& metadata, const EntryPoint& entry) const;
};

}  // namespace edgewise::cli
