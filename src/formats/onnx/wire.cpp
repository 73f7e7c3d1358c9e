#include "formats/onnx/wire.h"

#include "base/error.h"

namespace edgewise::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

[[noreturn]] void fail_damaged() { fail(ErrorKind::InvalidModel, "the file is damaged: a field is malformed"); }

template <typename Action>
auto guarded(const Action& action) {
  try {
    return action();
  } catch (const protozero::end_of_buffer_exception&) {
    fail(ErrorKind::InvalidModel, "the file is truncated or damaged: a field runs past its end");
  } catch (const protozero::exception&) {
    fail_damaged();
  }
}

}  // namespace

Fields::Fields(Bytes message) : message_(std::move(message)), reader_(message_.data<char>(), message_.size()) {}

bool Fields::next() {
  return guarded([&] {
    if (unread_) reader_.skip();
    return unread_ = reader_.next();
  });
}

int64_t Fields::integer() {
  if (reader_.wire_type() != Wire::varint) fail_damaged();
  unread_ = false;
  return guarded([&] { return reader_.get_int64(); });
}

Bytes Fields::bytes() {
  if (!has_length()) fail_damaged();
  unread_ = false;
  const protozero::data_view view = guarded([&] { return reader_.get_view(); });
  return message_.slice_at(view.data(), view.size());
}

void Fields::append_integers(std::vector<int64_t>& values) {
  if (!has_length()) return values.push_back(integer());
  unread_ = false;
  guarded([&] {
    for (const int64_t value : reader_.get_packed_int64()) values.push_back(value);
  });
}

Bytes Fields::fixed_width(size_t width) {
  if (has_length()) {
    Bytes packed = bytes();
    if (packed.size() % width != 0) fail_damaged();
    return packed;
  }
  if (reader_.wire_type() != (width == 4 ? Wire::fixed32 : Wire::fixed64)) fail_damaged();
  const size_t offset = message_.size() - reader_.length();
  unread_ = false;
  guarded([&] { reader_.skip(); });
  return message_.slice(offset, width);
}

std::pair<std::string, Bytes> parse_entry(const Bytes& message) {
  std::pair<std::string, Bytes> entry;
  for (Fields field(message); field.next();) {
    if (field.number() == 1) entry.first = field.text();
    if (field.number() == 2) entry.second = field.bytes();
  }
  return entry;
}

}  // namespace edgewise::onnx
