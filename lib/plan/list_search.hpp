// The search that suits any problem: over the order of the jobs, and what each of their options may be given.
#pragma once

#include "plan/search.hpp"
#include "plan/steps.hpp"

namespace triroute::plan {

/// Offers at least one plan, however few the steps.
void search_lists(Search& search, Steps steps);

}  // namespace triroute::plan
