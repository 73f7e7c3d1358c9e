// The Fourier transform, and random bits.
#include <complex>
#include <numbers>

#include <gtest/gtest.h>

#include "ops/fourier.h"
#include "ops/random.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

/// The defining sum, along the middle axis of [1, length, lanes, parts].
Tensor direct_transform(const Tensor& input, bool inverse) {
  const int64_t length = input.shape()[1];
  const int64_t lanes = input.shape()[2];
  const int64_t parts = input.shape()[3];
  Tensor output({input.element(), {1, length, lanes, 2}});
  for (int64_t i = 0; i < length * lanes; ++i) {
    std::complex<double> sum;
    for (int64_t n = 0; n < length; ++n) {
      const double* value = input.data<double>() + (n * lanes + i % lanes) * parts;
      const int64_t turns = i / lanes * n;
      const double angle = 2 * std::numbers::pi * static_cast<double>(turns) / static_cast<double>(length);
      sum += std::complex(value[0], parts == 2 ? value[1] : 0) * std::polar(1.0, inverse ? angle : -angle);
    }
    output.data<std::complex<double>>()[i] = inverse ? sum / static_cast<double>(length) : sum;
  }
  return output;
}

TEST(Fourier, MatchesTheDefiningSumAtAnyLength) {
  std::mt19937 random;
  for (const int64_t length : {1, 2, 3, 8, 12, 17, 64}) {
    for (const int64_t parts : {1, 2}) {
      for (const bool inverse : {false, true}) {
        const Tensor input = random_tensor({DataType::Float64, {1, length, 3, parts}}, random);
        EXPECT_LT(max_difference(run_op(Fourier{1, inverse}, {input})[0], direct_transform(input, inverse)), 1e-11)
            << length;
      }
    }
  }
}

/// The known answers that come with the generators' paper, for a key and a counter of zero.
TEST(RandomBits, MatchesThePublishedVectors) {
  const Tensor state({DataType::UInt64, {2}});
  const std::vector<Tensor> philox = run_op(RandomBits{{DataType::UInt32, {4}}}, {state});
  EXPECT_EQ(values_of(philox[0]), (std::vector<double>{0, 1}));
  EXPECT_EQ(values_of(philox[1]), (std::vector<double>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(values_of(run_op(RandomBits{{DataType::UInt32, {2}}, true}, {state})[1]),
            (std::vector<double>{0x6b200159, 0x99ba4efe}));
}

}  // namespace
}  // namespace edgewise::testing
