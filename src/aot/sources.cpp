#include "aot/sources.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace edgewise::aot {
namespace {

void paste_header(const std::string& path, std::set<std::string>& pasted, std::string& text) {
  if (!pasted.insert(path).second) return;
  const auto sources = micro_sources();
  const auto source = std::ranges::find(sources, path, &MicroSource::path);
  if (source == sources.end()) fail(ErrorKind::Runtime, "{} was not built into this executable", path);
  for (const std::string& line : split(source->text, '\n')) {
    if (line.starts_with("#include \"")) {
      paste_header(split(line, '"')[1], pasted, text);
    } else if (!line.empty() || !text.ends_with("\n\n")) {
      text += line + '\n';
    }
  }
}

}  // namespace

std::string amalgamate(const std::vector<std::string>& headers, const Target& target) {
  std::set<std::string> pasted;
  if (target.isa != Isa::Dsp) pasted.insert("micro/kernels/dsp.h");
  if (target.isa != Isa::Helium) pasted.insert("micro/kernels/helium.h");
  std::string text;
  for (const std::string& header : headers) paste_header(header, pasted, text);
  return text;
}

}  // namespace edgewise::aot
