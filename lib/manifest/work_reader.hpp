#pragma once

#include <span>

#include "manifest/node.hpp"
#include "work/work.hpp"

namespace triroute {

/// The keys that say what a job of this kind does to an item.
std::span<const std::string_view> work_keys(Kind kind);

/// Reads a job's `kind` and its `work_keys`. A model or a source is named, not yet loaded.
Work read_work(const Node& job);

/// The work that a `Work::definition` describes.
Work read_work(std::string_view definition);

}  // namespace triroute
