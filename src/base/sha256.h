// SHA-256, for cache keys and for naming a model in results.
#pragma once

#include <string>
#include <string_view>

#include <sha2.h>

#include "base/bytes.h"

namespace edgewise {

class Sha256 {
 public:
  Sha256();
  Sha256& add(std::string_view bytes);
  /// The digest of all that was added, as 64 hexadecimal digits.
  std::string hex() const;

 private:
  SHA2_CTX state_;
};

inline std::string sha256(std::string_view bytes) { return Sha256().add(bytes).hex(); }
/// Releases a mapped file's pages as it goes, so that they do not count towards the process's peak memory.
std::string sha256_of_file(const Bytes& file);

}  // namespace edgewise
