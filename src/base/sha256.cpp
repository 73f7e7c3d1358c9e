#include "base/sha256.h"

#include "base/error.h"
#include "base/os/file.h"

namespace edgewise {

Sha256::Sha256() { SHA256Init(&state_); }

Sha256& Sha256::add(std::string_view bytes) {
  SHA256Update(&state_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  return *this;
}

std::string Sha256::hex() const {
  SHA2_CTX finished = state_;
  uint8_t digest[SHA256_DIGEST_LENGTH];
  SHA256Final(digest, &finished);
  std::string text;
  for (const uint8_t byte : digest) text += fmt::format("{:02x}", byte);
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
