// Random numbers from the counter-based generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
// They are turned into floats and classes as TensorFlow does it, so a seed gives the same values here.
#pragma once

#include "graph/op.h"

namespace edgewise {

/// A Philox sequence that goes on from run to run.
struct RandomStream {
  int64_t variable = 0;  ///< Where the session keeps the position.
  int64_t seed = 0;      ///< If both seeds are 0, the default seed or else the system chooses them.
  int64_t seed2 = 0;

  bool operator==(const RandomStream&) const = default;
};

/// From now on, and in the whole process, streams without seeds of their own start from this one.
void set_default_seed(int64_t seed);

/// Takes no inputs. Gives float32 values, uniform in [0, 1) or standard normal.
struct RandomFloats {
  RandomStream stream;
  Shape shape;
  bool normal = false;

  static constexpr std::string_view kName = "RandomFloats";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const RandomFloats&) const = default;
};

/// From float32 logits [B, classes] to drawn classes [B, samples]. Int64, unless int32 is requested.
struct Multinomial {
  RandomStream stream;
  int64_t samples = 1;

  static constexpr std::string_view kName = "Multinomial";
  static constexpr bool kUsesEnvironment = true;
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const Multinomial&) const = default;
};

/// From a uint64 state (a key, then a counter of one or, for Philox, two words) to the next state and random bits.
struct RandomBits {
  TensorType type;  ///< Of the bits: integers of 32 or 64 bits.
  bool threefry = false;

  static constexpr std::string_view kName = "RandomBits";
  void infer(Inference& inference) const;
  void run(const Operands& operands) const;
  bool operator==(const RandomBits&) const = default;
};

}  // namespace edgewise
