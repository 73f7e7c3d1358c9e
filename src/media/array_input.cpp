#include "media/array_input.h"

#include <algorithm>

#include "base/number_text.h"
#include "graph/types.h"
#include "media/file_kind.h"
#include "media/values.h"

namespace edgewise {
namespace {

bool allows(const Shape& declared, const Shape& given) {
  return std::ranges::equal(declared, given, [](int64_t wanted, int64_t size) { return wanted < 0 || wanted == size; });
}

Shape shape_for_array(const Shape& given, const TensorInfo& input) {
  const Shape& declared = input.type.shape;
  if (!input.has_shape) return given;
  Shape padded = given;
  if (padded.size() < declared.size()) padded.insert(padded.begin(), declared.size() - padded.size(), 1);
  if (allows(declared, padded)) return padded;
  const std::optional<Shape> holding = shape_holding(input, product(given));
  require_input(holding && squeezed(*holding) == squeezed(given), "the array has the shape {}, but the input takes {}",
                Dims{given}, Dims{declared});
  return *holding;
}

Tensor tensor_of_bytes(const TensorType& type, std::string_view bytes) {
  Tensor tensor(type);
  bytes.copy(tensor.data<char>(), tensor.byte_size());
  if (type.element == DataType::Bool) {  // Kernels read these as C++ bools, which must be 0 or 1.
    for (uint8_t& byte : tensor.values<uint8_t>()) byte = byte != 0 ? 1 : 0;
  }
  return tensor;
}

std::optional<double> parse_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  return real_number_in(text);
}

}  // namespace

Tensor array_to_tensor(const Tensor& array, const TensorInfo& input, Notes& notes, bool any_scaling) {
  const TensorType type = ElementType(input.type).with_shape(shape_for_array(array.shape(), input));
  if (array.element() == type.element) {
    notes.emplace_back("values as they are");
    return tensor_of_bytes(type, {array.data<char>(), array.byte_size()});
  }
  require_input(array.element() != DataType::Complex64 && type.element != DataType::Complex64,
                "the array holds {}, but the input takes {}", array.element(), type.element);
  // Integers of another type could be meant as stored values or as real ones.
  require_input(!is_quantized(type) || is_float(array.element()),
                "the array holds {}, but the input takes {}, or floats to quantise", array.element(), type.element);
  const bool holds_pixels = array.element() == DataType::UInt8 && type.rank() >= 3;
  require_input(!holds_pixels || !is_float(type.element) || any_scaling,
                "the array holds uint8, but the input takes {}: give floats, scaled as the model was trained",
                type.element);
  notes.push_back(is_quantized(type)
                      ? fmt::format("{} values", array.element())
                      : fmt::format("{} values converted to {}, not scaled", array.element(), type.element));
  return from_real_values(type, real_values(array), notes);
}

Tensor raw_to_tensor(std::string_view file, std::string_view path, bool asked, const TensorInfo& input, Notes& notes) {
  const size_t element_size = size_of(input.type.element);
  const std::optional<Shape> shape = shape_holding(input, static_cast<int64_t>(file.size() / element_size));
  const bool fits = shape && file.size() % element_size == 0;
  const std::string_view format = unreadable_format(file);
  const bool is_meant_as_raw = asked || has_raw_extension(path);
  // Raw data may begin like anything, but having exactly a fixed input's size as well is no accident.
  require_input(format.empty() || (is_meant_as_raw && fits && *shape == input.type.shape),
                "it is {}; inputs are PNG, JPEG, BMP, WebP, WAV, FLAC, MP3, Ogg, .npy or raw bytes", format);
  require_input(!file.empty(), "the file is empty");
  require_input(is_meant_as_raw,
                "it is no known picture, sound or .npy; if it holds the input's own bytes, give --raw or name it .raw");
  const DataType named = type_in_extension(path).value_or(input.type.element);
  require_input(asked || named == input.type.element, "its name says {}, but the input takes {}", named,
                input.type.element);
  require_input(fits, "as raw data its {} bytes do not make {}", file.size(), input.type);
  notes.emplace_back("raw bytes as they are");
  return tensor_of_bytes(ElementType(input.type).with_shape(*shape), file);
}

std::optional<std::vector<double>> parse_numbers(std::string_view text) {
  std::vector<double> numbers;
  while (true) {
    const size_t comma = text.find(',');
    const std::optional<double> number = parse_number(text.substr(0, comma));
    if (!number) return std::nullopt;
    numbers.push_back(*number);
    if (comma == std::string_view::npos) return numbers;
    text.remove_prefix(comma + 1);
  }
}

Tensor numbers_to_tensor(std::vector<double> numbers, const TensorInfo& input, Notes& notes) {
  std::optional<Shape> shape = shape_holding(input, std::ssize(numbers));
  if (!shape && numbers.size() == 1) {
    shape = input.type.shape;
    std::ranges::replace(*shape, -1, 1);
    validate(ElementType(input.type).with_shape(*shape));
    numbers.resize(product(*shape), double{numbers[0]});
    notes.push_back(fmt::format("repeated {} times", numbers.size()));
  }
  require_input(shape.has_value(), "{} numbers do not make {}", numbers.size(), input.type);
  return from_real_values(ElementType(input.type).with_shape(*shape), numbers, notes);
}

}  // namespace edgewise
