#include "media/zip.h"

#include <algorithm>
#include <array>

#include <stb_image.h>

#include "media/byte_reader.h"

namespace edgewise {
namespace {

struct Member {
  uint32_t method;
  uint32_t checksum;
  uint32_t stored_size;
  uint32_t size;
  std::string_view name;
  uint64_t position;        ///< Of its local header, in the whole file.
  uint64_t position_field;  ///< Where the directory says so.
};

struct Archive {
  std::vector<Member> members;
  uint64_t directory = 0;
  uint64_t directory_field = 0;  ///< Where the trailer gives the directory's position.
};

Archive read_archive(std::string_view file) {
  constexpr size_t kLongestTrailer = 22 + 0xffff;
  const size_t tail = file.size() - std::min(file.size(), kLongestTrailer);
  const size_t found = file.substr(tail).rfind("PK\5\6");
  require_input(found != std::string_view::npos, "no files are packed in it");
  const size_t trailer_position = tail + found;
  require_input(trailer_position < 20 || file.substr(trailer_position - 20, 4) != "PK\6\7",
                "archives of over 2 GiB or 65,535 files are not supported");
  ByteReader trailer(file.substr(trailer_position));
  const uint64_t directory_size = trailer.skip(12).u32();
  const uint64_t directory_offset = trailer.u32();
  require_input(directory_size + directory_offset <= trailer_position, "the packed files are damaged");
  Archive archive{.directory = trailer_position - directory_size, .directory_field = trailer_position + 16};
  // Offsets count from the start of the model or from that of the archive, depending on what joined the two.
  const uint64_t origin = archive.directory - directory_offset;

  ByteReader directory(file.substr(archive.directory, directory_size));
  while (directory.rest().starts_with("PK\1\2")) {
    Member member{directory.skip(10).u16(), directory.skip(4).u32(), directory.u32(), directory.u32()};
    const uint32_t name_size = directory.u16();
    uint32_t extra_size = directory.u16();
    extra_size += directory.u16();  // The comment.
    member.position_field = directory.skip(8).rest().data() - file.data();
    member.position = origin + directory.u32();
    member.name = directory.take(name_size);
    archive.members.push_back(member);
    directory.skip(extra_size);
  }
  return archive;
}

Member find_member(std::string_view file, std::string_view name) {
  const Archive archive = read_archive(file);
  const auto found = std::ranges::find(archive.members, name, &Member::name);
  require_input(found != archive.members.end(), "it is not among the files packed with the model");
  return *found;
}

constexpr std::array<uint32_t, 256> kCrcSteps = [] {
  std::array<uint32_t, 256> steps{};
  for (uint32_t byte = 0; byte < steps.size(); ++byte) {
    steps[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) steps[byte] = steps[byte] >> 1 ^ (steps[byte] % 2 != 0 ? 0xedb88320 : 0);
  }
  return steps;
}();

}  // namespace

uint32_t crc32(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) crc = crc >> 8 ^ kCrcSteps[(crc ^ static_cast<uint8_t>(byte)) & 0xff];
  return ~crc;
}

std::vector<std::string> zip_member_names(std::string_view file) {
  std::vector<std::string> names;
  for (const Member& member : read_archive(file).members) names.emplace_back(member.name);
  return names;
}

std::string moved_zip_archive(std::string_view file, size_t position) {
  Archive archive;
  try {
    archive = read_archive(file);
  } catch (const Error&) {
    return "";
  }
  if (archive.members.empty()) return "";
  const uint64_t start = std::min(std::ranges::min(archive.members, {}, &Member::position).position, archive.directory);
  std::string moved(file.substr(start));
  const auto set_offset = [&](uint64_t field, uint64_t target) {
    for (int i = 0; i < 4; ++i) moved[field - start + i] = static_cast<char>((target - start + position) >> 8 * i);
  };
  for (const Member& member : archive.members) set_offset(member.position_field, member.position);
  set_offset(archive.directory_field, archive.directory);
  return moved;
}

std::string read_zip_member(std::string_view file, std::string_view name, uint32_t most_bytes) {
  constexpr uint32_t kStored = 0;
  constexpr uint32_t kDeflated = 8;
  constexpr uint32_t kLookAhead = 4;  // stb's inflater reads past a stream's end; the directory always follows.
  const Member member = find_member(file, name);
  require_input(member.method == kStored || member.method == kDeflated, "zip method {} is not supported",
                member.method);
  require_input(std::max(member.size, member.stored_size) <= most_bytes, "it is over {} bytes", most_bytes);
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
