#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/common/options.h"
#include "diagnose/census.h"
#include "media/json.h"
#include "runtime/loaded_model.h"
#include "runtime/report.h"

namespace edgewise::cli {

struct Inspection {
  struct Port {
    TensorInfo declared;
    std::optional<TensorType> planned;
    Notes notes;  ///< What the metadata says about it.
  };

  std::shared_ptr<const LoadedModel> model;
  const SourceGraph* graph = nullptr;  ///< The one that was chosen.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::pair<std::string, std::string>> metadata;  ///< As text.
  Census census;
  std::optional<PlanReport> plan;
  std::string why_no_plan;
};

Json to_json(const Inspection& inspection, bool with_nodes);

}  // namespace edgewise::cli
