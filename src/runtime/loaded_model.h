#pragma once

#include <memory>
#include <string>

#include "backends/weight_cache.h"
#include "base/bytes.h"
#include "graph/constant_folder.h"
#include "graph/source.h"

namespace edgewise {

/// What stands behind a Model: the file's content, and the caches that all its sessions share.
class LoadedModel {
 public:
  static std::shared_ptr<const LoadedModel> load(const std::string& path);
  static std::shared_ptr<const LoadedModel> from_bytes(Bytes file);

  /// `name` stands before every error message. Validates the source.
  LoadedModel(std::string name, Bytes file, SourceModel source);

  const std::string& name() const { return name_; }
  const Bytes& file() const { return file_; }
  const SourceModel& source() const { return source_; }
  /// Throws InvalidArgument, listing the signatures that there are.
  const SourceSignature& signature(std::string_view name) const;

  ConstantFolder& folder() const { return folder_; }
  WeightCache& weights() const { return weights_; }

 private:
  std::string name_;
  Bytes file_;
  SourceModel source_;
  mutable ConstantFolder folder_;
  mutable WeightCache weights_;
};

/// The message for a name that is none of a model's inputs, outputs or signatures.
std::string no_such_name(std::string_view kind, std::string_view name, const std::vector<std::string>& known);

}  // namespace edgewise
