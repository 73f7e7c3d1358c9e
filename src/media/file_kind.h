#pragma once

#include <string_view>

namespace edgewise {

enum class FileKind { Image, Wav, Npy, Other };

/// Judged by the content, whatever the file is called.
FileKind kind_of(std::string_view content);

/// "a GIF image", for a common format that cannot be read; otherwise blank.
std::string_view unreadable_format(std::string_view content);

}  // namespace edgewise
