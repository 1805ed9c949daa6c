// Why each job goes where it does, and what would fit where nothing does.
#pragma once

#include "pipeline/steering.hpp"

namespace triroute {

/// For a batch that could not be planned at all.
PlanReport explain_refusal(const Batch& batch);

/// `measure` says whether a device's roofline may be measured in order to say what bounds each job.
PlanReport explain(const Batch& batch, const Outlook& outlook, Platform::Measure measure);

/// Where nothing fits, adds the amount over, the limit that binds and the nearest targets that would.
PlanReport with_advice(PlanReport report, const Outlook& outlook, plan::Effort effort);

std::vector<FrontierPoint> trade_off(const Batch& batch, const Outlook& outlook, plan::Effort effort);

/// The roofline of a candidate's runtime, else of another on the same device.
std::optional<Roofline> roofline_for(const Batch& batch, const Candidate& candidate, Platform::Measure measure);

}  // namespace triroute
