#pragma once

#include <functional>
#include <string_view>

namespace triroute {

/// Takes a long text a piece at a time, so that it need never be held whole.
using TextSink = std::function<void(std::string_view)>;
/// Gives the same text to any sink, as often as it is asked.
using TextWriter = std::function<void(const TextSink&)>;

}  // namespace triroute
