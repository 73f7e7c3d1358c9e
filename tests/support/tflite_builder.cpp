#include "tests/support/tflite_builder.h"

#include <cctype>
#include <map>

#include <flatbuffers/flatbuffer_builder.h>

#include "formats/tflite/operators.h"
#include "formats/tflite/option_layouts.h"
#include "formats/tflite/schema.h"
#include "formats/tflite/tensors.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

using namespace tflite;
using namespace tflite::schema;
using Offset = flatbuffers::Offset<void>;

/// Collects a table's fields, since FlatBuffers wants its children written before it.
class Table {
 public:
  explicit Table(flatbuffers::FlatBufferBuilder& out) : out_(out) {}

  template <typename T>
  Table& scalar(int slot, T value) {
    fields_.emplace_back([=, this] { out_.AddElement(field(slot), value); });
    return *this;
  }
  Table& child(int slot, Offset offset) {
    fields_.emplace_back([=, this] { out_.AddOffset(field(slot), offset); });
    return *this;
  }
  template <typename T>
  Table& vector(int slot, const std::vector<T>& values) {
    return child(slot, out_.CreateVector(values).Union());
  }
  Table& text(int slot, const std::string& value) { return child(slot, out_.CreateString(value).Union()); }
  Table& bytes(int slot, const Bytes& value) {
    out_.ForceVectorAlignment(value.size(), 1, 16);
    return vector(slot, std::vector(value.data<uint8_t>(), value.data<uint8_t>() + value.size()));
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
void write_option(Table& table, int slot, const T& value) {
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

/// Most option tables are named after their operator.
const OptionLayout* layout_of(std::string name) {
  static const std::map<std::string, std::string> shared = {{"AVERAGE_POOL_2D", "POOL2D"},
                                                            {"MAX_POOL_2D", "POOL2D"},
                                                            {"L2_POOL_2D", "POOL2D"},
                                                            {"MEAN", "REDUCER"},
                                                            {"SUM", "REDUCER"},
                                                            {"REDUCE_MAX", "REDUCER"},
                                                            {"RANDOM_UNIFORM", "RANDOM"},
                                                            {"MULTINOMIAL", "RANDOM"},
                                                            {"RANDOM_STANDARD_NORMAL", "RANDOM"},
                                                            {"CONV_3D_TRANSPOSE", "CONV3D"},
                                                            {"UNIDIRECTIONAL_SEQUENCE_RNN", "SEQUENCERNN"}};
  if (shared.contains(name)) name = shared.at(name);
  std::erase(name, '_');
  for (const OptionLayout& layout : option_layouts()) {
    if (std::ranges::equal(layout.name, name, [](char a, char b) { return std::toupper(a) == b; })) return &layout;
  }
  return nullptr;
}

class Writer {
 public:
  /// With a `payload_start`, the buffers go there and not into the FlatBuffer.
  explicit Writer(size_t payload_start) : payload_start_(payload_start) { add_buffer({}); }

  std::string write(const TfliteModel& source) {
    Table root(out_);
    root.scalar(model::kVersion, kSchemaVersion).text(model::kDescription, source.description);
    root.vector(model::kSubgraphs, each(source.graphs, &Writer::write_graph));
    root.vector(model::kSignatures, each(source.signatures, &Writer::write_signature));
    std::vector<Offset> metadata;
    for (const auto& [name, data] : source.metadata) metadata.push_back(write_port({name, add_buffer(data)}));
    root.vector(model::kMetadata, metadata).vector(model::kOperatorCodes, codes_).vector(model::kBuffers, buffers_);
    out_.Finish(root.finish(), kIdentifier.data());
    std::string file(reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize());
    file.resize(std::max(file.size(), payload_start_));
    return file + payload_;
  }

 private:
  template <typename T>
  std::vector<Offset> each(const std::vector<T>& items, Offset (Writer::*write_item)(const T&)) {
    std::vector<Offset> offsets;
    for (const T& item : items) offsets.push_back((this->*write_item)(item));
    return offsets;
  }

  int32_t add_buffer(const Bytes& data) {
    Table table(out_);
    if (payload_start_ == 0) {
      table.bytes(buffer::kData, data);
    } else {
      table.scalar<uint64_t>(buffer::kOffset, payload_start_ + payload_.size());
      table.scalar<uint64_t>(buffer::kSize, data.size());
      payload_ += data.text();
    }
    buffers_.push_back(table.finish());
    return static_cast<int32_t>(buffers_.size() - 1);
  }

  Offset write_port(const SourceSignature::Port& port) {
    return Table(out_).text(named_index::kName, port.name).scalar(named_index::kIndex, port.tensor).finish();
  }

  Offset write_signature(const SourceSignature& source) {
    return Table(out_)
        .text(signature::kKey, source.name)
        .scalar(signature::kSubgraph, static_cast<uint32_t>(source.graph))
        .vector(signature::kInputs, each(source.inputs, &Writer::write_port))
        .vector(signature::kOutputs, each(source.outputs, &Writer::write_port))
        .finish();
  }

  Offset write_graph(const TfliteGraph& source) {
    return Table(out_)
        .text(subgraph::kName, source.name)
        .vector(subgraph::kTensors, each(source.tensors, &Writer::write_tensor))
        .vector(subgraph::kOperators, each(source.operators, &Writer::write_operator))
        .vector(subgraph::kInputs, source.inputs)
        .vector(subgraph::kOutputs, source.outputs)
        .finish();
  }

  Offset write_tensor(const TfliteTensor& source) {
    const Quantization& scales = source.quantization;
    Table parameters(out_);
    parameters.vector(quantization::kScale, scales.scales)
        .vector(quantization::kZeroPoint, Shape(scales.zero_points.begin(), scales.zero_points.end()))
        .scalar(quantization::kAxis, scales.axis);
    const auto narrowed = [](const Shape& shape) { return std::vector<int32_t>(shape.begin(), shape.end()); };
    return Table(out_)
        .text(tensor::kName, source.name)
        .scalar(tensor::kType, static_cast<uint8_t>(source.type))
        .vector(tensor::kShape, narrowed(source.shape))
        .vector(tensor::kShapeSignature, narrowed(source.shape_signature))
        .scalar<uint8_t>(tensor::kHasRank, source.has_rank)
        .scalar<uint8_t>(tensor::kIsVariable, source.is_variable)
        .scalar(tensor::kBuffer, source.data.size() > 0 ? add_buffer(source.data) : 0)
        .child(tensor::kQuantization, parameters.finish())
        .finish();
  }

  Offset write_operator(const TfliteOperator& source) {
    codes_.push_back(Table(out_)
                         .scalar(operator_code::kByteCode, static_cast<int8_t>(std::min(source.code, 127)))
                         .scalar(operator_code::kCode, source.code)
                         .text(operator_code::kCustomCode, source.custom_code)
                         .finish());
    Table table(out_);
    table.scalar(operation::kCodeIndex, static_cast<uint32_t>(codes_.size() - 1))
        .vector(operation::kInputs, source.inputs)
        .vector(operation::kOutputs, source.outputs)
        .vector(operation::kIntermediates, source.intermediates)
        .bytes(operation::kCustomOptions, source.custom_options);
    if (const OptionLayout* layout = layout_of(name_of(source))) {
      const bool first = layout->union_number == 1;
      table.scalar(first ? operation::kOptionsTag : operation::kOptions2Tag, layout->tag)
          .child(first ? operation::kOptions : operation::kOptions2, write_options(*layout, source.options));
    }
    return table.finish();
  }

  Offset write_options(const OptionLayout& layout, const Options& options) {
    Table table(out_);
    for (int slot = 0; slot < std::ssize(layout.fields); ++slot) {
      const auto write_field = [&]<typename Field>(Field field) {
        if constexpr (std::is_member_pointer_v<Field>) write_option(table, slot, options.*field);
      };
      std::visit(write_field, layout.fields[slot]);
    }
    return table.finish();
  }

  flatbuffers::FlatBufferBuilder out_;
  size_t payload_start_;
  std::string payload_;
  std::vector<Offset> codes_;
  std::vector<Offset> buffers_;
};

TfliteType tflite_type_of(DataType element) {
  TfliteTensor probe;
  while (element_of(probe) != element) probe.type = static_cast<TfliteType>(static_cast<int>(probe.type) + 1);
  return probe.type;
}

int32_t code_of(std::string_view name) {
  for (int32_t code = 0; code < 256; ++code) {
    if (name_of(TfliteOperator{.code = code}) == name) return code;
  }
  return kCustom;
}

}  // namespace

int32_t TfliteBuilder::begin_graph() {
  model.graphs.emplace_back();
  return static_cast<int32_t>(model.graphs.size() - 1);
}

TensorId TfliteBuilder::tensor(const TensorType& type, std::string name) {
  const auto id = static_cast<TensorId>(graph().tensors.size());
  TfliteTensor& added = graph().tensors.emplace_back();
  added.name = name.empty() ? "t" + std::to_string(id) : std::move(name);
  added.type = tflite_type_of(type.element);
  added.quantization = type.quantization;
  added.shape = added.shape_signature = type.shape;
  std::ranges::replace(added.shape, -1, 1);
  return id;
}

TensorId TfliteBuilder::input(std::string name, const TensorType& type) {
  return graph().inputs.emplace_back(tensor(type, std::move(name)));
}

TensorId TfliteBuilder::constant(const Tensor& values) {
  const TensorId id = tensor(values.type());
  graph().tensors[id].data = Bytes::copy_of(values.data(), values.byte_size());
  return id;
}

TensorId TfliteBuilder::integers(const std::vector<double>& values) {
  return constant(make_tensor({DataType::Int32, {std::ssize(values)}}, values));
}

TensorId TfliteBuilder::variable(const TensorType& type) {
  const TensorId id = tensor(type);
  graph().tensors[id].is_variable = true;
  return id;
}

void TfliteBuilder::output(TensorId id, std::string name) {
  if (!name.empty()) graph().tensors[id].name = std::move(name);
  graph().outputs.push_back(id);
}

TensorId TfliteBuilder::add(std::string_view op, std::vector<TensorId> inputs, const ElementType& output,
                            const Options& options) {
  return add_many(op, std::move(inputs), {output}, options).front();
}

std::vector<TensorId> TfliteBuilder::add_many(std::string_view op, std::vector<TensorId> inputs,
                                              const std::vector<ElementType>& outputs, const Options& options) {
  TfliteOperator added{.code = code_of(op), .inputs = std::move(inputs), .options = options};
  if (added.code == kCustom) added.custom_code = op;
  for (const ElementType& element : outputs) added.outputs.push_back(tensor(element.with_shape({})));
  return graph().operators.emplace_back(std::move(added)).outputs;
}

std::string TfliteBuilder::bytes() const {
  const std::string whole = Writer(0).write(model);
  // The odd start leaves the buffers unaligned, and leaves room for their offsets and sizes.
  return external_buffers ? Writer(2 * whole.size() + 1).write(model) : whole;
}

Model TfliteBuilder::load() const {
  const std::string file = bytes();
  return Model::from_bytes(std::as_bytes(std::span(file)));
}

}  // namespace edgewise::testing
