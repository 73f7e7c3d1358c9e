#include "media/zip.h"

#include <algorithm>

#include <stb_image.h>

#include "media/byte_reader.h"

namespace edgewise {
namespace {

constexpr uint32_t kLargestMember = 64 << 20;

struct Member {
  uint32_t method;
  uint32_t checksum;
  uint32_t stored_size;
  uint32_t size;
  uint64_t position;  ///< Of its local header, in the whole file.
};

Member find_member(std::string_view file, std::string_view name) {
  constexpr size_t kLongestTrailer = 22 + 0xffff;
  const size_t tail = file.size() - std::min(file.size(), kLongestTrailer);
  const size_t found = file.substr(tail).rfind("PK\5\6");
  require_input(found != std::string_view::npos, "no files are packed with the model");
  const size_t trailer_position = tail + found;
  ByteReader trailer(file.substr(trailer_position));
  const uint64_t directory_size = trailer.skip(12).u32();
  const uint64_t directory_offset = trailer.u32();
  require_input(directory_size + directory_offset <= trailer_position, "the packed files are damaged");
  // Offsets count from the start of the model or from that of the archive, depending on what joined the two.
  const uint64_t origin = trailer_position - directory_size - directory_offset;

  ByteReader directory(file.substr(trailer_position - directory_size, directory_size));
  while (directory.rest().starts_with("PK\1\2")) {
    Member member{directory.skip(10).u16(), directory.skip(4).u32(), directory.u32(), directory.u32()};
    const uint32_t name_size = directory.u16();
    uint32_t extra_size = directory.u16();
    extra_size += directory.u16();  // The comment.
    member.position = origin + directory.skip(8).u32();
    if (directory.take(name_size) == name) return member;
    directory.skip(extra_size);
  }
  fail(ErrorKind::InvalidArgument, "it is not among the files packed with the model");
}

}  // namespace

uint32_t crc32(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 != 0 ? 0xedb88320 : 0);
  }
  return ~crc;
}

std::string read_zip_member(std::string_view file, std::string_view name) {
  constexpr uint32_t kStored = 0;
  constexpr uint32_t kDeflated = 8;
  constexpr uint32_t kLookAhead = 4;  // stb's inflater reads past a stream's end; the directory always follows.
  const Member member = find_member(file, name);
  require_input(member.method == kStored || member.method == kDeflated, "zip method {} is not supported",
                member.method);
  require_input(std::max(member.size, member.stored_size) <= kLargestMember, "it is over {} bytes", kLargestMember);
  ByteReader reader(file);
  const uint32_t name_size = reader.skip(member.position + 26).u16();
  reader.skip(name_size + reader.u16());
  const std::string_view stored = reader.take(member.stored_size + kLookAhead);

  std::string content(member.size, '\0');
  if (member.method == kStored) {
    stored.copy(content.data(), content.size());
  } else {
    stbi_zlib_decode_noheader_buffer(content.data(), static_cast<int>(content.size()), stored.data(),
                                     static_cast<int>(stored.size()));
  }
  require_input(crc32(content) == member.checksum, "its checksum is wrong");
  return content;
}

}  // namespace edgewise
