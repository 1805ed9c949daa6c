// How meters bear on planning. With no meter, or where nothing rests on energy, these change nothing.
#pragma once

#include "pipeline/steering.hpp"

namespace triroute {

/// Brings the platform's power up to date with what the meters have seen.
void read_meters(const Batch& batch);

/// Makes sure of the meters that a plan relies on. True where one will give no figure, so that it has to be made again.
bool plan_lacks_a_meter(const Batch& batch, const Outlook& outlook);

/// The seconds for which a candidate has to be tried before its energy is known; 0 where it is. `in_doubt`: what
/// earlier runs saw will not do.
double energy_trial(const Batch& batch, const Outlook& outlook, int candidate, bool in_doubt);

/// False where a trial would bring a device into the run whose energy could not be told.
bool energy_allows_trial(const Batch& batch, const Outlook& outlook, int candidate);

/// A run on a metered machine is refused on energy only where the meters themselves saw the routes that it has timed.
bool may_refuse_on_energy(const Batch& batch, std::span<const Cost> costs);

/// The plan's costs, less those that would draw work to a device whose energy is not known.
std::vector<Cost> costs_for_moves(const Batch& batch, const Outlook& outlook);

}  // namespace triroute
