#include "formats/tflite/flat_table.h"

#include <bit>

#include "base/error.h"

namespace edgewise::tflite {
namespace {

static_assert(std::endian::native == std::endian::little, "FlatBuffers and the weights in them are little-endian");

constexpr uint64_t kBaseBudget = uint64_t{64} << 20;
constexpr uint64_t kBudgetPerByte = 64;
/// About what one tensor or operator takes once decoded.
constexpr size_t kDecodedTableSize = 512;

}  // namespace

FlatFile::FlatFile(Bytes bytes) : bytes_(std::move(bytes)), budget_(kBaseBudget + kBudgetPerByte * bytes_.size()) {}

FlatTable FlatFile::root() { return {*this, load<uint32_t>(0)}; }

const std::byte* FlatFile::at(uint64_t position, uint64_t size) const {
  require(position <= bytes_.size() && size <= bytes_.size() - position,
          "the file is truncated or damaged: it has {} bytes, but refers to {} at offset {}", bytes_.size(), size,
          position);
  return bytes_.data() + position;
}

Bytes FlatFile::slice(uint64_t position, uint64_t size) const { return bytes_.slice_at(at(position, size), size); }

void FlatFile::charge(uint64_t size) {
  require(size <= budget_, "the file is damaged: its tables describe far more than it holds");
  budget_ -= size;
}

FlatTable::FlatTable(FlatFile& file, uint64_t position) : file_(&file), position_(position) {
  const int64_t vtable = static_cast<int64_t>(position) - file.load<int32_t>(position);
  require(vtable >= 0, "the file is damaged: the table at offset {} refers to before its start", position);
  vtable_ = vtable;
  vtable_size_ = file.load<uint16_t>(vtable_);
}

uint64_t FlatTable::field(int slot) const {
  const int entry = 4 + 2 * slot;
  if (entry + 2 > vtable_size_) return 0;
  const auto offset = file_->load<uint16_t>(vtable_ + entry);
  return offset == 0 ? 0 : position_ + offset;
}

std::optional<int> FlatTable::first_present(int first) const {
  for (int slot = first; 4 + 2 * slot < vtable_size_; ++slot) {
    file_->charge(sizeof(uint16_t));  // Tables may share one long vtable.
    if (has(slot)) return slot;
  }
  return std::nullopt;
}

FlatTable::Elements FlatTable::elements(int slot, size_t stored_size, size_t decoded_size) const {
  if (!has(slot)) return {};
  const uint64_t start = follow(field(slot));
  const Elements found{start + sizeof(uint32_t), file_->load<uint32_t>(start)};
  file_->at(found.position, found.count * stored_size);
  file_->charge(found.count * decoded_size);
  return found;
}

Bytes FlatTable::bytes(int slot) const {
  const Elements found = elements(slot, 1, 0);
  return found.count == 0 ? Bytes() : file_->slice(found.position, found.count);
}

std::string FlatTable::text(int slot) const {
  const Elements found = elements(slot, 1, 1);
  return found.count == 0 ? std::string() : std::string(file_->slice(found.position, found.count).text());
}

FlatTable FlatTable::table(int slot) const { return has(slot) ? FlatTable(*file_, follow(field(slot))) : FlatTable(); }

std::vector<FlatTable> FlatTable::tables(int slot) const {
  const Elements found = elements(slot, sizeof(uint32_t), kDecodedTableSize);
  std::vector<FlatTable> result;
  result.reserve(found.count);
  for (uint64_t i = 0; i < found.count; ++i) result.emplace_back(*file_, follow(found.position + i * sizeof(uint32_t)));
  return result;
}

}  // namespace edgewise::tflite
