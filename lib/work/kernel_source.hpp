// A kernel job's files as one text. Includes are followed here, not by the driver, so that every file is known and
// watched, no cache can miss a change to one, and a folder's name need not survive a driver's parsing of options.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace triroute {

struct KernelSource {
  std::string text;        ///< without comments; `#line` gives each part its own file and line
  std::uint64_t hash = 0;  ///< of the files' content
};

/// Files are named relative to `home`. `watch` is called once for each before it is read. An include that is not found
/// becomes an `#error`, since the compiler may never reach it. Throws Error.
KernelSource assemble_source(std::span<const std::string> sources, std::span<const std::string> include_folders,
                             const std::string& home, const std::function<void(const std::string&)>& watch);

}  // namespace triroute
