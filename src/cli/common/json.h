// What every command's --json shares. docs/cli.md describes the fields.
#pragma once

#include <string>

#include "edgewise/tensor.h"
#include "media/json.h"

namespace edgewise::cli {

struct FedInput;

/// Raised when a field is removed or changes its meaning; adding one leaves it alone.
inline constexpr int kJsonFormatVersion = 1;

/// The versions, then the fields, ending in a newline.
std::string json_document(const Json& fields);

Json type_json(const TensorType& type);
Json tensor_json(const std::string& name, const TensorType& type);
Json input_json(const FedInput& input);

}  // namespace edgewise::cli
