#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace edgewise::onnx {

/// The files beside a model that hold its weights. One snapshot is taken of each.
///
/// A model is untrusted, so it may name only regular files that, after following links, lie inside its own folder. If
/// the model is itself a link, as in a download cache, files right beside its target count as well.
class ExternalData {
 public:
  /// With an empty path, all external data is refused.
  explicit ExternalData(std::string model_path) : model_path_(std::move(model_path)) {}
  /// The files' contents by location, in place of a folder.
  explicit ExternalData(std::map<std::string, Bytes> files) : files_(std::move(files)) {}

  const Bytes& file(const std::string& location);
  /// Of the files asked for so far.
  std::vector<std::string> locations() const;
  const std::map<std::string, Bytes>& files() const { return files_; }

 private:
  std::string model_path_;
  std::map<std::string, Bytes> files_;
  std::map<std::string, Bytes> snapshots_;  ///< By resolved path, which many locations may spell.
};

}  // namespace edgewise::onnx
