#include "base/sha256.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "base/os/file.h"

namespace edgewise {
namespace {

/// The standard defines its constants as the first 32 fractional bits of the roots of the first primes.
template <size_t kCount>
std::array<uint32_t, kCount> roots_of_primes(double (*root)(double)) {
  std::array<uint32_t, kCount> words{};
  size_t found = 0;
  for (int number = 2; found < kCount; ++number) {
    int divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor == number) words[found++] = static_cast<uint32_t>(std::fmod(root(number), 1) * 0x1p32);
  }
  return words;
}

}  // namespace

Sha256::Sha256() {
  static const auto initial_state = roots_of_primes<8>(std::sqrt);
  state_ = initial_state;
}

Sha256& Sha256::add(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t filled = length_ % block_.size();
    const size_t count = bytes.copy(block_.data() + filled, block_.size() - filled);
    bytes.remove_prefix(count);
    length_ += count;
    if (length_ % block_.size() == 0) compress();
  }
  return *this;
}

void Sha256::compress() {
  using std::rotr;
  static const auto round_constants = roots_of_primes<64>(std::cbrt);
  std::array<uint32_t, 64> schedule{};
  for (size_t i = 0; i < block_.size(); ++i) schedule[i / 4] = schedule[i / 4] << 8 | static_cast<uint8_t>(block_[i]);
  for (size_t i = 16; i < schedule.size(); ++i) {
    const uint32_t far = schedule[i - 15];
    const uint32_t near = schedule[i - 2];
    schedule[i] = schedule[i - 16] + (rotr(far, 7) ^ rotr(far, 18) ^ far >> 3) + schedule[i - 7] +
                  (rotr(near, 17) ^ rotr(near, 19) ^ near >> 10);
  }
  std::array<uint32_t, 8> words = state_;
  for (size_t i = 0; i < schedule.size(); ++i) {
    const auto [a, b, c, d, e, f, g, h] = words;
    const uint32_t first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + round_constants[i] + schedule[i];
    const uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    words = {first + second, a, b, c, d + first, e, f, g};
  }
  for (size_t i = 0; i < state_.size(); ++i) state_[i] += words[i];
}

std::string Sha256::hex() const {
  std::string tail = "\x80";
  while ((length_ + tail.size()) % block_.size() != 56) tail += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>(8 * length_ >> shift);
  Sha256 finished = *this;
  std::string text;
  for (const uint32_t word : finished.add(tail).state_) text += fmt::format("{:08x}", word);
  return text;
}

std::string sha256_of_file(const Bytes& file) {
  constexpr size_t kPieceSize = 256 << 10;
  Sha256 hash;
  for (size_t start = 0; start < file.size(); start += kPieceSize) {
    hash.add(file.text().substr(start, kPieceSize));
    release_pages(file);
  }
  return hash.hex();
}

}  // namespace edgewise
