#pragma once

#include <string_view>

namespace triroute::testing {

/// Gives `input` to the parser called `target`. A refusal that users would be shown is fine, and anything else escapes.
void fuzz(std::string_view target, std::string_view input);

}  // namespace triroute::testing
