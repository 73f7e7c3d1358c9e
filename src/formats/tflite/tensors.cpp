#include "formats/tflite/tensors.h"

#include <cstring>

#include "base/checked.h"
#include "base/os/file.h"
#include "formats/tflite/sparse.h"
#include "graph/constant_folder.h"
#include "ops/block_weights.h"

namespace edgewise::tflite {
namespace {

struct TypeFacts {
  std::string_view name;
  std::optional<DataType> element;
  /// Bits in the file, for a type that is widened on reading, and so serves only for constants.
  int narrow_bits = 0;
};

TypeFacts facts_of(TfliteType type) {
  static constexpr TypeFacts kFacts[] = {
      {"", DataType::Float32},
      {"", DataType::Float16},
      {"", DataType::Int32},
      {"", DataType::UInt8},
      {"", DataType::Int64},
      {"strings"},
      {"", DataType::Bool},
      {"", DataType::Int16},
      {"", DataType::Complex64},
      {"", DataType::Int8},
      {"", DataType::Float64},
      {"complex128 values"},
      {"", DataType::UInt64},
      {"resources", DataType::Int64},
      {"variants (such as tensor lists)"},
      {"", DataType::UInt32},
      {"", DataType::UInt16},
      {"computed int4 values", DataType::Int8, 4},
      {"computed bfloat16 values", DataType::Float32, 16},
      {"computed int2 values", DataType::Int8, 2},
      {"computed uint4 values", DataType::UInt8, 4},
  };
  const auto index = static_cast<size_t>(type);
  return index < std::size(kFacts) ? kFacts[index] : TypeFacts{"values of an unknown type"};
}

/// Drops what means nothing, and mends the harmless slips of converters.
Quantization tidy_quantization(const TfliteTensor& tensor, DataType element) {
  Quantization result = tensor.quantization;
  if (!is_integer(element) || result.empty() || (!result.per_axis() && result.scale() == 0)) return {};
  if (result.zero_points.size() <= 1) {
    result.zero_points.resize(result.scales.size(), result.zero_points.empty() ? 0 : result.zero_points.front());
  }
  if (!result.per_axis() || tensor.shape.size() == 1) result.axis = 0;
  return result;
}

Bytes filled(size_t size, const std::function<void(std::byte*)>& fill) {
  const std::shared_ptr<std::byte> memory = allocate(size);
  fill(memory.get());
  return {memory, size};
}

/// Narrow integers are packed from each byte's low end. A bfloat16 is the upper half of a float32.
Bytes widen(const Bytes& packed, TfliteType type, int64_t count) {
  const TypeFacts facts = facts_of(type);
  const auto* in = packed.data<uint8_t>();
  return filled(count * size_of(*facts.element), [&](std::byte* out) {
    for (int64_t i = 0; i < count; ++i) {
      if (type == TfliteType::BFloat16) {
        const uint8_t bytes[] = {0, 0, in[2 * i], in[2 * i + 1]};
        std::memcpy(out + 4 * i, bytes, 4);
        continue;
      }
      const int64_t bit = i * facts.narrow_bits;
      const int range = 1 << facts.narrow_bits;
      const int value = in[bit / 8] >> (bit % 8) & (range - 1);
      const bool negative = facts.element == DataType::Int8 && value >= range / 2;
      out[i] = static_cast<std::byte>(negative ? value - range : value);
    }
  });
}

/// The first `count` values in the tensor's buffer, in their element type.
ConstantPtr stored_values(const TfliteTensor& tensor, int64_t count) {
  const TypeFacts facts = facts_of(tensor.type);
  const auto width = static_cast<int64_t>(size_of(*facts.element));
  const auto size = static_cast<size_t>(divide_up(count * (facts.narrow_bits > 0 ? facts.narrow_bits : 8 * width), 8));
  require(tensor.data.size() >= size, "its buffer has {} bytes, but the shape {} needs {}", tensor.data.size(),
          Dims{tensor.shape}, size);
  const Bytes data = tensor.data.slice(0, size);
  if (facts.narrow_bits > 0) {
    return Constant::computed([data, type = tensor.type, count] {
      Bytes wide = widen(data, type, count);
      release_pages(data);
      return wide;
    });
  }
  if (facts.element == DataType::Bool) {
    require(std::ranges::all_of(data.span(), [](std::byte value) { return value <= std::byte{1}; }),
            "it has a bool that is neither 0 nor 1");
  }
  return Constant::stored(data, width);
}

/// The values of a tensor, ignoring any block quantisation.
GraphTensor dense_values(const TfliteTensor& tensor) {
  const std::optional<DataType> element = facts_of(tensor.type).element;
  require(element.has_value(), "{}", refusal_of(tensor));
  const TensorType type{*element, tensor.shape};
  validate(type);
  if (!tensor.sparsity) return {type, stored_values(tensor, type.size())};
  const auto layout = std::make_shared<const SparseLayout>(*tensor.sparsity, tensor.shape);
  const ConstantPtr stored = stored_values(tensor, layout->stored_count());
  const auto expand = [layout, stored, type] {
    return filled(type.byte_size(), [&](std::byte* out) {
      std::memset(out, 0, type.byte_size());
      layout->scatter(stored->bytes().data(), size_of(type.element), out);
    });
  };
  return {type, Constant::computed(expand, stored->depth() + 1)};
}

ConstantPtr dequantized_blocks(const TfliteTensor& tensor, const TfliteGraph& graph) {
  const BlockQuantization& blocks = *tensor.block_quantization;
  require(blocks.block_size > 0 && !tensor.shape.empty() && tensor.shape.back() % blocks.block_size == 0,
          "blocks of {} do not divide the shape {}", blocks.block_size, Dims{tensor.shape});
  Graph folded;
  ConstantFolder folder;
  GraphBuilder builder(folded, folder);
  const auto add = [&](const TfliteTensor& part) {
    const GraphTensor values = dense_values(part);
    return builder.add_constant(values.type, values.constant);
  };
  const auto add_table = [&](TensorId id) {
    require(id >= 0 && id < std::ssize(graph.tensors), "tensor {} does not exist", id);
    return add(graph.tensors[id]);
  };
  const int narrow_bits = facts_of(tensor.type).narrow_bits;
  // A file without zero points leaves the field at 0 or sets it to -1.
  const TensorId result = builder.add(
      DequantizeBlocks{narrow_bits > 0 ? narrow_bits : 8, blocks.block_size},
      {add(tensor), add_table(blocks.scales), blocks.zero_points > 0 ? add_table(blocks.zero_points) : kNoTensor});
  return folded.tensors[result].constant;
}

}  // namespace

std::optional<ElementType> element_of(const TfliteTensor& tensor) {
  const TypeFacts facts = facts_of(tensor.type);
  if (!facts.element || (facts.narrow_bits > 0 && tensor.data.size() == 0)) return std::nullopt;
  if (tensor.block_quantization) return DataType::Float32;
  return ElementType(*facts.element, tidy_quantization(tensor, *facts.element));
}

TfliteType tflite_type_of(DataType element) {
  auto type = TfliteType::Float32;
  while (facts_of(type).element != element) type = static_cast<TfliteType>(static_cast<int>(type) + 1);
  return type;
}

std::string refusal_of(const TfliteTensor& tensor) {
  return fmt::format("tensor '{}' holds {}, which are not supported", tensor.name, facts_of(tensor.type).name);
}

SourceTensor describe_tensor(const TfliteTensor& tensor) {
  // Converters leave stale signatures on constants.
  const bool use_signature = tensor.shape_signature.size() == tensor.shape.size() && tensor.data.size() == 0;
  const ElementType element = element_of(tensor).value_or(DataType::UInt8);
  return {.info = {tensor.name, element.with_shape(use_signature ? tensor.shape_signature : tensor.shape)},
          .initial_shape = tensor.shape};
}

ConstantPtr constant_of(const TfliteTensor& tensor, const TfliteGraph& graph) {
  try {
    return tensor.block_quantization ? dequantized_blocks(tensor, graph) : dense_values(tensor).constant;
  } catch (const Error& error) {
    throw with_context(error, fmt::format("tensor '{}'", tensor.name));
  }
}

}  // namespace edgewise::tflite
