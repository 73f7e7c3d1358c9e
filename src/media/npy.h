// NumPy's .npy files.
#pragma once

#include <string>
#include <string_view>

#include "edgewise/tensor.h"

namespace edgewise {

/// Takes either byte order, and C or Fortran order.
Tensor decode_npy(std::string_view file);
/// Holds the stored values: the format has no place for quantisation.
std::string encode_npy(const Tensor& tensor);

}  // namespace edgewise
