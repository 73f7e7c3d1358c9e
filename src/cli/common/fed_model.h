#pragma once

#include <iosfwd>
#include <memory>
#include <optional>
#include <vector>

#include "cli/common/feed.h"
#include "cli/common/streaming.h"
#include "media/interpret.h"
#include "runtime/entry_point.h"

namespace edgewise::cli {

/// A runner, with what is needed to feed it files and to read its outputs.
struct FedModel {
  /// Warns on `err` about damaged metadata.
  FedModel(std::shared_ptr<const LoadedModel> model, ModelOptions options, const std::vector<Assignment>& carry,
           std::ostream& err);

  /// The inputs that the outputs depend on, and that are neither named nor carried.
  std::vector<size_t> open_inputs(const InputOptions& inputs) const;
  /// Throws UsageError unless each input has values, is carried, or is not needed. Those in `filled` count as given.
  Feed feed(const InputOptions& inputs, const std::vector<size_t>& filled = {}, KindsRead kinds = {});
  /// With advice on --shape if it fails.
  void run();

  /// Knows the model alone: the caller adds the user's word and the picture.
  OutputGuide guide() const;
  /// Of the outputs that are not carried.
  std::vector<const Tensor*> shown_outputs() const;

  ModelOptions options;
  std::unique_ptr<Runner> runner;
  EntryPoint entry;
  ModelMetadata metadata;
  std::vector<Carry> carries;
  std::vector<size_t> shown;
  std::vector<bool> is_needed;  ///< For each input.
};

/// Nothing for a blank path.
std::optional<LabelFile> read_labels(const std::string& path);
/// A path as an input's source, which must not be taken for numbers.
std::string as_source(const std::string& path);
/// An error's message without the names of the input and of the file, for a row that gives them.
std::string cause_within(const std::string& path, const std::exception& error);

}  // namespace edgewise::cli
