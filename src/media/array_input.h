// Inputs that are numbers already: arrays, raw bytes and literals. In `input`, a dimension of -1 is free.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "edgewise/tensor.h"
#include "media/notes.h"

namespace edgewise {

/// Values of the input's own type are stored as they are. Others are real values, and are converted or quantised.
/// The shapes must agree, apart from dimensions of 1: nothing is reshaped or transposed.
/// Pictures as uint8 are refused for a float input, which leaves their scaling unknown, unless `any_scaling` will do.
Tensor array_to_tensor(const Tensor& array, const TensorInfo& input, Notes& notes, bool any_scaling = false);

/// The input's own bytes, little-endian. Any file of the right size would fit, so it must either be `asked` for as raw
/// or have a raw file's extension in its `path`.
Tensor raw_to_tensor(std::string_view file, std::string_view path, bool asked, const TensorInfo& input, Notes& notes);

/// "1.57", "1,2,3" or "true". Nothing, if the text is anything else.
std::optional<std::vector<double>> parse_numbers(std::string_view text);

/// Real values: one for each element, or one for them all.
Tensor numbers_to_tensor(std::vector<double> numbers, const TensorInfo& input, Notes& notes);

}  // namespace edgewise
