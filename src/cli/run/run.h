#pragma once

#include <string>
#include <vector>

#include "cli/common/fed_model.h"
#include "cli/common/front_end.h"
#include "cli/common/options.h"
#include "cli/common/streaming.h"
#include "media/finding.h"
#include "media/json.h"
#include "media/piped.h"

namespace edgewise::cli {

struct RunOptions {
  ModelOptions model{.session = {}};  ///< It waits for no accelerator.
  InputOptions inputs;
  FrontEndOptions front_end;
  std::vector<Assignment> carry;
  std::string labels;
  std::optional<int64_t> top;
  double threshold = 0.5;
  std::string draw;
  std::string output_dir;
  std::optional<FrameSize> frames;
  bool json = false;
  bool csv = false;

  OutputGuide guide_for(const FedModel& fed) const;
};

struct RunResult {
  std::string model;
  std::vector<FedInput> inputs;
  std::vector<Finding> findings;        ///< Without --window.
  std::vector<WindowFindings> windows;  ///< Of the outputs that are not carried.
  std::vector<Activity> activities;
  std::vector<std::string> files;  ///< That were written.
};

Json finding_json(const Finding& finding);
Json to_json(const RunResult& result);

}  // namespace edgewise::cli
