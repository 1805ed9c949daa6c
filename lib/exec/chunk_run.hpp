#pragma once

#include "exec/delivery.hpp"

namespace triroute::exec {

/// One chunk's way through the runner.
class Runner::ChunkRun {
 public:
  ChunkRun(Runner& runner, const Task& task, Timeline& timeline, Outcome& outcome);

  void run();

 private:
  using Fate = Delivery::Fate;
  using Trust = Delivery::Trust;

  void read();
  void compute();
  /// Runs the items at these positions of the chunk.
  void run_lane(const std::vector<std::size_t>& positions);
  ItemName name_of_item(std::int64_t index) const;
  bool sampled(std::size_t position) const;
  /// False where the route's precision has proved too narrow.
  bool verify();
  void give_up(Outcome::Status status, std::string_view cause);

  Runner& runner_;
  const Task& task_;
  Timeline& timeline_;
  Outcome& outcome_;
  const Job& job_;
  const Candidate& candidate_;
  Stage& stage_;

  Inputs::Parts undecoded_;  ///< kept only where another route could take the chunk over
  std::vector<Item> inputs_;
  Delivery delivery_;
  std::vector<Item>& results_ = delivery_.results;
  std::vector<Fate>& fates_ = delivery_.fates;
};

}  // namespace triroute::exec
