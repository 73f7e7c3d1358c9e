// Words are little-endian, so a row is one stream of bytes whatever their type.
#include "ops/code_packing.h"

#include <algorithm>
#include <bit>

#include "base/checked.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

/// Also checks the layout.
int64_t bits_per_group(const CodeLayout& layout) {
  require(layout.radix >= 2 && layout.radix <= 256 && layout.group_size >= 1,
          "codes cannot have a radix of {} and groups of {}", layout.radix, layout.group_size);
  int64_t numbers = 1;
  for (int64_t i = 0; i < layout.group_size; ++i) numbers = checked_multiply(numbers, layout.radix);
  return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(numbers - 1)));
}

int64_t words_for(const CodeLayout& layout, int64_t codes, DataType word) {
  require(word == DataType::UInt8 || word == DataType::UInt32, "codes cannot be packed into {} words", word);
  require(codes >= 0 && codes <= kMaxElements, "a row cannot have {} codes", codes);
  const int64_t group_bits = bits_per_group(layout);
  return divide_up(divide_up(codes, layout.group_size) * group_bits, static_cast<int64_t>(8 * size_of(word)));
}

}  // namespace

void PackCodes::infer(Inference& inference) const {
  const TensorType& codes = inference.input(0);
  require_type(codes.element == DataType::UInt8 && codes.rank() > 0, kName, codes);
  Shape shape = codes.shape;
  shape.back() = words_for(layout, shape.back(), word);
  inference.add_output(std::move(shape), word);
}

void PackCodes::run(const Operands& operands) const {
  const int64_t count = operands.input(0).shape().back();
  const int64_t rows = operands.input(0).size() / count;
  const int64_t row_bytes = static_cast<int64_t>(operands.output().byte_size()) / rows;
  const int64_t group_bits = bits_per_group(layout);
  std::ranges::fill(operands.output().values<uint8_t>(), 0);
  for (int64_t row = 0; row < rows; ++row) {
    const uint8_t* codes = operands.input(0).data<uint8_t>() + row * count;
    uint8_t* bytes = operands.output().data<uint8_t>() + row * row_bytes;
    int64_t place = 0;
    for (int64_t first = 0; first < count; first += layout.group_size) {
      uint64_t number = 0;
      for (int64_t i = std::min(first + layout.group_size, count); i-- > first;) {
        if (codes[i] >= layout.radix) fail(ErrorKind::Runtime, "the code {} is not below {}", codes[i], layout.radix);
        number = number * layout.radix + codes[i];
      }
      bytes[place / 8] |= static_cast<uint8_t>(number << place % 8);
      for (int64_t bit = 8 - place % 8; bit < group_bits; bit += 8)
        bytes[(place + bit) / 8] = static_cast<uint8_t>(number >> bit);
      place += group_bits;
    }
  }
}

void UnpackCodes::infer(Inference& inference) const {
  const TensorType& words = inference.input(0);
  const int64_t needed = words_for(layout, count, words.element);
  require(words.rank() > 0 && words.shape.back() == needed, "{} codes take {} words, which does not fit {}", count,
          needed, words);
  Shape shape = words.shape;
  shape.back() = count;
  inference.add_output(std::move(shape), DataType::UInt8);
}

void UnpackCodes::run(const Operands& operands) const {
  const int64_t rows = operands.output().size() / count;
  const int64_t row_bytes = static_cast<int64_t>(operands.input(0).byte_size()) / rows;
  const int64_t group_bits = bits_per_group(layout);
  for (int64_t row = 0; row < rows; ++row) {
    const uint8_t* bytes = operands.input(0).data<uint8_t>() + row * row_bytes;
    uint8_t* codes = operands.output().data<uint8_t>() + row * count;
    int64_t place = 0;
    for (int64_t first = 0; first < count; first += layout.group_size) {
      uint64_t number = 0;
      for (int64_t bit = 0; bit < group_bits; ++bit, ++place) {
        number |= static_cast<uint64_t>(bytes[place / 8] >> place % 8 & 1) << bit;
      }
      for (int64_t i = first; i < std::min(first + layout.group_size, count); ++i) {
        codes[i] = static_cast<uint8_t>(number % layout.radix);
        number /= layout.radix;
      }
    }
  }
}

}  // namespace edgewise
