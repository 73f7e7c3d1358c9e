// What the commands that write a .tflite file share.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/common/feed.h"
#include "cli/common/options.h"
#include "convert/convert.h"
#include "media/json.h"

namespace edgewise::cli {

struct WritingOptions {
  ModelOptions model;
  bool json = false;
  std::string file;
  InputOptions inputs;  ///< Those that are named are fixed.
  ConvertOptions conversion;
};

/// MODEL, -o, and the flags that shape the file. `usual_types` is the default of --input-type, for the help.
void add_writing_flags(Parser& parser, WritingOptions& options, const std::string& usual_types);

/// Refuses an output that would replace one of the inputs, or a file of another kind.
OverwriteGuard claim_output(const LoadedModel& model, const WritingOptions& options);

/// The conversion that the parsed flags ask for, less its fixed inputs.
ConvertOptions conversion_options(const WritingOptions& options);
/// The values that --input gives. Inputs in `carried` stay inputs, even if they are named.
std::map<std::string, Tensor> read_fixed_inputs(const std::shared_ptr<const LoadedModel>& model,
                                                const ModelMetadata& metadata, const WritingOptions& options,
                                                KindsRead& kinds, const std::vector<std::string>& carried = {});

/// What a file holds, as text and as JSON fields.
struct FileSummary {
  std::string text;
  Json fields;
};

/// Checks that the content loads, and only then writes it.
FileSummary save_model(const WritingOptions& options, const std::string& content);

}  // namespace edgewise::cli
