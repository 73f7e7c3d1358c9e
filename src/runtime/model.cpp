#include "edgewise/model.h"

#include "edgewise/edgewise.h"
#include "runtime/entry_point.h"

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

}  // namespace edgewise
