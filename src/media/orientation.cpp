#include "media/orientation.h"

#include <algorithm>

#include "media/byte_reader.h"

namespace edgewise {
namespace {

using namespace std::string_view_literals;
using Order = ByteReader::Order;

std::string_view exif_in_jpeg(std::string_view file) {
  constexpr uint32_t kApp1 = 0xffe1;
  constexpr uint32_t kStartOfScan = 0xffda;
  constexpr std::string_view kPrefix = "Exif\0\0"sv;
  ByteReader reader(file.substr(2), Order::BigEndian);
  while (true) {
    while (reader.rest().starts_with("\xff\xff")) reader.skip(1);
    const uint32_t marker = reader.u16();
    if (marker == kStartOfScan) return {};
    const std::string_view segment = reader.take(reader.u16() - 2);
    if (marker == kApp1 && segment.starts_with(kPrefix)) return segment.substr(kPrefix.size());
  }
}

std::string_view exif_in_png(std::string_view file) {
  ByteReader reader(file, Order::BigEndian);
  for (reader.skip(8); !reader.rest().empty(); reader.skip(4)) {
    const uint32_t size = reader.u32();
    const std::string_view type = reader.take(4);
    const std::string_view chunk = reader.take(size);
    if (type == "eXIf") return chunk;
  }
  return {};
}

/// EXIF data is laid out as a TIFF file.
int orientation_in(std::string_view exif) {
  constexpr uint32_t kOrientationTag = 0x112;
  if (exif.empty()) return kUpright;
  const Order order = exif.starts_with("MM") ? Order::BigEndian : Order::LittleEndian;
  ByteReader directory(exif, order);
  directory.skip(ByteReader(exif, order).skip(4).u32());
  for (uint32_t entries = directory.u16(); entries > 0; --entries) {
    ByteReader entry(directory.take(12), order);
    if (entry.u16() != kOrientationTag) continue;
    const uint32_t value = entry.skip(6).u16();
    return value >= 1 && value <= 8 ? static_cast<int>(value) : kUpright;
  }
  return kUpright;
}

}  // namespace

int exif_orientation(std::string_view file) {
  try {
    if (file.starts_with("\xff\xd8")) return orientation_in(exif_in_jpeg(file));
    return file.starts_with("\x89PNG") ? orientation_in(exif_in_png(file)) : kUpright;
  } catch (const Error&) {
    return kUpright;
  }
}

Image turn_upright(const Image& stored, int orientation) {
  const bool transposed = orientation >= 5;
  const bool right_to_left = orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
  const bool bottom_to_top = orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
  Image upright(transposed ? stored.height : stored.width, transposed ? stored.width : stored.height, stored.channels);
  for (int y = 0; y < upright.height; ++y) {
    for (int x = 0; x < upright.width; ++x) {
      const int across = right_to_left ? upright.width - 1 - x : x;
      const int down = bottom_to_top ? upright.height - 1 - y : y;
      std::copy_n(transposed ? stored.at(down, across) : stored.at(across, down), stored.channels, upright.at(x, y));
    }
  }
  return upright;
}

}  // namespace edgewise
