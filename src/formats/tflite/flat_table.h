// Bounds-checked access to a FlatBuffer. Each read is checked as it is made, and assumes no alignment.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace edgewise::tflite {

class FlatTable;

class FlatFile {
 public:
  explicit FlatFile(Bytes bytes);

  FlatTable root();
  /// Throws, calling the file truncated, if the range does not lie inside it.
  Bytes slice(uint64_t position, uint64_t size) const;

 private:
  friend class FlatTable;

  const std::byte* at(uint64_t position, uint64_t size) const;
  template <typename T>
  T load(uint64_t position) const {
    T value;
    std::memcpy(&value, at(position, sizeof(T)), sizeof(T));
    return value;
  }
  /// Counts memory that decoding takes. Offsets may be shared, so a small file could otherwise ask for any amount.
  void charge(uint64_t size);

  Bytes bytes_;
  uint64_t budget_;
};

/// A table, or the absence of one, whose fields then all have their defaults. A slot is a field's place in the
/// schema, from 0; a union takes two, for its tag and its table.
class FlatTable {
 public:
  FlatTable() = default;
  FlatTable(FlatFile& file, uint64_t position);

  explicit operator bool() const { return file_ != nullptr; }
  bool has(int slot) const { return field(slot) != 0; }
  /// The first slot from `first` on that the file has stored. Writers leave out a field that has its default.
  std::optional<int> first_present(int first) const;

  template <typename T>
  T scalar(int slot, T fallback = {}) const {
    const uint64_t position = field(slot);
    return position == 0 ? fallback : file_->load<T>(position);
  }
  bool flag(int slot, bool fallback = false) const { return scalar<uint8_t>(slot, fallback ? 1 : 0) != 0; }

  /// A vector of `Stored`, converted to `T`.
  template <typename Stored, typename T = Stored>
  std::vector<T> numbers(int slot) const {
    const Elements found = elements(slot, sizeof(Stored), sizeof(T));
    std::vector<T> result(found.count);
    for (uint64_t i = 0; i < found.count; ++i) result[i] = file_->load<Stored>(found.position + i * sizeof(Stored));
    return result;
  }
  /// A vector of bytes, left in the file.
  Bytes bytes(int slot) const;
  std::string text(int slot) const;
  FlatTable table(int slot) const;
  std::vector<FlatTable> tables(int slot) const;

 private:
  struct Elements {
    uint64_t position = 0;
    uint64_t count = 0;
  };

  /// The position of a field, or 0 if it is absent.
  uint64_t field(int slot) const;
  uint64_t follow(uint64_t position) const { return position + file_->load<uint32_t>(position); }
  Elements elements(int slot, size_t stored_size, size_t decoded_size) const;

  FlatFile* file_ = nullptr;
  uint64_t position_ = 0;
  uint64_t vtable_ = 0;
  uint16_t vtable_size_ = 0;
};

}  // namespace edgewise::tflite
