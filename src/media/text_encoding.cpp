#include "media/text_encoding.h"

#include <algorithm>
#include <bit>

#include "media/byte_reader.h"

namespace edgewise {
namespace {

void append(std::string& text, uint32_t code) {
  constexpr uint32_t kLeadBits[] = {0, 0xc0, 0xe0, 0xf0};
  const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLeadBits[following] | code >> 6 * following);
  for (int i = following; i-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

std::string from_utf16(std::string_view file, ByteReader::Order order) {
  std::string text;
  for (ByteReader reader(file, order); reader.rest().size() >= 2;) {
    const uint32_t unit = reader.u16();
    const bool is_pair = (unit & 0xfc00) == 0xd800 && reader.rest().size() >= 2;
    append(text, is_pair ? 0x10000 + ((unit & 0x3ff) << 10 | (reader.u16() & 0x3ff)) : unit);
  }
  return text;
}

std::string from_windows_1252(std::string_view file) {
  constexpr std::u16string_view kFrom0x80 = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";  // The rest are as in Unicode.
  std::string text;
  for (const unsigned char byte : file) append(text, byte >= 0x80 && byte < 0xa0 ? kFrom0x80[byte - 0x80] : byte);
  return text;
}

bool is_utf8(std::string_view file) {
  int due = 0;
  for (const unsigned char byte : file) {
    const int ones = std::countl_one(byte);
    if ((ones == 1) != (due > 0) || ones > 4) return false;
    due = ones > 1 ? ones - 1 : std::max(0, due - 1);
  }
  return due == 0;
}

std::string decode(std::string_view file) {
  using Order = ByteReader::Order;
  if (file.starts_with("\xff\xfe")) return from_utf16(file, Order::LittleEndian);
  if (file.starts_with("\xfe\xff")) return from_utf16(file, Order::BigEndian);
  // Without a mark, UTF-16 shows in the zero half of a newline.
  if (const size_t newline = file.find('\n'); newline != std::string_view::npos && (newline ^ 1) < file.size()) {
    if (file[newline ^ 1] == '\0') return from_utf16(file, newline % 2 == 0 ? Order::LittleEndian : Order::BigEndian);
  }
  return is_utf8(file) ? std::string(file) : from_windows_1252(file);
}

}  // namespace

std::string to_utf8(std::string_view file) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  std::string text = decode(file);
  while (text.starts_with(kMark)) text.erase(0, kMark.size());
  return text;
}

}  // namespace edgewise
