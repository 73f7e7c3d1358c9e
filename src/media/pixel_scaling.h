// How a picture's bytes become the numbers that a model was trained on.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "edgewise/error.h"
#include "edgewise/tensor.h"
#include "media/metadata.h"
#include "media/notes.h"

namespace edgewise {

/// One of the usual scalings, by the name that --normalize gives it.
struct NamedScaling {
  std::string_view name;
  Normalization normalization;  ///< For red, green and blue, from 0 to 255.
  bool bgr = false;
};
inline constexpr std::string_view kScalingNames = "bytes|unit|signed|imagenet|caffe";
/// Null for an unknown name.
const NamedScaling* find_scaling(std::string_view name);

/// What the user asked for. Either takes the place of what the model states.
struct ScalingOptions {
  const NamedScaling* named = nullptr;
  std::optional<Normalization> normalization;  ///< In the model's order of channels.
  bool any_will_do = false;                    ///< Only the time is of interest, not the answer.
};

/// Neither the user nor the model says how to scale the pixels.
class UnknownScaling : public Error {
 public:
  explicit UnknownScaling(const std::string& message) : Error(ErrorKind::InvalidArgument, message) {}
};

/// What to compute from each pixel, and whether that is already the value to store rather than a real one.
struct Scaling {
  Normalization normalization;
  bool gives_stored_values = false;

  double of(uint8_t pixel, size_t channel) const;
};

/// For an input with 1 or 3 channels, of which blue is the first if `bgr`. Throws UnknownScaling rather than guess.
Scaling choose_scaling(const TensorType& type, int channels, bool bgr, const TensorMetadata& metadata,
                       const ScalingOptions& options, Notes& notes);

/// "(pixel - 127.5) / 127.5"
std::string formula(const Normalization& normalization);

}  // namespace edgewise
