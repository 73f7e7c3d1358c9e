// The part of `inspect` that --target adds.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "aot/interpreted.h"
#include "aot/target.h"
#include "cli/common/options.h"
#include "media/json.h"

namespace edgewise::cli {

/// What a model needs on a microcontroller, compiled and interpreted; or why it cannot run that way.
class MicroInspection {
 public:
  MicroInspection(const std::shared_ptr<const LoadedModel>& model, const ModelOptions& options,
                  const std::string& target);

  std::string text() const;
  Json json() const;
  /// Throws if it can run in neither way.
  void require_runnable() const;

 private:
  const aot::Target& target_;
  int64_t arena_bytes_ = 0;
  int64_t weight_bytes_ = 0;
  std::string why_not_compiled_;
  aot::InterpreterNeeds needs_;
  std::string why_not_interpreted_;
};

}  // namespace edgewise::cli
