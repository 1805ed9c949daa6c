// Changes to every job of a recipe at once, for a search to start from.
#pragma once

#include <functional>
#include <vector>

#include "plan/recipe.hpp"
#include "plan/search.hpp"

namespace triroute::plan {

using Seed = std::function<void(Recipe&)>;

/// This many seeds come first and are worth trying at any effort: one that looks only at finishing early, one that
/// follows the relaxation, and one that finds any budget that can be kept.
inline constexpr int kVitalSeeds = 3;

/// Each is meant for the best recipe so far, and jobs are spread widely only where that makes at most `most_routes`.
std::vector<Seed> seeds_for(const Search& search, std::int64_t most_routes);

}  // namespace triroute::plan
