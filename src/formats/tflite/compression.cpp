#include "formats/tflite/compression.h"

#include "base/error.h"
#include "formats/tflite/flat_table.h"
#include "formats/tflite/tensors.h"
#include "micro/kernels/decode.h"

namespace edgewise::tflite {
namespace {

TfliteTensor& tensor_at(TfliteGraph& graph, TensorId id) {
  require(id >= 0 && id < std::ssize(graph.tensors), "tensor {} does not exist", id);
  return graph.tensors[id];
}

/// All but the method and the table's form.
ew_coding coding_of(const TfliteTensor& tensor, const Bytes& codes, const Bytes& table) {
  const std::optional<ElementType> element = element_of(tensor);
  require_supported(element && std::max(codes.size(), table.size()) < 1 << 25,
                    "tensor '{}' is compressed in a way that is not supported", tensor.name);
  int64_t count = 1;
  for (const int64_t length : tensor.shape) {
    count *= length;
    require(count > 0 && count <= 8 * std::ssize(codes.span()), "tensor '{}' has too few codes", tensor.name);
  }
  ew_coding coding{.count = static_cast<int32_t>(count),
                   .element_size = static_cast<int32_t>(size_of(element->element)),
                   .code_bytes = static_cast<int32_t>(codes.size()),
                   .table_bytes = static_cast<int32_t>(table.size())};
  const Quantization& quantization = tensor.quantization;
  require_supported(ew_set_channels(&coding, static_cast<int32_t>(quantization.scales.size()), quantization.axis,
                                    static_cast<int32_t>(tensor.shape.size())) != 0,
                    "tensor '{}' is compressed along a middle axis, which is not supported", tensor.name);
  return coding;
}

void expand(TfliteTensor& tensor, const ew_coding& coding, const Bytes& codes, const Bytes& table) {
  std::vector<int64_t> zero_points(tensor.quantization.zero_points.begin(), tensor.quantization.zero_points.end());
  if (coding.element_size > 1) zero_points.clear();
  zero_points.resize(coding.channels);
  std::vector<uint8_t> values(static_cast<size_t>(coding.count) * coding.element_size);
  require(ew_decode_values(&coding, codes.data<uint8_t>(), table.data<uint8_t>(),
                           reinterpret_cast<const uint8_t*>(zero_points.data()), values.data()) != 0,
          "the codes of tensor '{}' do not fit its table", tensor.name);
  tensor.data = Bytes::copy_of(values.data(), values.size());
}

bool decodes(const TfliteOperator& op) { return op.code == kCustom && op.custom_code == "TFLM_DECODE"; }

}  // namespace

void expand_listed_constants(TfliteModel& model, std::span<const Bytes> buffers) {
  enum { kVersion, kGraphs };
  enum { kTensor, kValueBuffer, kIndexBits };
  const auto entry = model.metadata.extract("COMPRESSION_METADATA");
  if (entry.empty()) return;
  FlatFile file(entry.mapped());
  const FlatTable root = file.root();
  require_supported(root.scalar<int32_t>(kVersion, 1) == 1, "this version of COMPRESSION_METADATA is not supported");
  for (size_t graph = 0; const FlatTable& list : root.tables(kGraphs)) {
    for (const FlatTable& item : list.tables(0)) {
      const auto buffer = item.scalar<uint32_t>(kValueBuffer);
      require(graph < model.graphs.size() && buffer < buffers.size(), "COMPRESSION_METADATA does not fit the model");
      TfliteTensor& tensor = tensor_at(model.graphs[graph], item.scalar<int32_t>(kTensor));
      ew_coding coding = coding_of(tensor, tensor.data, buffers[buffer]);
      coding.method = EW_CODED_BY_TABLE;
      coding.bits = item.scalar<uint8_t>(kIndexBits);
      coding.entries = coding.table_bytes / coding.element_size / coding.channels;
      expand(tensor, coding, tensor.data, buffers[buffer]);
    }
    ++graph;
  }
}

void expand_decoded_constants(TfliteModel& model) {
  for (TfliteGraph& graph : model.graphs) {
    for (const TfliteOperator& op : graph.operators) {
      for (size_t i = 0; decodes(op) && i < op.outputs.size(); ++i) {
        require(op.inputs.size() == 2 * op.outputs.size(), "TFLM_DECODE needs two inputs for each output");
        TfliteTensor& tensor = tensor_at(graph, op.outputs[i]);
        const Bytes& codes = tensor_at(graph, op.inputs[2 * i]).data;
        const Bytes& header = tensor_at(graph, op.inputs[2 * i + 1]).data;
        require(header.size() >= EW_CODING_HEADER_BYTES, "the table of tensor '{}' is missing", tensor.name);
        const Bytes table = header.slice(EW_CODING_HEADER_BYTES, header.size() - EW_CODING_HEADER_BYTES);
        ew_coding coding = coding_of(tensor, codes, table);
        require_supported(ew_read_coding(&coding, header.data<uint8_t>()) != 0,
                          "tensor '{}' is compressed in a way that is not supported", tensor.name);
        expand(tensor, coding, codes, table);
      }
    }
    std::erase_if(graph.operators, decodes);
  }
}

}  // namespace edgewise::tflite
