// The table of TFLite's operators.
#pragma once

#include <string>

#include "formats/tflite/operator_view.h"

namespace edgewise::tflite {

struct OperatorRow {
  int32_t code;
  std::string_view name;  ///< For a custom operator, its custom code.
  void (*lower)(Lowering&, const OperatorView&) = nullptr;
  std::string_view lowers_to;
  /// How many inputs the lowering can read. A later one is refused.
  size_t most_inputs = 0;
  /// Bit i is set if input i holds state that the operator updates.
  uint64_t state_inputs = 0;
  /// Bit i is set if output i is only working memory for TFLite's kernel. Any other that is not given is refused.
  uint64_t scratch_outputs = 0;
};

/// Null for an operator that the table does not even name.
const OperatorRow* find_row(const TfliteOperator& op);
/// Null unless a builtin has this name.
const OperatorRow* find_row(std::string_view name);
std::string name_of(const TfliteOperator& op);

}  // namespace edgewise::tflite
