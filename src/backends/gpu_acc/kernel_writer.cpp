#include "backends/gpu_acc/kernel_writer.h"

#include "base/sha256.h"
#include "base/text.h"

namespace edgewise::gpu_acc {
namespace {

std::string replaced(std::string text, std::string_view mark, std::string_view value) {
  for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + value.size()))
    text.replace(at, mark.size(), value);
  return text;
}

/// Without cl_khr_fp16 there is no half4, but there are pointers to half.
std::string pointer_type(DataType element, std::string_view qualifier) {
  return fmt::format("__global {}{}{}*", qualifier, scalar_type(element), element == DataType::Float16 ? "" : "4");
}

/// With @ for the tensor.
std::string_view slice_reader(DataType element, Reading reading) {
  if (reading.as_image) {
    if (is_float(element)) return reading.as_half ? "read_imageh(@, at)" : "read_imagef(@, at)";
    return element == DataType::UInt8 ? "as_int4(read_imageui(@, at))" : "read_imagei(@, at)";
  }
  if (element == DataType::Float16) return reading.as_half ? "((__global const half4*)@)[at]" : "vload_half4(at, @)";
  if (element == DataType::Float32) return reading.as_half ? "convert_half4(@[at])" : "@[at]";
  return element == DataType::Int64 ? "@[at]" : "convert_int4(@[at])";
}

}  // namespace

std::string_view scalar_type(DataType element) {
  // clang-format off
  switch (element) {
    case DataType::Float32: return "float";
    case DataType::Float16: return "half";
    case DataType::Int8: return "char";
    case DataType::Bool:
    case DataType::UInt8: return "uchar";
    case DataType::Int16: return "short";
    case DataType::Int64: return "long";
    default: return "int";
  }
  // clang-format on
}

std::string_view value_type(DataType element) {
  if (element == DataType::Int64) return "long4";
  return is_float(element) ? "float4" : "int4";
}

KernelWriter::KernelWriter(std::string label, Shape shape, DataType element)
    : grid{{slices_of(shape), pixels_of(shape), 1}}, label_(std::move(label)), shape_(std::move(shape)) {
  integers({{"pixels", pixels_of(shape_)}, {"slices", slices_of(shape_)}, {"channels", channels_of(shape_)}});
  define("VALUE", value_type(element));
  define("WIDENED(x)", element == DataType::Int64 ? "convert_long4(x)" : "(x)");
}

std::string KernelWriter::parameter(std::string_view type, std::string_view name, Argument argument) {
  names_.push_back(name.empty() ? fmt::format("p{}", names_.size()) : std::string(name));
  declarations_.push_back(fmt::format("{} {}", type, names_.back()));
  arguments_.push_back(std::move(argument));
  return names_.back();
}

void KernelWriter::integers(std::initializer_list<std::pair<std::string_view, int64_t>> named) {
  for (const auto& [name, value] : named) parameter("int", name, static_cast<int32_t>(value));
}

std::string KernelWriter::integer(int64_t value) { return parameter("int", "", static_cast<int32_t>(value)); }

std::string KernelWriter::real(float value) { return parameter("float", "", value); }

std::string KernelWriter::cache_capacity(size_t cache) { return parameter("int", "", CacheCapacity{cache}); }

void KernelWriter::input(std::string_view name, const DeviceTensor& tensor, Reading reading) {
  parameter(reading.as_image ? "__read_only image1d_buffer_t" : pointer_type(tensor.element, "const "), name,
            TensorArgument{tensor, reading.as_image});
  define(fmt::format("read_{}(at)", name), replaced(std::string(slice_reader(tensor.element, reading)), "@", name));
  if (reading.as_image) return;
  define(fmt::format("element_{}(at)", name),
         tensor.element == DataType::Float16
             ? fmt::format("vload_half(at, {})", name)
             : fmt::format("({})((__global const {}*){})[at]",
                           value_type(tensor.element).substr(0, value_type(tensor.element).size() - 1),
                           scalar_type(tensor.element), name));
}

std::string KernelWriter::input(const DeviceTensor& tensor) {
  std::string name = fmt::format("t{}", names_.size());
  input(name, tensor);
  return name;
}

void KernelWriter::define(std::string_view macro, std::string_view text) {
  definitions_ += fmt::format("#define {} {}\n", macro, text);
  undefinitions_ += fmt::format("#undef {}\n", macro.substr(0, macro.find('(')));
}

void KernelWriter::add(std::string_view lines, Tile tile) {
  for (const std::string& line : split(lines, '\n')) {
    if (trimmed(line).empty()) continue;
    const auto count = [&](std::string_view mark, int all) { return line.find(mark) != std::string::npos ? all : 1; };
    for (int column = 0; column < count("$c", tile.columns); ++column) {
      for (int row = 0; row < count("$r", tile.rows); ++row)
        body_ += replaced(replaced(line, "$r", std::to_string(row)), "$c", std::to_string(column)) + "\n";
    }
  }
}

void KernelWriter::start_per_slice() {
  add(R"(
    const int slice = get_global_id(0), pixel = get_global_id(1);
    if (slice >= slices || pixel >= pixels) return;)");
}

std::string KernelWriter::let(DataType element, std::string_view expression) {
  std::string name = fmt::format("v{}", values_++);
  epilogue_ += fmt::format("    const {} {} = {};\n", value_type(element), name, expression);
  return name;
}

Launch KernelWriter::finish(const DeviceTensor& output) && {
  parameter(pointer_type(output.element, ""), "output", TensorArgument{output});
  const std::string_view mask =
      output.element == DataType::Int64 ? "convert_long4(live(slice, channels))" : "live(slice, channels)";
  result = let(output.element, fmt::format("select(({})(0), {}, {})", value_type(output.element), result, mask));
  const std::string write =
      output.element == DataType::Float16
          ? fmt::format("vstore_half4({}, pixel * slices + slice, output)", result)
          : fmt::format("output[pixel * slices + slice] = convert_{}4({})", scalar_type(output.element), result);
  define("store(pixel, slice, value)", fmt::format("@_store(pixel, slice, value, {})", join(names_, ", ")));
  const std::string parameters = join(declarations_, ", ");
  const std::string text = fmt::format(R"(
{0}static void @_store(int pixel, int slice, VALUE value, {1}) {{
    if (pixel >= pixels || slice >= slices) return;
{2}    {3};
}}
__kernel void @({6}) {{
{4}}}
{5})",
                                       definitions_, parameters, epilogue_, write, body_, undefinitions_,
                                       replaced(parameters, "* ", "* restrict "));
  static const std::string prelude_hash = sha256(prelude());
  const std::string name =
      fmt::format("{}_{}", label_.substr(0, label_.find(' ')), sha256(prelude_hash + text).substr(0, 20));
  return {std::move(label_), {name, replaced(text, "@", name)}, std::move(arguments_), grid};
}

}  // namespace edgewise::gpu_acc
