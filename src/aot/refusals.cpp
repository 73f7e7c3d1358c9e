#include "aot/refusals.h"

#include "base/text.h"

namespace edgewise::aot {

void Refusals::require_none() const {
  std::vector<std::string> items;
  for (const auto& [kind, nodes] : nodes_) {
    const std::string count =
        nodes.size() > 1 ? fmt::format("{} nodes", nodes.size()) : fmt::format("node '{}'", (*nodes.begin())->name);
    items.push_back(fmt::format("{} ({}{}{})", kind.first, count, kind.second.empty() ? "" : ": ", kind.second));
  }
  require_supported(items.empty(), "unsupported on {}: {}", where_, join(items, ", "));
}

}  // namespace edgewise::aot
