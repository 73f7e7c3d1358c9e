// What `eval` shares with `quantize --eval` and with Python's `evaluate`.
#pragma once

#include "cli/evaluate/scores.h"

namespace edgewise::cli {

struct DataOptions {
  std::string labels;
  std::string images;
  bool ignores_labels = false;

  /// --labels, --images and --no-labels.
  void add_flags(Parser& parser);
  Dataset prepared(Dataset data) const;
  Dataset read(const std::string& path, const InputOptions& inputs) const;
};

/// The flags that say how models run, and how they are fed and judged.
struct EvalOptions {
  ModelOptions model;
  InputOptions inputs;
  DataOptions data;

  void add_flags(Parser& parser);
};

/// "1.5%", or a fraction below 1. Throws UsageError.
double parse_share(const std::string& flag, const std::string& text);

}  // namespace edgewise::cli
