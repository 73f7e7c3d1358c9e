#pragma once

#include <map>
#include <memory>
#include <string>

#include "backends/weight_cache.h"
#include "base/bytes.h"
#include "base/os/fork.h"
#include "formats/reader.h"
#include "graph/constant_folder.h"
#include "graph/source.h"

namespace edgewise {

/// What stands behind a Model: the file's content, and the caches that all its sessions share.
class LoadedModel {
 public:
  /// The contents of an ONNX model's external data, by the names that the model gives them.
  using ExternalFiles = std::map<std::string, Bytes>;

  /// The result does not depend on the file or its external data: see base/os/snapshot.h.
  static std::shared_ptr<const LoadedModel> load(const std::string& path);
  static std::shared_ptr<const LoadedModel> from_bytes(const Bytes& file, ExternalFiles external = {});
  /// For an ONNX model: another from the same file.
  std::shared_ptr<const LoadedModel> overriding(const onnx::Overrides& overrides) const;

  /// `name` stands before every error message. Validates the source.
  LoadedModel(std::string name, Bytes file, SourceModel source, ExternalFiles external = {});

  const std::string& name() const { return name_; }
  const Bytes& file() const { return file_; }
  const ExternalFiles& external_files() const { return external_; }
  const SourceModel& source() const { return source_; }
  /// Throws InvalidArgument, listing the signatures that there are.
  const SourceSignature& signature(std::string_view name) const;

  ConstantFolder& folder() const { return folder_; }
  WeightCache& weights() const { return weights_; }
  /// Spans any use of those two caches, or of the constants' recipes, since all of them have locks.
  ForkGuard& planning() const { return planning_; }

 private:
  std::string name_;
  Bytes file_;
  ExternalFiles external_;
  SourceModel source_;
  mutable ConstantFolder folder_;
  mutable WeightCache weights_;
  mutable ForkGuard planning_{
      "another thread was planning this model when the process forked; load it again in the child"};
};

/// The message for a name that is none of a model's inputs, outputs or signatures.
std::string no_such_name(std::string_view kind, std::string_view name, const std::vector<std::string>& known);

}  // namespace edgewise
