#include "ops/random.h"

#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include "base/checked.h"
#include "ops/checks.h"
#include "ops/environment.h"

namespace edgewise {
namespace {

uint32_t low_half(uint64_t word) { return static_cast<uint32_t>(word); }
uint32_t high_half(uint64_t word) { return static_cast<uint32_t>(word >> 32); }

struct Generator {
  uint64_t key;
  uint64_t counter;
  uint64_t stream;  ///< The upper half of Philox's counter.

  /// Philox 4x32 with 10 rounds.
  std::array<uint32_t, 4> philox() {
    std::array<uint32_t, 4> x = {low_half(counter), high_half(counter), low_half(stream), high_half(stream)};
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xD2511F53} * x[0];
      const uint64_t second = uint64_t{0xCD9E8D57} * x[2];
      x = {high_half(second) ^ x[1] ^ (low_half(key) + round * 0x9E3779B9), low_half(second),
           high_half(first) ^ x[3] ^ (high_half(key) + round * 0xBB67AE85), low_half(first)};
    }
    ++counter;
    return x;
  }

  /// Threefry 2x32 with 20 rounds.
  std::array<uint32_t, 2> threefry() {
    constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t keys[] = {low_half(key), high_half(key), low_half(key) ^ high_half(key) ^ 0x1BD11BDA};
    std::array<uint32_t, 2> x = {low_half(counter) + keys[0], high_half(counter) + keys[1]};
    for (uint32_t round = 0; round < 20; ++round) {
      x[0] += x[1];
      x[1] = std::rotl(x[1], kRotations[round % 8]) ^ x[0];
      if (round % 4 != 3) continue;
      const uint32_t injection = round / 4 + 1;
      x = {x[0] + keys[injection % 3], x[1] + keys[(injection + 1) % 3] + injection};
    }
    ++counter;
    return x;
  }
};

std::atomic<bool> has_default_seed = false;
std::atomic<int64_t> default_seed = 0;

/// The stream's generator, which lives in its variable.
Generator& generator_of(const RandomStream& stream, Environment& environment) {
  Tensor& state = environment.variable(stream.variable);
  if (state.byte_size() == sizeof(Generator)) return *state.data<Generator>();
  state.reset({DataType::UInt64, {3}});
  Generator& generator = *state.data<Generator>();
  generator = {static_cast<uint64_t>(stream.seed), 0, static_cast<uint64_t>(stream.seed2)};
  if (stream.seed != 0 || stream.seed2 != 0) return generator;
  if (has_default_seed) {
    generator = {static_cast<uint64_t>(default_seed), 0, static_cast<uint64_t>(stream.variable)};
  } else {
    std::random_device system;
    generator.key = uint64_t{system()} << 32 | system();
  }
  return generator;
}

float unit_float(uint32_t bits) { return static_cast<float>(bits & 0x7fffff) * 0x1p-23F; }
double unit_double(uint32_t high, uint32_t low) {
  return static_cast<double>(uint64_t{high & 0xfffff} << 32 | low) * 0x1p-52;
}

/// The Box-Muller transform, of two uniform values to two normal ones.
void make_normal(float* pair) {
  const float radius = std::sqrt(-2 * std::log(std::max(pair[0], 1e-7F)));
  const auto angle = static_cast<float>(2 * std::numbers::pi * pair[1]);
  pair[0] = std::sin(angle) * radius;
  pair[1] = std::cos(angle) * radius;
}

/// Running sums of the classes' weights. A logit that is not finite has none.
void accumulate_weights(std::span<const float> logits, std::span<double> sums) {
  double peak = std::numeric_limits<float>::lowest();
  for (const float logit : logits) peak = std::isfinite(logit) ? std::max<double>(peak, logit) : peak;
  double total = 0;
  for (size_t i = 0; i < logits.size(); ++i)
    sums[i] = total += std::isfinite(logits[i]) ? std::exp(logits[i] - peak) : 0;
}

template <typename NextBlock>
void fill_with_blocks(Tensor& output, const NextBlock& next) {
  for (size_t done = 0; done < output.byte_size();) {
    const auto block = next();
    const size_t size = std::min(sizeof(block), output.byte_size() - done);
    std::memcpy(output.data() + done, block.data(), size);
    done += size;
  }
}

}  // namespace

void set_default_seed(int64_t seed) {
  default_seed = seed;
  has_default_seed = true;
}

void RandomFloats::infer(Inference& inference) const { inference.add_output(shape, DataType::Float32); }

void RandomFloats::run(const Operands& operands) const {
  Generator& generator = generator_of(stream, *operands.environment);
  fill_with_blocks(operands.output(), [&] {
    std::array<float, 4> values{};
    std::ranges::transform(generator.philox(), values.begin(), unit_float);
    for (size_t i = 0; normal && i < values.size(); i += 2) make_normal(&values[i]);
    return values;
  });
}

void Multinomial::infer(Inference& inference) const {
  const TensorType& logits = inference.input(0);
  require_type(logits.element == DataType::Float32, kName, logits);
  require(logits.rank() == 2 && logits.shape[1] > 0, "{} is no batch of logits", logits);
  const bool narrow = inference.requested_or(DataType::Int64).element == DataType::Int32;
  inference.add_output({logits.shape[0], samples}, narrow ? DataType::Int32 : DataType::Int64);
  inference.scratch_bytes = logits.shape[1] * sizeof(double);
}

void Multinomial::run(const Operands& operands) const {
  const Tensor& logits = operands.input(0);
  const std::span sums(reinterpret_cast<double*>(operands.scratch), logits.shape()[1]);
  Generator& saved = generator_of(stream, *operands.environment);
  Generator generator = saved;
  saved.counter += static_cast<uint64_t>(logits.shape()[0] * round_up(samples, 4)) * 512;  // TensorFlow's reserve.
  std::array<uint32_t, 4> bits{};
  for (int64_t i = 0; i < operands.output().size(); ++i) {
    if (i % samples == 0)
      accumulate_weights(logits.values<float>().subspan(i / samples * sums.size(), sums.size()), sums);
    if (i % 2 == 0) bits = generator.philox();
    const double target = unit_double(bits[i % 2 * 2], bits[i % 2 * 2 + 1]) * sums.back();
    store_number(operands.output(), i, static_cast<double>(std::ranges::upper_bound(sums, target) - sums.begin()));
  }
}

void RandomBits::infer(Inference& inference) const {
  const TensorType& state = inference.input(0);
  require(state.element == DataType::UInt64 && (state.shape == Shape{2} || (!threefry && state.shape == Shape{3})),
          "{} is no generator's state", state);
  require_type(is_integer(type.element) && size_of(type.element) >= 4, kName, type);
  inference.add_output(state.shape, state);
  inference.add_output(type.shape, type);
}

void RandomBits::run(const Operands& operands) const {
  const std::span<const uint64_t> state = operands.input(0).values<uint64_t>();
  Generator generator{state[0], state[1], state[state.size() == 3 ? 2 : 0]};
  if (threefry) {
    fill_with_blocks(operands.output(1), [&] { return generator.threefry(); });
  } else {
    fill_with_blocks(operands.output(1), [&] { return generator.philox(); });
  }
  std::ranges::copy(state, operands.output(0).data<uint64_t>());
  operands.output(0).data<uint64_t>()[1] = generator.counter;
}

}  // namespace edgewise
