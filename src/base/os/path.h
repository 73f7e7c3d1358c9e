// Paths, which are UTF-8 text on every system. Windows takes either slash, and those made here have forward ones.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

// These go by the text alone.

std::string file_name_of(std::string_view path);
/// Blank for a bare name.
std::string folder_of(std::string_view path);
/// With its dot. Blank if there is none.
std::string extension_of(std::string_view path);
std::string stem_of(std::string_view path);
/// An absolute `name` stands for itself.
std::string path_in(std::string_view folder, std::string_view name);
/// Without ".", and with ".." only at its start.
std::string normal_path(std::string_view path);
/// Whether it starts from neither a root nor a drive.
bool is_relative(std::string_view path);
/// The root, if it has one, and then each name.
std::vector<std::string> parts_of(std::string_view path);
std::string relative_path(std::string_view path, std::string_view from);

// These ask the file system, and follow links.

std::string absolute_path(std::string_view path);
/// Absolute, and through every link. Blank if it does not exist.
std::string real_path(std::string_view path);
/// Absolute, and through the links in the part of it that exists.
std::string full_path(std::string_view path);

bool path_exists(std::string_view path);
bool is_folder(std::string_view path);
/// A regular one: not a folder, a pipe or a device.
bool is_file(std::string_view path);
bool is_same_file(std::string_view one, std::string_view other);
/// 0 if it is not a regular file.
uint64_t size_of_file(std::string_view path);

/// Sorted, and without hidden ones. Throws ErrorKind::File.
std::vector<std::string> names_in_folder(const std::string& folder);
/// The files in a folder and those below it, in order of their names, without hidden ones, pipes and devices. Links are
/// followed, but into each folder only once. A path that is no folder stands for itself, even if it is missing.
std::vector<std::string> files_under(const std::string& path);

}  // namespace edgewise
