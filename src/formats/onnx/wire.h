// Protocol Buffers' wire format, with every fault turned into an Error.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <protozero/pbf_reader.hpp>

#include "base/bytes.h"

namespace edgewise::onnx {

/// Steps through the fields of one message. A field that is not read is skipped.
class Fields {
 public:
  explicit Fields(Bytes message);

  bool next();
  uint32_t number() const { return reader_.tag(); }
  /// Whether the field is a string, a message or a packed list.
  bool has_length() const { return reader_.wire_type() == protozero::pbf_wire_type::length_delimited; }

  int64_t integer();
  /// Refers to the message's memory.
  Bytes bytes();
  std::string text() { return std::string(bytes().text()); }
  /// For a repeated field, packed or not.
  void append_integers(std::vector<int64_t>& values);
  /// The little-endian bytes of one fixed-width number, or of a packed list of them.
  Bytes fixed_width(size_t width);

 private:
  Bytes message_;
  protozero::pbf_reader reader_;
  bool unread_ = false;
};

/// The key and value of a StringStringEntryProto.
std::pair<std::string, Bytes> parse_entry(const Bytes& message);

}  // namespace edgewise::onnx
