// The one rule on what a command may replace.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

class LoadedModel;

/// What the commands write.
enum class Written {
  Tflite,
  Png,
  Npy,
  HtmlReport,
  DotGraph,
  Trace,
  ProfileText,
  ProfileMessage,
  ResultMessage,
  ExampleMessage,
  RawBytes,
};

/// A command tells this, before its work, of the files that it reads and writes, in any order. A file that exists may
/// be replaced only if it is no input under any name, and is empty or of the kind that is written. For source text,
/// that kind is what Edgewise generates. Devices, pipes and /dev/stdout replace nothing.
///
/// A refusal is an InvalidArgument, and a path that cannot be written an ErrorKind::File. A blank path is passed over.
class OverwriteGuard {
 public:
  void reads(const std::string& path);
  /// The model's file at `path`, and its external data.
  void reads(const std::string& path, const LoadedModel& model);

  /// The command will make this folder, so files may go there although it is missing.
  void makes_folder(const std::string& path);
  /// `size` is that of the new content, if it is known: raw bytes have little else to be recognised by.
  void writes(const std::string& path, Written kind, std::optional<size_t> size = {});
  /// One of the files of the C bundle whose header is `header_path`.
  void writes_to_bundle(const std::string& path, std::string_view content, const std::string& header_path);

 private:
  /// Checks all but the kind. Returns whether there is content to be lost.
  bool claim(const std::string& path);

  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::vector<std::string> folders_;
};

}  // namespace edgewise
