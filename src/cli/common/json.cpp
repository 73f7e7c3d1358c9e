#include "cli/common/json.h"

#include "cli/common/feed.h"
#include "edgewise/edgewise.h"

namespace edgewise::cli {

std::string json_document(const Json& fields) {
  Json json = {{"format_version", kJsonFormatVersion}, {"edgewise_version", version()}};
  json.update(fields);
  return json.dump() + "\n";
}

Json type_json(const TensorType& type) {
  Json json = {{"type", name_of(type.element)}, {"shape", type.shape}};
  if (const Quantization& quantization = type.quantization; !quantization.empty()) {
    json.set("quantization",
             {{"scales", quantization.scales}, {"zero_points", quantization.zero_points}, {"axis", quantization.axis}});
  }
  return json;
}

Json tensor_json(const std::string& name, const TensorType& type) {
  Json json = {{"name", name}};
  json.update(type_json(type));
  return json;
}

Json input_json(const FedInput& input) {
  Json json = tensor_json(input.name, input.type);
  json.set("source", input.source ? Json(*input.source) : Json());
  json.set("notes", input.notes);
  return json;
}

}  // namespace edgewise::cli
