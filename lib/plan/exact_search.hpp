// Branch and bound for a handful of single items: first every choice of option and slot, then every order.
#pragma once

#include "plan/search.hpp"
#include "plan/steps.hpp"

namespace triroute::plan {

bool suits_exact_search(const Problem& problem);

/// True if it ran to the end, which proves that no plan beats the search's best.
bool search_exactly(Search& search, Steps steps);

}  // namespace triroute::plan
