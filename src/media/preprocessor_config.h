// What the files that are published beside a model say about its input.
#pragma once

#include <string>
#include <vector>

#include "media/metadata.h"

namespace edgewise {

/// Those of Hugging Face's preprocessor_config.json and timm's config.json that lie beside a model, or beside the
/// folder named onnx that holds it. The one to believe comes first.
std::vector<std::string> config_files_of(const std::string& model_path);

/// Adds to each of the graph's inputs what those files say and the model itself does not. The model may run without
/// them, so a file that cannot be understood is not thrown, but recorded in `config_fault`.
void add_config_files(const std::string& model_path, const SourceGraph& graph, ModelMetadata& metadata);

}  // namespace edgewise
