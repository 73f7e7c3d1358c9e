#include "media/metadata.h"

#include <algorithm>

#include "base/text.h"
#include "formats/tflite/flat_table.h"
#include "media/notes.h"
#include "media/zip.h"

namespace edgewise {
namespace {

using tflite::FlatTable;

// The slots that we read of each table in TFLite's metadata schema ("M001"). A union's table follows its tag.
// clang-format off
namespace model_slot { enum { kName, kDescription, kVersion, kGraphs, kAuthor, kLicense }; }
namespace graph_slot { enum { kInputs = 2, kOutputs }; }
namespace tensor_slot { enum { kName, kContent = 3, kProcessUnits, kFiles = 6 }; }
namespace union_slot { enum { kTag, kTable }; }
namespace image_slot { enum { kDefaultSize = 1 }; }
namespace size_slot { enum { kWidth, kHeight }; }
namespace box_slot { enum { kIndex, kType, kCoordinates }; }
namespace audio_slot { enum { kSampleRate }; }
namespace normalization_slot { enum { kMean, kDeviation }; }
namespace file_slot { enum { kName, kType = 2 }; }
// clang-format on

enum class Content : uint8_t { Image = 2, Box = 3, Audio = 4 };
enum class ProcessUnit : uint8_t { Normalization = 1 };
enum class FileType : uint8_t { AxisLabels = 2, ValueLabels = 3 };
enum class BoxType : uint8_t { Boundaries = 1 };
enum class Coordinates : uint8_t { Pixels = 1 };

int read_count(const FlatTable& table, int slot) { return std::max(0, table.scalar<int32_t>(slot)); }

std::optional<BoxFormat> read_box_format(const FlatTable& box) {
  if (box.scalar<BoxType>(box_slot::kType) != BoxType::Boundaries) return std::nullopt;
  BoxFormat format{.in_pixels = box.scalar<Coordinates>(box_slot::kCoordinates) == Coordinates::Pixels};
  const std::vector<size_t> index = box.numbers<uint32_t, size_t>(box_slot::kIndex);
  if (!index.empty() && !std::ranges::is_permutation(index, format.positions)) return std::nullopt;
  std::ranges::copy(index, format.positions.begin());
  return format;
}

void read_content(const FlatTable& content, TensorMetadata& result) {
  const auto kind = content.scalar<Content>(union_slot::kTag);
  const FlatTable properties = content.table(union_slot::kTable);
  if (kind == Content::Box) result.box_format = read_box_format(properties);
  if (kind == Content::Audio) result.sample_rate = read_count(properties, audio_slot::kSampleRate);
  if (kind == Content::Image) {
    const FlatTable size = properties.table(image_slot::kDefaultSize);
    result.image_width = read_count(size, size_slot::kWidth);
    result.image_height = read_count(size, size_slot::kHeight);
  }
}

TensorMetadata read_tensor(const FlatTable& tensor) {
  TensorMetadata result{.name = tensor.text(tensor_slot::kName)};
  read_content(tensor.table(tensor_slot::kContent), result);
  for (const FlatTable& unit : tensor.tables(tensor_slot::kProcessUnits)) {
    if (unit.scalar<ProcessUnit>(union_slot::kTag) != ProcessUnit::Normalization) continue;
    const FlatTable options = unit.table(union_slot::kTable);
    result.normalization = {options.numbers<float, double>(normalization_slot::kMean),
                            options.numbers<float, double>(normalization_slot::kDeviation)};
  }
  for (const FlatTable& file : tensor.tables(tensor_slot::kFiles)) {
    const auto type = file.scalar<FileType>(file_slot::kType);
    const bool has_labels = type == FileType::AxisLabels || type == FileType::ValueLabels;
    if (has_labels && result.labels_name.empty())
      result.labels_name = file.text(file_slot::kName);  // Then translations.
  }
  return result;
}

void read_tensors(const std::vector<FlatTable>& tables, const std::vector<TensorId>& ids, ModelMetadata& result) {
  if (tables.empty()) return;
  require_input(tables.size() == ids.size(), "it describes {} tensors where the model has {}", tables.size(),
                ids.size());
  for (size_t i = 0; i < ids.size(); ++i) result.tensors.emplace(ids[i], read_tensor(tables[i]));
}

void read_flatbuffer(const Bytes& buffer, const SourceModel& model, size_t graph, ModelMetadata& result) {
  constexpr std::pair<const char*, int> kFacts[] = {{"name", model_slot::kName},
                                                    {"description", model_slot::kDescription},
                                                    {"version", model_slot::kVersion},
                                                    {"author", model_slot::kAuthor},
                                                    {"license", model_slot::kLicense}};
  require_input(buffer.size() >= 8 && buffer.text().substr(4, 4) == "M001", "its format is not known");
  tflite::FlatFile file(buffer);
  const FlatTable root = file.root();
  for (const auto& [name, slot] : kFacts) {
    if (!root.text(slot).empty()) result.facts.emplace_back(name, root.text(slot));
  }
  const std::vector<FlatTable> graphs = root.tables(model_slot::kGraphs);
  if (graph >= graphs.size()) return;
  read_tensors(graphs[graph].tables(graph_slot::kInputs), model.graphs[graph].inputs, result);
  read_tensors(graphs[graph].tables(graph_slot::kOutputs), model.graphs[graph].outputs, result);
}

void unpack_labels(const Bytes& file, ModelMetadata& result) {
  constexpr size_t kMostLabelBytes = 256 << 20;  // Many tensors may name one member that inflates enormously.
  size_t total = 0;
  for (auto& entry : result.tensors) {
    TensorMetadata& tensor = entry.second;
    if (tensor.labels_name.empty()) continue;
    try {
      require_input(total < kMostLabelBytes, "there are too many");
      tensor.labels = ZipArchive(file.text()).read(tensor.labels_name);
      total += tensor.labels.size();
    } catch (const Error& error) {
      result.faults.push_back(
          fmt::format("the model's labels, '{}', were ignored: {}", tensor.labels_name, error.what()));
      tensor.labels_name.clear();
    }
  }
}

/// The metadata_props that ONNX defines for images, in any letter case. `convert` carries them into its files.
void read_image_properties(const SourceModel& model, TensorMetadata& input) {
  for (const auto& [name, bytes] : model.metadata) {
    const std::string key = lower_case(name);
    if (!key.starts_with("image.")) continue;
    const std::string value = lower_case(bytes.text());
    if (key == "image.bitmappixelformat") input.bgr = value == "bgr8";
    if (key != "image.nominalpixelrange" || input.normalization) continue;
    if (value == "nominalrange_0_255") input.normalization = {{0}, {1}};
    if (value == "normalized_0_1") input.normalization = {{0}, {255}};
    if (value == "normalized_1_1") input.normalization = {{127.5}, {127.5}};
    if (value == "nominalrange_16_235") input.normalization = {{-16 * 255.0 / 219}, {255.0 / 219}};
    if (!input.normalization) input.config_fault = fmt::format("the model's {} is not one that ONNX defines", name);
  }
}

}  // namespace

const TensorMetadata& ModelMetadata::of(TensorId tensor) const {
  static const TensorMetadata kNone;
  const auto found = tensors.find(tensor);
  return found != tensors.end() ? found->second : kNone;
}

Bytes metadata_keeping(const Bytes& entry, bool inputs, bool outputs) {
  std::string copy(entry.text());
  try {
    tflite::FlatFile file(entry);
    const std::vector<FlatTable> graphs = file.root().tables(model_slot::kGraphs);
    for (const auto& [slot, kept] : {std::pair(graph_slot::kInputs, inputs), {graph_slot::kOutputs, outputs}}) {
      const Bytes list = kept || graphs.empty() ? Bytes() : graphs[0].bytes(slot);
      // A vector's length lies just before it.
      if (list.size() > 0) copy.replace(list.data() - entry.data() - 4, 4, 4, '\0');
    }
  } catch (const Error&) {
    return entry;  // Readers will find it as damaged as it was.
  }
  return Bytes::copy_of(copy.data(), copy.size());
}

ModelMetadata read_metadata(const SourceModel& model, size_t graph, const Bytes& file) {
  ModelMetadata result;
  const auto buffer = model.metadata.find(kMetadataEntry);
  try {
    if (buffer != model.metadata.end()) read_flatbuffer(buffer->second, model, graph, result);
  } catch (const Error& error) {
    result.faults.push_back(fmt::format("some or all of the model's metadata was ignored: {}", error.what()));
  }
  unpack_labels(file, result);
  for (const TensorId input : model.graphs[graph].inputs) read_image_properties(model, result.tensors[input]);
  return result;
}

}  // namespace edgewise
