// SHA-256 (FIPS 180-4), for cache keys and for naming a model in results.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace edgewise {

class Sha256 {
 public:
  Sha256();
  Sha256& add(std::string_view bytes);
  /// The digest of all that was added, as 64 hexadecimal digits.
  std::string hex() const;

 private:
  void compress();

  std::array<uint32_t, 8> state_;
  std::array<char, 64> block_{};
  uint64_t length_ = 0;
};

inline std::string sha256(std::string_view bytes) { return Sha256().add(bytes).hex(); }
/// Releases a mapped file's pages as it goes, so that they do not count towards the process's peak memory.
std::string sha256_of_file(const Bytes& file);

}  // namespace edgewise
