#include <ostream>

#include "base/os/cores.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/machine.h"
#include "cli/common/options.h"
#include "cli/common/text.h"
#include "runtime/settings.h"

namespace edgewise::cli {

int devices_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& /*err*/) {
  SessionOptions options;
  bool json = false;
  Parser parser("devices", "Lists what each backend sees on this machine, or why it cannot run.", "  edgewise devices");
  parser.flag("--json", "Print one JSON document", json);
  add_driver_flags(parser, options);
  if (!parser.parse(arguments, out)) return kSuccess;

  Table table;
  Json rows = Json::array();
  for (const auto& backend : all_backends(options)) {
    const std::optional<std::string> absence = backend->absence();
    const std::vector<std::string> devices = absence ? std::vector<std::string>() : backend->devices();
    rows.push_back({{"name", backend->name()},
                    {"available", !absence},
                    {"reason", absence},
                    {"devices", devices},
                    {"advice", backend->advice()}});
    std::string name(backend->name());
    if (devices.empty()) table.add({name, absence ? "not available: " + *absence : "available"});
    for (const std::string& device : devices) table.add({std::exchange(name, ""), device});
    if (const std::optional<std::string> advice = backend->advice()) table.add({"", *advice});
  }
  std::vector<std::string> clusters;
  for (const std::vector<int>& cluster : core_clusters(allowed_cores())) clusters.push_back(core_list(cluster));
  if (json) {
    out << json_document({{"machine", describe_machine()}, {"core_clusters", clusters}, {"backends", rows}});
  } else {
    out << "Backends\n" << table.text() << "\nCores, the fastest first\n  " << join(clusters, "; then ") << '\n';
  }
  return kSuccess;
}

}  // namespace edgewise::cli
