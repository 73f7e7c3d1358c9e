#include "media/overwrite_guard.h"

#include <algorithm>

#include <protozero/pbf_reader.hpp>

#include "base/os/file.h"
#include "base/os/path.h"
#include "base/os/write_file.h"
#include "base/text.h"
#include "formats/reader.h"
#include "media/file_kind.h"
#include "media/notes.h"
#include "runtime/loaded_model.h"

namespace edgewise {
namespace {

/// Whether it is a Protocol Buffers message of just these length-delimited fields, in this order.
bool is_message_of(std::string_view content, const std::vector<uint32_t>& fields) {
  try {
    protozero::pbf_reader message(content.data(), content.size());
    for (const uint32_t field : fields) {
      if (!message.next() || message.tag() != field) return false;
      if (message.wire_type() != protozero::pbf_wire_type::length_delimited) return false;
      message.skip();
    }
    return !message.next();
  } catch (const protozero::exception&) {
    return false;
  }
}

/// Raw bytes are known by what they are not, and by their name or their size.
bool may_be_raw(const std::string& path, std::string_view content, std::optional<size_t> size) {
  // A few bytes often look like something by chance.
  constexpr size_t kFewBytes = 16;
  const bool has_the_size = content.size() == size;
  if (has_the_size && content.size() < kFewBytes) {
    const auto is_plain = [](char byte) { return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\r'; };
    return has_raw_extension(path) || !std::ranges::all_of(content, is_plain);
  }
  if (!format_of(content).empty()) return false;
  if (looks_like_text(content)) return has_the_size && has_raw_extension(path);
  return has_the_size || has_raw_extension(path) || extension_of(path).empty();
}

struct KindCheck {
  std::string_view name;
  bool matches;
};

KindCheck check_kind(const std::string& path, const Bytes& file, Written kind, std::optional<size_t> size) {
  const std::string_view content = file.text();
  const auto opens_with = [start = content.substr(0, 1024)](std::string_view first, std::string_view later) {
    return start.starts_with(first) && start.find(later) != std::string_view::npos;
  };
  // TFLite's own tool may leave out the name, field 1, of a profile or a result.
  switch (kind) {
    case Written::Tflite:
      return {"a TFLite model", tflite::recognises(file)};
    case Written::Png:
      return {"a PNG image", content.starts_with("\x89PNG")};
    case Written::Npy:
      return {"a .npy array", kind_of(content) == FileKind::Npy};
    case Written::HtmlReport:
      return {"a report that Edgewise wrote", opens_with("<!DOCTYPE html>", "<title>Edgewise report</title>")};
    case Written::DotGraph:
      return {"a graph that Edgewise wrote", opens_with("digraph model {", "node [shape=box, style=filled, fillcolor")};
    case Written::Trace:
      return {"a trace", opens_with("{", "\"traceEvents\"")};
    case Written::ProfileText:
      return {"a profile as text or CSV", content.starts_with("Profiling Info for Benchmark Initialization:") ||
                                              content.starts_with("Operator-wise Profiling Info")};
    case Written::ProfileMessage:
      return {"a profile's message", is_message_of(content, {1, 2, 3}) || is_message_of(content, {2, 3})};
    case Written::ResultMessage:
      return {"a benchmark's result", is_message_of(content, {1, 2, 3, 4}) || is_message_of(content, {2, 3, 4})};
    case Written::ExampleMessage:
      return {"a tensorflow.Example", is_message_of(content, {1})};
    case Written::RawBytes:
      break;
  }
  return {"raw data", may_be_raw(path, content, size)};
}

/// By the first line that aot/bundle.cpp gives each source file. Bundles of every release must go on matching.
bool is_generated_source(std::string_view content) {
  const std::string_view line = content.substr(0, content.find('\n'));
  return line.starts_with("// Made by Edgewise ") || line.starts_with("# Made by Edgewise ") ||
         (line.starts_with("<?xml ") && line.find("?><!-- Made by Edgewise ") != std::string::npos) ||
         (line.starts_with("# include() this file, and link ") && line.find("_bundle to your") != std::string::npos);
}

[[noreturn]] void refuse_kind(const std::string& path, std::string_view content, std::string_view wanted) {
  const std::string_view found = format_of(content);
  fail(ErrorKind::InvalidArgument, "{}: will not replace it: it is {}not {}; choose another name, or delete it first",
       path, found.empty() ? "" : fmt::format("{}, ", found), wanted);
}

void require_distinct(const std::string& output, const std::string& input) {
  if (!is_file(output) || !is_same_file(output, input)) return;
  fail(ErrorKind::InvalidArgument, "{}: will not replace it: it is {}; choose another name", output,
       output == input ? "an input" : "the input " + input);
}

}  // namespace

void OverwriteGuard::reads(const std::string& path) {
  if (path.empty()) return;
  for (const std::string& output : outputs_) require_distinct(output, path);
  inputs_.push_back(path);
}

void OverwriteGuard::reads(const std::string& path, const LoadedModel& model) {
  reads(path);
  const auto names = model.source().properties.find("external_data");
  if (names == model.source().properties.end()) return;
  for (const std::string& name : split(names->second, '\n')) {
    // The reader looks beside the path, and then beside the file that it links to.
    reads(path_in(folder_of(path), name));
    reads(path_in(folder_of(full_path(path)), name));
  }
}

void OverwriteGuard::makes_folder(const std::string& path) {
  if (path.empty()) return;
  std::string folder = full_path(path);
  for (; folder != folder_of(folder) && !path_exists(folder); folder = folder_of(folder)) folders_.push_back(folder);
  if (!is_folder(folder)) fail(ErrorKind::File, "{}: cannot make the folder: {} is not a folder", path, folder);
}

bool OverwriteGuard::claim(const std::string& path) {
  if (path.empty()) return false;
  const std::string full = full_path(path);
  if (std::ranges::count(folders_, folder_of(full)) == 0) require_writable(path);
  for (const std::string& input : inputs_) require_distinct(path, input);
  const bool exists = path_exists(path);
  const bool is_stream = names_a_descriptor(path) || (exists && !is_file(path));
  for (size_t i = 0; i < outputs_.size() && !is_stream; ++i) {
    const bool same = exists ? is_same_file(path, outputs_[i]) : full == full_path(outputs_[i]);
    require_input(!same, "{}: two results would be written to this one file", path);
  }
  outputs_.push_back(path);
  return exists && !is_stream && size_of_file(path) > 0;
}

void OverwriteGuard::writes(const std::string& path, Written kind, std::optional<size_t> size) {
  if (!claim(path)) return;
  const Bytes old = map_file(path);
  if (const KindCheck check = check_kind(path, old, kind, size); !check.matches)
    refuse_kind(path, old.text(), check.name);
}

void OverwriteGuard::writes_to_bundle(const std::string& path, std::string_view content,
                                      const std::string& header_path) {
  if (!claim(path)) return;
  const Bytes file = map_file(path);
  const std::string_view old = file.text();
  if (old == content || is_generated_source(old)) return;
  // Glow's two files of weights have no room for a mark, so the header beside them vouches for them.
  const bool are_weights = path.ends_with(".weights.txt")
                               ? old.find_first_not_of("0123456789, \r\n") == std::string_view::npos
                               : path.ends_with(".weights.bin") && may_be_raw(path, old, content.size());
  if (!are_weights || !is_generated_source(try_to_read(header_path).value_or("")))
    refuse_kind(path, old, "a file that Edgewise generated");
}

}  // namespace edgewise
