// Cutting arrays up into calibration samples.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "edgewise/tensor.h"
#include "media/notes.h"
#include "media/npy.h"

namespace edgewise {

/// The values of a model's inputs for one run, by name.
using Sample = std::map<std::string, Tensor>;

/// An array is one sample, or many along its first axis, with or without the input's own batch axis.
/// Arrays go to inputs by name; or else in order, if they have no names but NumPy's "arr_0" and so on. For a model of
/// one input, every other array that fits is used, and `skipped` gets the reason for each that does not.
std::vector<Sample> samples_from(const std::vector<NamedArray>& arrays, const std::vector<TensorInfo>& inputs,
                                 Notes& notes, std::vector<std::string>& skipped);

/// Throws InvalidArgument if a value is NaN or infinite.
void require_finite(const Sample& sample);

}  // namespace edgewise
