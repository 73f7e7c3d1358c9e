#include "tests/media/sample_files.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <flatbuffers/flatbuffer_builder.h>
#include <zlib.h>

namespace edgewise::testing {
namespace {

class MetadataWriter {
 public:
  std::string model(const std::vector<TensorMetadata>& inputs, const std::vector<TensorMetadata>& outputs) {
    const Offset graph = table({{2, tensors(inputs)}, {3, tensors(outputs)}});
    out_.Finish(table({{0, text("Sample")}, {3, list<Offset>({graph})}}), "M001");
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

 private:
  using Offset = flatbuffers::Offset<void>;

  /// By slot. Being little-endian, a 32-bit number also serves for a narrower field.
  Offset table(const std::map<int, Offset>& children, const std::map<int, int32_t>& numbers = {}) {
    const flatbuffers::uoffset_t start = out_.StartTable();
    for (const auto& [slot, child] : children) out_.AddOffset(4 + 2 * slot, child);
    for (const auto& [slot, number] : numbers) out_.AddElement(4 + 2 * slot, number);
    return out_.EndTable(start);
  }
  Offset tagged(int tag, Offset value) { return table({{1, value}}, {{0, tag}}); }
  Offset text(const std::string& value) { return out_.CreateString(value).Union(); }
  template <typename T>
  Offset list(const std::vector<T>& values) {
    return out_.CreateVector(values).Union();
  }
  Offset floats(const std::vector<double>& values) { return list(std::vector<float>(values.begin(), values.end())); }

  Offset tensors(const std::vector<TensorMetadata>& all) {
    std::vector<Offset> tables;
    for (const TensorMetadata& tensor : all) {
      std::map<int, Offset> fields = {{0, text(tensor.name)}};
      if (tensor.sample_rate > 0) fields[3] = tagged(4, table({}, {{0, tensor.sample_rate}}));
      if (const auto& box = tensor.box_format) {
        const Offset index = list(std::vector<uint32_t>(box->positions.begin(), box->positions.end()));
        fields[3] = tagged(3, table({{0, index}}, {{1, 1}, {2, box->in_pixels ? 1 : 0}}));
      }
      if (const auto& scaling = tensor.normalization) {
        fields[4] = list<Offset>({tagged(1, table({{0, floats(scaling->mean)}, {1, floats(scaling->deviation)}}))});
      }
      if (!tensor.labels_name.empty()) fields[6] = list<Offset>({table({{0, text(tensor.labels_name)}}, {{2, 2}})});
      tables.push_back(table(fields));
    }
    return list(tables);
  }

  flatbuffers::FlatBufferBuilder out_;
};

}  // namespace

std::string little_endian(uint64_t value, size_t size) {
  std::string bytes;
  for (; bytes.size() < size; value >>= 8) bytes += static_cast<char>(value & 0xff);
  return bytes;
}

std::string big_endian(uint64_t value, size_t size) {
  std::string bytes = little_endian(value, size);
  std::ranges::reverse(bytes);
  return bytes;
}

std::string bytes_of(const std::vector<int>& values) { return {values.begin(), values.end()}; }
Bytes to_bytes(std::string_view text) { return Bytes::copy_of(text.data(), text.size()); }

std::string wav_file(const WavHeader& header, const std::string& data) {
  const int frame = header.channels * header.bits / 8;
  std::string format = little_endian(header.extensible ? 0xfffe : header.encoding, 2) +
                       little_endian(header.channels, 2) + little_endian(header.sample_rate, 4) +
                       little_endian(int64_t{header.sample_rate} * frame, 4) + little_endian(frame, 2) +
                       little_endian(header.bits, 2);
  if (header.extensible) format += little_endian(22, 8) + little_endian(header.encoding, 16);
  const auto chunk = [](const char* id, const std::string& content) {
    return id + little_endian(content.size(), 4) + content + std::string(content.size() % 2, '\0');
  };
  return chunk("RIFF", "WAVE" + chunk("fmt ", format) + chunk("LIST", "odd") + chunk("data", data));
}

std::string wav_file(const std::vector<double>& samples, int sample_rate) {
  std::string data;
  for (const double sample : samples) data += little_endian(std::lround(sample * 32768), 2);
  return wav_file({.sample_rate = sample_rate}, data);
}

uint32_t crc32_of(std::string_view bytes) {
  return static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string with_zip(const std::string& file, const std::string& name, const std::string& content,
                     const std::string& deflated) {
  const std::string& stored = deflated.empty() ? content : deflated;
  const std::string facts = little_endian(20, 4) + little_endian(deflated.empty() ? 0 : 8, 6) +
                            little_endian(crc32_of(content), 4) + little_endian(stored.size(), 4) +
                            little_endian(content.size(), 4) + little_endian(name.size(), 4);
  const std::string member = "PK\3\4" + facts + name + stored;
  const std::string directory = "PK\1\2" + little_endian(20, 2) + facts + little_endian(0, 14) + name;
  return file + member + directory + "PK\5\6" + little_endian(0, 4) + little_endian(0x10001, 4) +
         little_endian(directory.size(), 4) + little_endian(member.size(), 6);
}

std::string metadata_buffer(const std::vector<TensorMetadata>& inputs, const std::vector<TensorMetadata>& outputs) {
  return MetadataWriter().model(inputs, outputs);
}

}  // namespace edgewise::testing
