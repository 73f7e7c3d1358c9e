// How a model ran, what its plan holds and where its time goes, as JSON.
#pragma once

#include "measure/profile.h"
#include "media/json.h"

namespace edgewise::cli {

/// What was run, and where: the model with its hash, the machine, and the settings in force.
Json conditions_json(const Runner& runner);
Json profile_json(const Profile& profile);
/// For each backend, how many of the model's nodes and multiply-adds it has.
Json coverage_json(const PlanReport& plan);
/// The buffers of the largest arena, with the steps in which each is alive.
Json arena_json(const PlanReport& plan);

}  // namespace edgewise::cli
