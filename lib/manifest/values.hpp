// Values that several parts of a manifest or machine file share.
#pragma once

#include "manifest/node.hpp"
#include "work/job.hpp"

namespace triroute {

Quantity read_quantity(const Node& node, Dimension dimension);
Placed<Quantity> positive_quantity(const std::string& text, const std::string& place, Dimension dimension);

std::vector<Selector> read_selectors(const Node& node);

/// Runs `step`, putting `place` before the message of any Invalid or Error that it throws. Either is then Invalid.
template <typename Step>
auto at_place(const std::string& place, const Step& step) {
  try {
    return step();
  } catch (const Invalid& invalid) {
    throw Invalid("{}: {}", place, invalid.what());
  } catch (const Error& error) {
    throw Invalid("{}: {}", place, error.what());
  }
}

}  // namespace triroute
