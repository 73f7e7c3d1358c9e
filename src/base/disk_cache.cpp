#include "base/disk_cache.h"

#include "base/error.h"
#include "base/log.h"
#include "base/os/conventions.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "base/os/write_file.h"
#include "base/sha256.h"

namespace edgewise {
namespace {

/// Blank if there is no cache.
std::string cache_folder(std::string_view kind) {
  const auto under = [&](const std::string& base, std::string_view rest) {
    return base.empty() ? "" : fmt::format("{}/{}{}", base, rest, kind);
  };
  if (const auto own = environment_variable("EDGEWISE_CACHE_DIR")) return under(*own, "");
  if (const auto shared = environment_variable("XDG_CACHE_HOME"); shared && !shared->empty())
    return under(*shared, "edgewise/");
  return under(environment_variable(kConventions.home_variable).value_or(""), kConventions.cache_in_home);
}

std::string entry_header(std::string_view key, std::string_view content) {
  return fmt::format("edgewise cache 1 {}\n", Sha256().add(key).add(content).hex());
}

}  // namespace

std::optional<std::string> read_cache(std::string_view kind, std::string_view key) {
  const std::string folder = cache_folder(kind);
  if (folder.empty()) return std::nullopt;
  const std::string entry = try_to_read(folder + "/" + sha256(key)).value_or("");
  std::string content = entry.substr(entry.find('\n') + 1);
  if (!entry.starts_with(entry_header(key, content))) return std::nullopt;
  return content;
}

void write_cache(std::string_view kind, std::string_view key, std::string_view content) {
  const std::string folder = cache_folder(kind);
  if (folder.empty()) return;
  try {
    make_folder(folder);
    write_text_file(folder + "/" + sha256(key), entry_header(key, content).append(content));
  } catch (const Error& error) {
    const std::string_view message = error.what();
    warn(fmt::format("cannot write to the cache in {}{}; the next start will be as slow as this one", folder,
                     message.substr(message.rfind(':'))));
  }
}

}  // namespace edgewise
