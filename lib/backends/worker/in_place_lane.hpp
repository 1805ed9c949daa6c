#pragma once

#include <functional>
#include <optional>

#include "device/backend.hpp"

namespace triroute::worker {

/// A lane that can make its results in the memory in which they leave the worker.
class InPlaceLane : public Lane {
 public:
  /// See `Channel::make_room`. The lane must be done with the memory when `run` returns.
  using MakeRoom = std::function<std::optional<Bytes>(std::size_t size)>;

  /// Called before the first chunk, in a worker.
  virtual void place_results(MakeRoom make_room) = 0;
};

}  // namespace triroute::worker
