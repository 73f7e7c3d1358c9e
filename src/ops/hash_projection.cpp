#include "ops/hash_projection.h"

#include <bit>
#include <cstring>

#include "ops/checks.h"

namespace edgewise {
namespace {

constexpr size_t kLongestKey = 32;

template <typename Word>
uint64_t word_at(std::span<const std::byte> key, size_t offset) {
  Word word = 0;
  std::memcpy(&word, key.data() + offset, sizeof(word));
  return word;
}

/// FarmHash's 64-bit fingerprint, for keys of 4 to 32 bytes.
uint64_t fingerprint(std::span<const std::byte> key) {
  constexpr uint64_t kPrime1 = 0xb492b66fbe98f273;
  constexpr uint64_t kPrime2 = 0x9ae16a3b2f90404f;
  const uint64_t size = key.size();
  const uint64_t factor = kPrime2 + 2 * size;
  const auto mix = [&](uint64_t u, uint64_t v) {
    const auto stir = [&](uint64_t x) { return x * factor ^ x * factor >> 47; };
    return stir(v ^ stir(u ^ v)) * factor;
  };
  if (size < 8) return mix(size + 8 * word_at<uint32_t>(key, 0), word_at<uint32_t>(key, size - 4));
  const uint64_t last = word_at<uint64_t>(key, size - 8);
  if (size <= 16) {
    const uint64_t first = word_at<uint64_t>(key, 0) + kPrime2;
    return mix(std::rotr(last, 37) * factor + first, (std::rotr(first, 25) + last) * factor);
  }
  const uint64_t first = word_at<uint64_t>(key, 0) * kPrime1;
  const uint64_t second = word_at<uint64_t>(key, 8);
  return mix(std::rotr(first + second, 43) + std::rotr(last * factor, 30) + word_at<uint64_t>(key, size - 16) * kPrime2,
             first + std::rotr(second + kPrime2, 18) + last * factor);
}

}  // namespace

void HashProjection::infer(Inference& inference) const {
  const TensorType& seeds = inference.input(0);
  const TensorType& items = inference.input(1);
  require_type(seeds.element == DataType::Float32 && seeds.rank() == 2, kName, seeds);
  require(items.rank() > 0 && items.shape[0] > 0, "{} holds no items", items);
  require_supported(items.byte_size() / items.shape[0] + sizeof(float) <= kLongestKey,
                    "the items of {} are too long to hash", items);
  if (inference.has_input(2)) require_shape("weights", inference.input(2), {items.shape[0]});
  inference.add_output(seeds.shape, DataType::Int32);
}

void HashProjection::run(const Operands& operands) const {
  const Tensor& items = operands.input(1);
  const Tensor* weights = operands.optional_input(2);
  const size_t item_size = items.byte_size() / items.shape()[0];
  std::array<std::byte, kLongestKey> key{};
  for (int64_t seed = 0; seed < operands.output().size(); ++seed) {
    std::memcpy(key.data(), operands.input(0).data<float>() + seed, sizeof(float));
    double sum = 0;
    for (int64_t item = 0; item < items.shape()[0]; ++item) {
      std::copy_n(items.data() + item * item_size, item_size, key.data() + sizeof(float));
      const auto hash = static_cast<int64_t>(fingerprint(std::span(key).first(sizeof(float) + item_size)));
      sum += static_cast<double>(hash) * (weights != nullptr ? number_at(*weights, item) : 1);
    }
    operands.output().data<int32_t>()[seed] = sum > 0 ? 1 : 0;
  }
}

}  // namespace edgewise
