// Codes and quantised weights that are packed into bytes.
#include "formats/onnx/lower/lowerings.h"
#include "ops/code_packing.h"
#include "ops/ggml_blocks.h"

namespace edgewise::onnx {
namespace {

CodeLayout code_layout(const NodeLowering& node) {
  require(node.has("bits") != (node.has("radix") || node.has("group_size")),
          "either bits, or radix and group_size, must be given");
  if (!node.has("bits")) return {node.count("radix"), node.count("group_size")};
  const int64_t bits = node.count("bits");
  require(bits <= 8, "a code cannot have {} bits", bits);
  return {int64_t{1} << bits, 1};
}

}  // namespace

void lower_pack(NodeLowering& node) {
  const Value codes = node.input(0);
  const int axis = codes.axis(node.integer("axis", -1));
  const DataType word = node.has("output_type") ? data_type(node.integer("output_type")) : DataType::UInt8;
  node.set_output(codes.move_axis(axis, -1).apply(PackCodes{code_layout(node), word}).move_axis(-1, axis));
}

void lower_unpack(NodeLowering& node) {
  const Value words = node.input(0);
  const int axis = words.axis(node.integer("axis", -1));
  const UnpackCodes op{code_layout(node), node.input_integer(1)};
  node.set_output(words.move_axis(axis, -1).apply(op).move_axis(-1, axis));
}

void lower_dequantize_packed(NodeLowering& node) {
  constexpr std::string_view kPrefix = "gguf:";
  const std::string_view format = node.text("format", "");
  require_supported(format.starts_with(kPrefix), "the format '{}' is not supported", format);
  const DequantizeGgml op{std::string(format.substr(kPrefix.size())), node.integers("shape")};
  node.set_raw_output(0, node.input(0).apply(op).cast(data_type(node.integer("output_dtype", 1))));
}

}  // namespace edgewise::onnx
