#pragma once

#include <cstdint>

namespace edgewise {

/// The sum of products of two vectors. Eight partial sums make it quicker and more accurate than one would.
template <typename T>
T dot(const T* a, const T* b, int64_t length) {
  T sum = 0;
  int64_t i = 0;
  if (length >= 8) {
    T partial[8] = {};
    for (; i + 8 <= length; i += 8) {
#pragma GCC unroll 8
      for (int lane = 0; lane < 8; ++lane) partial[lane] += a[i + lane] * b[i + lane];
    }
    for (const T value : partial) sum += value;
  }
  for (; i < length; ++i) sum += a[i] * b[i];
  return sum;
}

}  // namespace edgewise
