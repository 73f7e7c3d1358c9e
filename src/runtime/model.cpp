#include "edgewise/model.h"

#include "edgewise/edgewise.h"
#include "runtime/entry_point.h"
#include "runtime/output_shapes.h"

namespace edgewise {

std::string_view version() { return EDGEWISE_VERSION; }

Model Model::load(const std::string& path) { return Model(LoadedModel::load(path)); }

Model Model::from_bytes(std::span<const std::byte> bytes) {
  return Model(LoadedModel::from_bytes(Bytes::copy_of(bytes.data(), bytes.size())));
}

std::vector<TensorInfo> Model::inputs() const {
  const EntryPoint main = EntryPoint::of_signature(*loaded_, "");
  return main.describe(*loaded_, main.inputs);
}

std::vector<TensorInfo> Model::outputs() const {
  const EntryPoint main = EntryPoint::of_signature(*loaded_, "");
  return main.describe(*loaded_, main.outputs);
}

std::vector<TensorInfo> Model::inferred_outputs() const { return edgewise::inferred_outputs(*loaded_); }

std::vector<Signature> Model::signatures() const {
  std::vector<Signature> result;
  for (const SourceSignature& signature : loaded_->source().signatures) {
    const EntryPoint entry{signature};
    result.push_back({entry.name, entry.describe(*loaded_, entry.inputs), entry.describe(*loaded_, entry.outputs)});
  }
  return result;
}

std::map<std::string, std::string> Model::metadata() const {
  std::map<std::string, std::string> result;
  for (const auto& [name, value] : loaded_->source().metadata) result.emplace(name, value.text());
  return result;
}

std::map<std::string, std::string> Model::properties() const {
  std::map<std::string, std::string> result = loaded_->source().properties;
  result["format"] = loaded_->source().format;
  return result;
}

std::vector<EncodedValue> Model::encoded_values() const { return loaded_->source().encoded; }

}  // namespace edgewise
