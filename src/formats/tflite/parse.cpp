// From the bytes of a .tflite file to a TfliteModel.
#include <algorithm>
#include <limits>

#include "formats/reader.h"
#include "formats/tflite/compression.h"
#include "formats/tflite/flat_table.h"
#include "formats/tflite/parse_options.h"
#include "formats/tflite/schema.h"
#include "formats/tflite/tflite_model.h"

namespace edgewise::tflite {
namespace {

using namespace schema;

void refuse_newer_fields(const FlatTable& table, int slot_count, std::string_view name) {
  const std::optional<int> unknown = table.first_present(slot_count);
  require_supported(!unknown, "field {} of {} is not supported", unknown.value_or(0), name);
}

Quantization parse_quantization(const FlatTable& table) {
  refuse_newer_fields(table, quantization::kSlotCount, "QuantizationParameters");
  Quantization result{.scales = table.numbers<float>(quantization::kScale)};
  for (const int64_t zero_point : table.numbers<int64_t>(quantization::kZeroPoint)) {
    using Limits = std::numeric_limits<int32_t>;
    result.zero_points.push_back(static_cast<int32_t>(std::clamp<int64_t>(zero_point, Limits::min(), Limits::max())));
  }
  result.axis = table.scalar<int32_t>(quantization::kAxis);
  return result;
}

std::optional<BlockQuantization> parse_block_quantization(const FlatTable& table, size_t rank) {
  const auto tag = table.scalar<uint8_t>(quantization::kDetailsTag);
  require_supported(tag <= quantization::kBlockwiseTag, "quantisation scheme {} is not supported", tag);
  if (tag == 0) return std::nullopt;
  const FlatTable details = table.table(quantization::kDetails);
  if (tag == quantization::kCustomTag) {
    require_supported(details.bytes(0).size() == 0, "CustomQuantization is not supported");
    return std::nullopt;
  }
  refuse_newer_fields(details, blockwise::kSlotCount, "BlockwiseQuantization");
  BlockQuantization result{details.scalar<int32_t>(blockwise::kScales), details.scalar<int32_t>(blockwise::kZeroPoints),
                           details.scalar<int32_t>(blockwise::kBlockSize)};
  if (const Shape block = details.numbers<int32_t, int64_t>(blockwise::kBlockShape); !block.empty()) {
    const bool is_run =
        block.size() == rank && std::all_of(block.begin(), block.end() - 1, [](int64_t n) { return n == 1; });
    require_supported(is_run, "the block_shape {} is not supported: blocks must lie along the last axis", Dims{block});
    result.block_size = block.back();
  }
  return result;
}

/// A union of vectors, whose tag is in the slot before.
std::vector<int32_t> parse_sparse_indices(const FlatTable& level, int slot) {
  const FlatTable holder = level.table(slot);
  switch (level.scalar<uint8_t>(slot - 1)) {
    case sparse_level::kInt32Tag:
      return holder.numbers<int32_t>(0);
    case sparse_level::kUInt16Tag:
      return holder.numbers<uint16_t, int32_t>(0);
    case sparse_level::kUInt8Tag:
      return holder.numbers<uint8_t, int32_t>(0);
    default:
      return {};
  }
}

std::optional<Sparsity> parse_sparsity(const FlatTable& table) {
  if (!table) return std::nullopt;
  refuse_newer_fields(table, sparsity::kSlotCount, "SparsityParameters");
  Sparsity result{table.numbers<int32_t>(sparsity::kTraversalOrder), table.numbers<int32_t>(sparsity::kBlockMap)};
  for (const FlatTable& level : table.tables(sparsity::kLevels)) {
    refuse_newer_fields(level, sparse_level::kSlotCount, "DimensionMetadata");
    const auto format = level.scalar<uint8_t>(sparse_level::kFormat);
    require_supported(format <= 1, "the sparse format {} is not supported", format);
    result.levels.push_back({level.flag(sparse_level::kFormat), level.scalar<int32_t>(sparse_level::kDenseSize),
                             parse_sparse_indices(level, sparse_level::kSegments),
                             parse_sparse_indices(level, sparse_level::kIndices)});
  }
  return result;
}

std::vector<SourceSignature::Port> parse_ports(const FlatTable& table, int slot) {
  std::vector<SourceSignature::Port> ports;
  for (const FlatTable& port : table.tables(slot)) {
    ports.push_back({port.text(named_index::kName), port.scalar<int32_t>(named_index::kIndex)});
  }
  return ports;
}

class Parser {
 public:
  explicit Parser(const Bytes& bytes) : file_(bytes), root_(file_.root()), codes_(root_.tables(model::kOperatorCodes)) {
    for (const FlatTable& table : root_.tables(model::kBuffers)) {
      refuse_newer_fields(table, buffer::kSlotCount, "Buffer");
      buffers_.push_back(payload(table, buffer::kData, buffer::kOffset, buffer::kSize));
    }
  }

  TfliteModel parse_model() const {
    const auto version = root_.scalar<uint32_t>(model::kVersion);
    require_supported(version == kSchemaVersion, "the file has version {} of TFLite's schema; only {} is supported",
                      version, kSchemaVersion);
    TfliteModel result{.description = root_.text(model::kDescription)};
    for (const FlatTable& table : root_.tables(model::kSubgraphs)) result.graphs.push_back(parse_graph(table));
    for (const FlatTable& table : root_.tables(model::kMetadata)) {
      result.metadata[table.text(named_index::kName)] = buffer_at(table.scalar<uint32_t>(named_index::kIndex));
    }
    expand_listed_constants(result, buffers_);
    for (const FlatTable& table : root_.tables(model::kSignatures)) {
      result.signatures.push_back({table.text(signature::kKey), table.scalar<uint32_t>(signature::kSubgraph),
                                   parse_ports(table, signature::kInputs), parse_ports(table, signature::kOutputs)});
    }
    return result;
  }

 private:
  /// Bytes inside the FlatBuffer or, since that is limited to 2 GiB, after it. An offset of 1 is a placeholder.
  Bytes payload(const FlatTable& table, int data_slot, int offset_slot, int size_slot) const {
    const auto offset = table.scalar<uint64_t>(offset_slot);
    return offset > 1 ? file_.slice(offset, table.scalar<uint64_t>(size_slot)) : table.bytes(data_slot);
  }

  Bytes buffer_at(uint32_t index) const {
    require(index == 0 || index < buffers_.size(), "buffer {} does not exist", index);
    return index < buffers_.size() ? buffers_[index] : Bytes();
  }

  TfliteGraph parse_graph(const FlatTable& table) const {
    TfliteGraph result{.name = table.text(subgraph::kName),
                       .inputs = table.numbers<int32_t>(subgraph::kInputs),
                       .outputs = table.numbers<int32_t>(subgraph::kOutputs)};
    for (const FlatTable& item : table.tables(subgraph::kTensors)) result.tensors.push_back(parse_tensor(item));
    for (const FlatTable& item : table.tables(subgraph::kOperators)) result.operators.push_back(parse_operator(item));
    return result;
  }

  TfliteTensor parse_tensor(const FlatTable& table) const {
    TfliteTensor result{.name = table.text(tensor::kName)};
    require_supported(table.scalar<uint32_t>(tensor::kExternalBuffer) == 0,
                      "tensor '{}' keeps its values in another file, which is not supported", result.name);
    try {
      read_tensor_fields(table, result);
    } catch (const Error& error) {
      throw with_context(error, fmt::format("tensor '{}'", result.name));
    }
    return result;
  }

  void read_tensor_fields(const FlatTable& table, TfliteTensor& result) const {
    refuse_newer_fields(table, tensor::kSlotCount, "Tensor");
    const FlatTable quantization = table.table(tensor::kQuantization);
    const auto buffer = table.scalar<uint32_t>(tensor::kBuffer);
    result.type = table.scalar<TfliteType>(tensor::kType);
    result.shape = table.numbers<int32_t, int64_t>(tensor::kShape);
    result.shape_signature = table.numbers<int32_t, int64_t>(tensor::kShapeSignature);
    result.has_rank = table.flag(tensor::kHasRank);
    result.quantization = parse_quantization(quantization);
    result.block_quantization = parse_block_quantization(quantization, result.shape.size());
    result.sparsity = parse_sparsity(table.table(tensor::kSparsity));
    result.data = buffer == 0 ? Bytes() : buffer_at(buffer);
    result.is_variable = table.flag(tensor::kIsVariable);
  }

  TfliteOperator parse_operator(const FlatTable& table) const {
    const auto index = table.scalar<uint32_t>(operation::kCodeIndex);
    require(index < codes_.size(), "operator code {} does not exist", index);
    const FlatTable& code = codes_[index];
    // Old files have only the one-byte code. New ones have both, with the byte stuck at 127.
    TfliteOperator result{.code = std::max<int32_t>(code.scalar<int8_t>(operator_code::kByteCode),
                                                    code.scalar<int32_t>(operator_code::kCode)),
                          .version = code.scalar<int32_t>(operator_code::kVersion, 1),
                          .custom_code = code.text(operator_code::kCustomCode),
                          .inputs = table.numbers<int32_t>(operation::kInputs),
                          .outputs = table.numbers<int32_t>(operation::kOutputs),
                          .intermediates = table.numbers<int32_t>(operation::kIntermediates),
                          .custom_options = payload(table, operation::kCustomOptions, operation::kCustomOptionsOffset,
                                                    operation::kCustomOptionsSize)};
    parse_options(table, result);
    return result;
  }

  FlatFile file_;
  FlatTable root_;
  std::vector<FlatTable> codes_;
  std::vector<Bytes> buffers_;
};

}  // namespace

TfliteModel parse(const Bytes& file) { return Parser(file).parse_model(); }

bool recognises(const Bytes& file) { return file.size() >= 8 && file.text().substr(4, 4) == kIdentifier; }

SourceModel read(const Bytes& file) { return to_source(parse(file)); }

}  // namespace edgewise::tflite
