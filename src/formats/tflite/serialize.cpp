#include "formats/tflite/serialize.h"

#include <cctype>
#include <map>
#include <tuple>
#include <unordered_map>

#include <flatbuffers/flatbuffer_builder.h>

#include "base/checked.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/option_layouts.h"
#include "formats/tflite/schema.h"

namespace edgewise::tflite {
namespace {

using namespace schema;
using Offset = flatbuffers::Offset<void>;

constexpr int64_t kBufferAlignment = 16;
/// A FlatBuffer ends at 2 GiB. This leaves room for its tables.
constexpr size_t kMostInnerBytes = size_t{7} << 28;

/// Collects a table's fields, since FlatBuffers wants its children written before it.
class TableDraft {
 public:
  explicit TableDraft(flatbuffers::FlatBufferBuilder& out) : out_(out) {}

  template <typename T>
  TableDraft& scalar(int slot, T value) {
    fields_.emplace_back([=, this] { out_.AddElement(field(slot), value); });
    return *this;
  }
  /// Leaves out a zero, which is then the field's default.
  template <typename T>
  TableDraft& unless_zero(int slot, T value) {
    return value == T{} ? *this : scalar(slot, value);
  }
  TableDraft& child(int slot, Offset offset) {
    fields_.emplace_back([=, this] { out_.AddOffset(field(slot), offset); });
    return *this;
  }
  template <typename T>
  TableDraft& vector(int slot, const std::vector<T>& values) {
    // Readers on Cortex-M use 64-bit values in place.
    if (sizeof(T) == 8) out_.ForceVectorAlignment(values.size(), sizeof(T), sizeof(T));
    return child(slot, out_.CreateVector(values).Union());
  }
  TableDraft& text(int slot, const std::string& value) { return child(slot, out_.CreateString(value).Union()); }
  TableDraft& bytes(int slot, const Bytes& value) {
    if (value.size() == 0) return *this;
    out_.ForceVectorAlignment(value.size(), 1, kBufferAlignment);
    return child(slot, out_.CreateVector(value.data<uint8_t>(), value.size()).Union());
  }

  Offset finish() {
    const flatbuffers::uoffset_t start = out_.StartTable();
    for (const auto& add : fields_) add();
    return out_.EndTable(start);
  }

 private:
  static flatbuffers::voffset_t field(int slot) { return static_cast<flatbuffers::voffset_t>(4 + 2 * slot); }

  flatbuffers::FlatBufferBuilder& out_;
  std::vector<std::function<void()>> fields_;
};

template <typename T>
void write_option(TableDraft& table, int slot, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    table.text(slot, value);
  } else if constexpr (std::is_class_v<T>) {
    table.vector(slot, value);
  } else if constexpr (sizeof(T) == 1) {
    table.scalar(slot, static_cast<uint8_t>(value));
  } else {
    table.scalar(slot, value);
  }
}

std::vector<int32_t> narrowed(const Shape& shape) { return {shape.begin(), shape.end()}; }

class Serializer {
 public:
  explicit Serializer(std::optional<size_t> buffers_at) : buffers_at_(buffers_at) {
    buffers_.push_back(TableDraft(out_).finish());
  }

  /// The FlatBuffer alone.
  std::string_view write(const TfliteModel& source) {
    TableDraft root(out_);
    root.scalar(model::kVersion, kSchemaVersion).text(model::kDescription, source.description);
    root.vector(model::kSubgraphs, each(source.graphs, &Serializer::write_graph));
    root.vector(model::kSignatures, each(source.signatures, &Serializer::write_signature));
    std::vector<Offset> metadata;
    for (const auto& [name, data] : source.metadata) metadata.push_back(write_port({name, add_buffer(data)}));
    root.vector(model::kMetadata, metadata).vector(model::kOperatorCodes, codes_).vector(model::kBuffers, buffers_);
    out_.Finish(root.finish(), kIdentifier.data());
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

  const std::string& outer_buffers() const { return outer_buffers_; }

 private:
  template <typename T>
  std::vector<Offset> each(const std::vector<T>& items, Offset (Serializer::*write_item)(const T&)) {
    std::vector<Offset> offsets;
    offsets.reserve(items.size());
    for (const T& item : items) offsets.push_back((this->*write_item)(item));
    return offsets;
  }

  int32_t add_buffer(const Bytes& data) {
    if (data.size() == 0) return 0;
    const auto [known, is_new] = buffer_indices_.try_emplace(data.text(), static_cast<int32_t>(buffers_.size()));
    if (!is_new) return known->second;
    TableDraft table(out_);
    if (buffers_at_) {
      outer_buffers_.resize(round_up(std::ssize(outer_buffers_), kBufferAlignment));
      table.scalar<uint64_t>(buffer::kOffset, *buffers_at_ + outer_buffers_.size());
      table.scalar<uint64_t>(buffer::kSize, data.size());
      outer_buffers_ += data.text();
    } else {
      table.bytes(buffer::kData, data);
    }
    buffers_.push_back(table.finish());
    return known->second;
  }

  uint32_t add_code(const TfliteOperator& op) {
    const auto [known, is_new] =
        code_indices_.try_emplace({op.code, op.version, op.custom_code}, static_cast<uint32_t>(codes_.size()));
    if (!is_new) return known->second;
    TableDraft table(out_);
    table.scalar(operator_code::kByteCode, static_cast<int8_t>(std::min(op.code, 127)))
        .scalar(operator_code::kCode, op.code)
        .scalar(operator_code::kVersion, op.version);
    if (op.code == kCustom) table.text(operator_code::kCustomCode, op.custom_code);
    codes_.push_back(table.finish());
    return known->second;
  }

  Offset write_port(const SourceSignature::Port& port) {
    return TableDraft(out_).text(named_index::kName, port.name).scalar(named_index::kIndex, port.tensor).finish();
  }

  Offset write_signature(const SourceSignature& source) {
    return TableDraft(out_)
        .text(signature::kKey, source.name)
        .scalar(signature::kSubgraph, static_cast<uint32_t>(source.graph))
        .vector(signature::kInputs, each(source.inputs, &Serializer::write_port))
        .vector(signature::kOutputs, each(source.outputs, &Serializer::write_port))
        .finish();
  }

  Offset write_graph(const TfliteGraph& source) {
    return TableDraft(out_)
        .text(subgraph::kName, source.name)
        .vector(subgraph::kTensors, each(source.tensors, &Serializer::write_tensor))
        .vector(subgraph::kOperators, each(source.operators, &Serializer::write_operator))
        .vector(subgraph::kInputs, source.inputs)
        .vector(subgraph::kOutputs, source.outputs)
        .finish();
  }

  Offset write_quantization(const Quantization& source) {
    return TableDraft(out_)
        .vector(quantization::kScale, source.scales)
        .vector(quantization::kZeroPoint, Shape(source.zero_points.begin(), source.zero_points.end()))
        .unless_zero(quantization::kAxis, source.axis)
        .finish();
  }

  Offset write_tensor(const TfliteTensor& source) {
    require_supported(!source.sparsity && !source.block_quantization,
                      "tensor '{}' is sparse or quantised in blocks, which cannot be written", source.name);
    TableDraft table(out_);
    table.text(tensor::kName, source.name)
        .vector(tensor::kShape, narrowed(source.shape))
        .unless_zero(tensor::kBuffer, add_buffer(source.data));
    if (!source.shape_signature.empty()) table.vector(tensor::kShapeSignature, narrowed(source.shape_signature));
    if (!source.quantization.empty()) table.child(tensor::kQuantization, write_quantization(source.quantization));
    return table.unless_zero(tensor::kType, static_cast<uint8_t>(source.type))
        .unless_zero<uint8_t>(tensor::kHasRank, source.has_rank ? 1 : 0)
        .unless_zero<uint8_t>(tensor::kIsVariable, source.is_variable ? 1 : 0)
        .finish();
  }

  Offset write_operator(const TfliteOperator& source) {
    TableDraft table(out_);
    table.scalar(operation::kCodeIndex, add_code(source))
        .vector(operation::kInputs, source.inputs)
        .vector(operation::kOutputs, source.outputs)
        .bytes(operation::kCustomOptions, source.custom_options);
    if (!source.intermediates.empty()) table.vector(operation::kIntermediates, source.intermediates);
    if (const OptionLayout* layout = layout_of(name_of(source))) {
      const bool first = layout->union_number == 1;
      table.child(first ? operation::kOptions : operation::kOptions2, write_options(*layout, source.options))
          .scalar(first ? operation::kOptionsTag : operation::kOptions2Tag, layout->tag);
    }
    return table.finish();
  }

  Offset write_options(const OptionLayout& layout, const Options& options) {
    TableDraft table(out_);
    for (int slot = 0; slot < std::ssize(layout.fields); ++slot) {
      const auto write_field = [&]<typename Field>(Field field) {
        if constexpr (std::is_member_pointer_v<Field>) write_option(table, slot, options.*field);
      };
      std::visit(write_field, layout.fields[slot]);
    }
    return table.finish();
  }

  flatbuffers::FlatBufferBuilder out_;
  std::optional<size_t> buffers_at_;
  std::string outer_buffers_;
  std::vector<Offset> codes_;
  std::vector<Offset> buffers_;
  std::map<std::tuple<int32_t, int32_t, std::string>, uint32_t> code_indices_;
  std::unordered_map<std::string_view, int32_t> buffer_indices_;
};

size_t buffer_bytes(const TfliteModel& model) {
  size_t total = 0;
  for (const TfliteGraph& graph : model.graphs) {
    for (const TfliteTensor& tensor : graph.tensors) total += tensor.data.size();
  }
  for (const auto& [name, data] : model.metadata) total += data.size();
  return total;
}

}  // namespace

std::string serialize(const TfliteModel& model, std::optional<size_t> buffers_at) {
  if (!buffers_at && buffer_bytes(model) > kMostInnerBytes) {
    // Offsets have a fixed width, so a trial gives the FlatBuffer's size.
    buffers_at = round_up(std::ssize(Serializer(0).write(model)), kBufferAlignment);
  }
  Serializer serializer(buffers_at);
  std::string file(serializer.write(model));
  if (!buffers_at) return file;
  require(file.size() <= *buffers_at, "the buffers cannot begin at byte {}, inside the tables", *buffers_at);
  file.resize(*buffers_at);
  return file += serializer.outer_buffers();
}

}  // namespace edgewise::tflite
