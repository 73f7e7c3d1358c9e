// What the commands that write a .tflite file share.
#pragma once

#include <string>
#include <vector>

#include "cli/common/options.h"
#include "convert/convert.h"
#include "measure/json.h"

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

/// The conversion that the parsed flags ask for. Inputs in `carried` stay inputs, even if they are named.
ConvertOptions conversion_options(const std::shared_ptr<const LoadedModel>& model, const WritingOptions& options,
                                  const std::vector<std::string>& carried = {});

/// What a file holds, as text and as JSON fields.
struct FileSummary {
  std::string text;
  Json fields;
};

/// Checks that the content loads, and only then writes it.
FileSummary save_model(const WritingOptions& options, const std::string& content);

}  // namespace edgewise::cli
