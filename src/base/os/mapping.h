// Mapped files, for this folder alone. Each system implements these.
#pragma once

#include <cstddef>
#include <optional>

#include "base/bytes.h"
#include "base/os/descriptor.h"

namespace edgewise {

/// The deleter of a mapped file's Bytes, by which they are known.
struct Mapping {
  std::byte* start;
  size_t size;

  void operator()(const std::byte*) const;
  /// Lets the system take back the pages around a range.
  void release(size_t offset, size_t length) const;
};

/// The first `size` bytes, read-only, with kReadSlack after them. They are a copy where the system cannot map them so.
/// Gives nothing, and sets errno, if it fails.
std::optional<Bytes> map_descriptor(const Descriptor& file, size_t size);

/// The same in ordinary memory. errno is 0 if the file ends early.
std::optional<Bytes> read_descriptor(const Descriptor& file, size_t size);
/// To its end. Throws ErrorKind::File.
Bytes read_stream(const Descriptor& file, const std::string& path);

}  // namespace edgewise
