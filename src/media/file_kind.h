// Telling what a file holds.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "edgewise/tensor.h"

namespace edgewise {

enum class FileKind { Image, Sound, Npy, Other };

/// Judged by the content, whatever the file is called.
FileKind kind_of(std::string_view content);

/// "a GIF image", for a common format that cannot be an input; otherwise blank.
std::string_view unreadable_format(std::string_view content);
/// The same for any format that has a signature, those of inputs and models included.
std::string_view format_of(std::string_view content);

/// Whether it is text in one of the encodings that `to_utf8` takes. Some bytes of raw data may pass for text.
bool looks_like_text(std::string_view content);

/// Raw data has no signature, so only its name can tell: .raw, .bin, or a type such as .int8 or .f32.
bool has_raw_extension(std::string_view path);
/// The type that such an extension names.
std::optional<DataType> type_in_extension(std::string_view path);

/// As much of a file as the functions above need. Throws ErrorKind::File.
std::string read_file_start(const std::string& path);

}  // namespace edgewise
