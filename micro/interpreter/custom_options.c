// The options of custom operators, which are a FlexBuffers map. Its offsets count backwards from where they stand.
#define EW_NO_HELIUM 1
#include "micro/interpreter/node.h"

enum { kInteger = 1, kUnsigned, kFloat, kMap = 9, kBool = 26 };

static uint32_t unsigned_at(ew_reader* reader, uint32_t position, uint32_t width) {
  return ew_number_at(reader, position, width == 1 || width == 2 ? width : 4);
}

static uint32_t target_of(ew_reader* reader, uint32_t position, uint32_t width) {
  return position - unsigned_at(reader, position, width);
}

static int key_is(ew_reader* reader, uint32_t position, const char* key) {
  for (; *key != '\0' && *key != ' '; ++key, ++position) {
    if (ew_number_at(reader, position, 1) != (uint8_t)*key) return 0;
  }
  return ew_number_at(reader, position, 1) == 0;
}

static double value_at(ew_node* node, uint32_t position, uint32_t width, uint32_t type) {
  uint64_t bits = unsigned_at(node->reader, position, width);
  if (width == 8) bits |= (uint64_t)ew_number_at(node->reader, position + 4, 4) << 32;
  if (type == kInteger) return (double)((int64_t)(bits << (64 - 8 * width)) >> (64 - 8 * width));
  ew_valid(node, type == kUnsigned || type == kBool || (type == kFloat && width >= 4), "an option is no number");
  if (type != kFloat) return (double)bits;
  double value = (double)ew_float_of((uint32_t)bits);
  if (width == 8) EW_MOVE(&value, &bits, sizeof(value));
  return value;
}

double ew_custom_option(ew_node* node, const char* key, const double* otherwise) {
  ew_reader* reader = node->reader;
  const ew_vector bytes = ew_vector_field(reader, node->table, EW_OPERATOR_CUSTOM_OPTIONS, 1);
  const uint32_t end = bytes.start + (uint32_t)bytes.count,
                 root = bytes.count >= 3 ? ew_number_at(reader, end - 2, 1) : 0;
  if (root >> 2 == kMap) {
    const uint32_t root_width = ew_number_at(reader, end - 1, 1), width = 1U << (root & 3);
    const uint32_t values = target_of(reader, end - 2 - root_width, root_width);
    const uint32_t count = unsigned_at(reader, values - width, width),
                   key_width = unsigned_at(reader, values - 2 * width, width);
    const uint32_t keys = target_of(reader, values - 3 * width, width);
    for (uint32_t i = 0; i < count && i < (uint32_t)bytes.count; ++i) {
      if (!key_is(reader, target_of(reader, keys + i * key_width, key_width), key)) continue;
      return value_at(node, values + i * width, width, ew_number_at(reader, values + count * width + i, 1) >> 2);
    }
  }
  ew_valid(node, otherwise != NULL, "an option is missing");
  return otherwise != NULL ? *otherwise : 0;
}

int32_t ew_custom_integer(ew_node* node, const char* key, const double* otherwise) {
  const double value = ew_custom_option(node, key, otherwise);
  return ew_valid(node, value >= -INT32_MAX && value <= INT32_MAX, "an option is out of range") ? (int32_t)value : 0;
}
