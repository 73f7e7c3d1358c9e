// Expanding TFLite Micro's compressed constants. Codes are packed from each byte's high end.
#ifndef EDGEWISE_MICRO_KERNELS_DECODE_H_
#define EDGEWISE_MICRO_KERNELS_DECODE_H_

#include "micro/kernels/common.h"

/// The first three have the numbers of the operator TFLM_DECODE.
enum { EW_CODED_BY_TABLE, EW_CODED_BY_HUFFMAN, EW_CODED_PRUNED, EW_CODED_IN_NIBBLES };
enum { EW_CODING_HEADER_BYTES = 16 };

typedef struct {
  int32_t method;
  int32_t count, element_size;
  int32_t channels, run;  ///< The channel changes after each run of elements.
  int32_t bits;           ///< Of an index, or of the first step of a Huffman code.
  int32_t entries;        ///< In each channel's table. For Huffman codes, the bytes of an entry.
  int32_t code_bytes, table_bytes;
} ew_coding;

/// Takes the channels from a tensor's quantisation. False if they lie along neither its first nor its last axis.
EW_INLINE int ew_set_channels(ew_coding* coding, int32_t scales, int32_t axis, int32_t rank) {
  coding->channels = ew_max(scales, 1);
  coding->run = scales > 1 && axis == rank - 1 ? 1 : coding->count / coding->channels;
  return coding->count % coding->channels == 0 && (scales <= 1 || axis == 0 || axis == rank - 1);
}

/// From the header that comes before TFLM_DECODE's table. False for an unknown version or method.
EW_INLINE int ew_read_coding(ew_coding* coding, const uint8_t* header) {
  const int is_huffman = header[0] == EW_CODED_BY_HUFFMAN;
  coding->method = header[0];
  coding->bits = is_huffman ? (header[5] >> 4) + 1 : header[5] & 7;
  coding->entries = is_huffman ? 2 << (header[5] & 1) : header[6];
  return header[0] <= EW_CODED_PRUNED && header[1] == 1 && header[4] == 1;
}

/// Up to 16 bits. Those past the end are 0.
EW_INLINE uint32_t ew_bits_at(const ew_coding* coding, const uint8_t* codes, uint32_t position, int32_t count) {
  uint32_t window = 0;
  for (uint32_t at = position >> 3, end = at + 3; at != end; ++at) {
    window = window << 8 | (at < (uint32_t)coding->code_bytes ? codes[at] : 0U);
  }
  return window >> (24 - count - (int32_t)(position & 7)) & ((1U << count) - 1);
}

// Each of these is false if the codes or the table are too short.

/// Signed nibbles, which unlike the other codes start from each byte's low end.
EW_KERNEL int ew_decode_nibbles(const ew_coding* coding, const uint8_t* codes, int8_t* output) {
  if (coding->count > 2 * (int64_t)coding->code_bytes) return 0;
  for (int32_t i = 0; i < coding->count; ++i) output[i] = (int8_t)((int8_t)(codes[i >> 1] << (i & 1 ? 0 : 4)) >> 4);
  return 1;
}

EW_KERNEL int ew_decode_by_table(const ew_coding* coding, const uint8_t* codes, const uint8_t* table, uint8_t* output) {
  const int32_t size = coding->element_size, bits = coding->bits, table_step = coding->entries * size;
  if (bits < 1 || bits > 7 || (int64_t)coding->count * bits > 8 * (int64_t)coding->code_bytes ||
      (int64_t)coding->channels * table_step > coding->table_bytes) {
    return 0;
  }
  uint32_t window = 0;
  for (int32_t done = 0, channel = 0, held = 0; done < coding->count; done += coding->run) {
    const uint8_t* values = table + channel * table_step;
    for (const uint8_t* end = output + coding->run * size; output != end;) {
      if (held < bits) window = window << 8 | *codes++, held += 8;
      const int32_t index = (int32_t)(window >> (held -= bits) & ((1U << bits) - 1));
      if (index >= coding->entries) return 0;
      for (int32_t byte = 0; byte < size; ++byte) *output++ = values[index * size + byte];
    }
    if (++channel == coding->channels) channel = 0;
  }
  return 1;
}

/// A bit for each element says whether it is the table's next value, or zero. `zero_points` is null, or has a
/// little-endian int64 for each channel of bytes.
EW_KERNEL int ew_decode_pruned(const ew_coding* coding, const uint8_t* codes, const uint8_t* table,
                               const uint8_t* zero_points, uint8_t* output) {
  const int32_t size = coding->element_size;
  if (coding->count > 8 * (int64_t)coding->code_bytes) return 0;
  for (int32_t i = 0, taken = 0; i < coding->count; ++i, output += size) {
    if ((codes[i >> 3] << (i & 7) & 0x80) == 0) {
      memset(output, zero_points != NULL ? zero_points[8 * (i / coding->run % coding->channels)] : 0, (size_t)size);
      continue;
    }
    if (taken > coding->table_bytes - size) return 0;
    memcpy(output, table + taken, (size_t)size);
    taken += size;
  }
  return 1;
}

/// An entry's top bit says whether it is a value or the distance to another table, and the next four how many bits the
/// value took, or one less than index that table.
EW_KERNEL int ew_decode_by_huffman(const ew_coding* coding, const uint8_t* codes, const uint8_t* table, void* output) {
  const int32_t size = coding->entries, value_bits = 8 * size - 5;
  uint32_t position = 0;
  if (coding->element_size > size / 2) return 0;
  for (int32_t i = 0; i < coding->count; ++i) {
    uint32_t place = 0, entry = 0;
    for (int32_t bits = coding->bits;; bits = (int32_t)(entry >> value_bits) + 1) {
      place += ew_bits_at(coding, codes, position, bits);
      if (place >= (uint32_t)(coding->table_bytes / size) || position >> 3 > (uint32_t)coding->code_bytes) return 0;
      entry = size == 4 ? ew_load_word(table + 4 * place) : (uint32_t)(table[2 * place] | table[2 * place + 1] << 8);
      if (entry >> (value_bits + 4) != 0) {
        position += (uint32_t)ew_min(bits, (int32_t)(entry >> value_bits & 15));
        break;
      }
      position += (uint32_t)bits;
      place += entry & ((1U << value_bits) - 1);
    }
    ew_store(coding->element_size == 2 ? EW_INT16 : EW_INT8, output, i, (int32_t)entry);
  }
  return 1;
}

/// By any of TFLM_DECODE's methods.
EW_INLINE int ew_decode_values(const ew_coding* coding, const uint8_t* codes, const uint8_t* table,
                               const uint8_t* zero_points, uint8_t* output) {
  if (coding->method == EW_CODED_BY_HUFFMAN) return ew_decode_by_huffman(coding, codes, table, output);
  if (coding->method == EW_CODED_PRUNED) return ew_decode_pruned(coding, codes, table, zero_points, output);
  return ew_decode_by_table(coding, codes, table, output);
}

#endif  // EDGEWISE_MICRO_KERNELS_DECODE_H_
