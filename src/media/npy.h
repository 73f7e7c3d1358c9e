// NumPy's .npy and .npz files.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "edgewise/tensor.h"

namespace edgewise {

using NamedArray = std::pair<std::string, Tensor>;

/// Takes either byte order, and C or Fortran order.
Tensor decode_npy(std::string_view file);
/// Warns of each array that it cannot read, and leaves it out.
std::vector<NamedArray> decode_npz(std::string_view file);
/// Holds the stored values: the format has no place for quantisation.
std::string encode_npy(const Tensor& tensor);

}  // namespace edgewise
