// Small unsigned codes, packed into a stream of bits along the last axis. Each row starts a new word.
#pragma once

#include "graph/op.h"

namespace edgewise {

/// Each group of codes is the digits of one number, the lowest first. Those numbers follow one another in the fewest
/// bits that hold any of them, the lowest bit first. Codes of n bits have a radix of 2^n and groups of one.
struct CodeLayout {
  int64_t radix = 2;
  int64_t group_size = 1;

  bool operator==(const CodeLayout&) const = default;
};

/// From uint8 codes. One that is not below the radix fails the run.
struct PackCodes {
  CodeLayout layout;
  DataType word = DataType::UInt8;  ///< Or uint32.

  static constexpr std::string_view kName = "PackCodes";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const PackCodes&) const = default;
};

/// From uint8 or uint32 words, to `count` uint8 codes for each row.
struct UnpackCodes {
  CodeLayout layout;
  int64_t count = 0;

  static constexpr std::string_view kName = "UnpackCodes";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const UnpackCodes&) const = default;
};

}  // namespace edgewise
