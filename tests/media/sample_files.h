// Writing the files that people bring, byte by byte.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "media/metadata.h"

namespace edgewise::testing {

std::string little_endian(uint64_t value, size_t size);
std::string big_endian(uint64_t value, size_t size);
std::string bytes_of(const std::vector<int>& values);
Bytes to_bytes(std::string_view text);

struct WavHeader {
  int encoding = 1;
  int channels = 1;
  int sample_rate = 16000;
  int bits = 16;
  bool extensible = false;
};
std::string wav_file(const WavHeader& header, const std::string& data);
/// 16-bit mono, from values between -1 and 1.
std::string wav_file(const std::vector<double>& samples, int sample_rate = 16000);

uint32_t crc32_of(std::string_view bytes);
/// Appends an archive of one stored member, or one whose deflated form is given.
std::string with_zip(const std::string& file, const std::string& name, const std::string& content,
                     const std::string& deflated = "");

/// A TFLITE_METADATA buffer for a model named "Sample". The labels themselves go in the zip.
std::string metadata_buffer(const std::vector<TensorMetadata>& inputs, const std::vector<TensorMetadata>& outputs);

}  // namespace edgewise::testing
