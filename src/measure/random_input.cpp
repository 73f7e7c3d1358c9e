#include "measure/random_input.h"

#include <random>

#include "graph/types.h"

namespace edgewise {

void fill_with_random_values(Tensor& input, uint32_t seed) {
  constexpr int64_t kHandful = 8;
  std::minstd_rand random(seed + 1);
  const auto bits = [&](int count) { return static_cast<uint32_t>(random() >> 8) & ((1U << count) - 1); };
  const auto fraction = [&] { return static_cast<float>(bits(16) + 1) / 65536; };

  const DataType element = input.element();
  if (element == DataType::Complex64) {
    for (float& part : input.values<float>()) part = fraction();
  } else if (is_float(element)) {
    for (int64_t i = 0; i < input.size(); ++i) store_number(input, i, fraction());
  } else if (is_integer(element) && size_of(element) <= 2) {
    for (uint8_t& byte : input.values<uint8_t>()) byte = static_cast<uint8_t>(bits(8));
  } else {
    for (int64_t i = 0; i < input.size(); ++i) store_number(input, i, input.size() <= kHandful ? 1 : bits(1));
  }
}

}  // namespace edgewise
