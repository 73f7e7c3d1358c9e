#include "runtime/loaded_model.h"

#include <algorithm>
#include <new>

#include "base/os/file.h"
#include "base/os/snapshot.h"
#include "base/text.h"
#include "formats/onnx/external_data.h"

namespace edgewise {
namespace {

/// What a file that is no model seems to be, if it is one of the usual mistakes.
std::string_view impostor(std::string_view content) {
  struct Mark {
    std::string_view prefix;
    std::string_view meaning;
  };
  constexpr Mark kMarks[] = {
      {"version https://git-lfs", "it is a Git LFS pointer; run 'git lfs pull' to get the model"},
      {"<", "it looks like an HTML or XML page; the download probably failed"},
      {"PK\x03\x04", "it is a zip archive, as PyTorch and Keras checkpoints are; unpack or export it first"},
      {"\x1f\x8b", "it is compressed with gzip; unpack it first"},
      {"\x89HDF", "it is an HDF5 file, as older Keras models are; convert it first"},
      {"\x89PNG", "it is a PNG image"},
      {"\xff\xd8\xff", "it is a JPEG image"},
  };
  if (content.empty()) return "it is empty";
  const std::string_view text =
      content.substr(std::min(content.find_first_not_of(" \t\r\n\xef\xbb\xbf"), content.size()));
  const auto* mark = std::ranges::find_if(kMarks, [&](const Mark& m) { return text.starts_with(m.prefix); });
  return mark != std::end(kMarks) ? mark->meaning : "";
}

SourceModel read_source(const Bytes& file, onnx::ExternalData& external, const onnx::Overrides& overrides) {
  if (tflite::recognises(file)) return tflite::read(file);
  if (onnx::recognises(file)) return onnx::read(file, external, overrides);
  const std::string_view guess = impostor(file.text());
  fail(ErrorKind::InvalidModel, "not a TFLite or ONNX model{}{}", guess.empty() ? "" : ": ", guess);
}

std::shared_ptr<const LoadedModel> parse(const std::string& name, const Bytes& file, onnx::ExternalData external,
                                         const onnx::Overrides& overrides = {}) {
  try {
    SourceModel source = read_source(file, external, overrides);
    release_pages(file);  // Reading the fields that lie between weights has mapped the weights too.
    return std::make_shared<const LoadedModel>(name, file, std::move(source), external.files());
  } catch (const Error& error) {
    throw with_context(error, name);
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::Runtime, "{}: out of memory", name);
  }
}

}  // namespace

std::shared_ptr<const LoadedModel> LoadedModel::load(const std::string& path) {
  return parse(path, snapshot_file(path), onnx::ExternalData(path));
}

std::shared_ptr<const LoadedModel> LoadedModel::from_bytes(const Bytes& file, ExternalFiles external) {
  return parse("model in memory", file, onnx::ExternalData(std::move(external)));
}

std::shared_ptr<const LoadedModel> LoadedModel::overriding(const onnx::Overrides& overrides) const {
  return parse(name_, file_, onnx::ExternalData(external_), overrides);
}

LoadedModel::LoadedModel(std::string name, Bytes file, SourceModel source, ExternalFiles external)
    : name_(std::move(name)), file_(std::move(file)), external_(std::move(external)), source_(std::move(source)) {
  validate(source_);
}

const SourceSignature& LoadedModel::signature(std::string_view name) const {
  std::vector<std::string> known;
  for (const SourceSignature& signature : source_.signatures) {
    if (signature.name == name) return signature;
    known.push_back(signature.name);
  }
  fail(ErrorKind::InvalidArgument, "{}: {}", name_, no_such_name("signature", name, known));
}

std::string no_such_name(std::string_view kind, std::string_view name, const std::vector<std::string>& known) {
  constexpr size_t kMostListed = 12;
  const std::vector listed(known.begin(), known.begin() + static_cast<ptrdiff_t>(std::min(known.size(), kMostListed)));
  const std::string more = known.size() > kMostListed ? fmt::format(" and {} more", known.size() - kMostListed) : "";
  return fmt::format("there is no {} '{}'{}; the model has {}{}", kind, name, suggestion(name, known),
                     known.empty() ? "none" : "'" + join(listed, "', '") + "'", more);
}

}  // namespace edgewise
