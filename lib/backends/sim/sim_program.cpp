#include "backends/sim/sim_program.hpp"

#include <algorithm>
#include <limits>

namespace triroute {
namespace {

Bytes inverted(const Bytes& bytes) {
  Bytes copy = Bytes::allocate(bytes.size());
  std::transform(bytes.data(), bytes.data() + bytes.size(), copy.data(), [](std::byte byte) { return ~byte; });
  return copy;
}

/// With no result to spoil, as in an abstract job, the item is simply found wrong.
void corrupt(Item& item, const std::string& device) {
  if (item.ok() && item.tensors.empty() && !item.blob)
    item = {.error = fmt::format("{} gave a wrong result (a simulated fault)", device), .failed_check = true};
  for (Tensor& tensor : item.tensors) tensor.bytes = inverted(tensor.bytes);
  if (item.blob) item.blob = std::make_shared<Blob>(Blob{.bytes = inverted(item.blob->content())});
}

class SimProgram final : public Program {
 public:
  SimProgram(Script script, std::unique_ptr<Program> computing)
      : script_(std::move(script)), computing_(std::move(computing)) {}

  std::unique_ptr<Lane> open_lane(int /*index*/) override { return std::make_unique<SimLane>(*this); }

 private:
  class SimLane final : public Lane {
   public:
    explicit SimLane(SimProgram& program) : program_(program) {}
    ChunkResult run(const Chunk& chunk) override { return program_.run(chunk); }

   private:
    SimProgram& program_;
  };

  ChunkResult run(const Chunk& chunk) {
    const auto count = std::ssize(chunk.items);
    const std::int64_t before = std::exchange(items_run_, items_run_ + count);
    const auto strikes = [&](const Fault& fault) { return fault.after_items < items_run_; };
    for (const Fault& fault : script_.faults) {
      if (fault.effect == Effect::lost && strikes(fault))
        *(fault.runtime.empty() ? script_.lost : script_.runtime_lost) = true;
    }
    if (*script_.lost || *script_.runtime_lost) throw Error("{} was lost (a simulated fault)", script_.device);

    if (computing_ && !lane_) lane_ = computing_->open_lane(0);
    ChunkResult result{.items = lane_ ? lane_->run(chunk).items : std::vector<Item>(count),
                       .energy = script_.cost.energy * count};
    double duration = script_.cost.time * count;
    for (const Fault& fault : script_.faults) {
      if (strikes(fault)) duration += apply(fault, result, fault.after_items - before);
    }
    const double transfer = script_.cost.transfer * count;
    if (transfer > 0) result.spans.push_back({Phase::transfer, 0, transfer});
    result.spans.push_back({Phase::compute, transfer, duration - transfer});
    return result;
  }

  /// `onset` is the position in the chunk at which the fault begins; negative where it began earlier. Returns the
  /// delay.
  double apply(const Fault& fault, ChunkResult& result, std::int64_t onset) const {
    const std::int64_t lasts = fault.count.value_or(fault.effect == Effect::error ? 1 : INT32_MAX);
    const auto position = [&](std::int64_t offset) {
      return result.items.begin() + std::clamp<std::int64_t>(offset, 0, std::ssize(result.items));
    };
    const std::span<Item> affected(position(onset), position(onset + lasts));
    switch (fault.effect) {
      case Effect::slow:
        return script_.cost.time * (fault.factor - 1) * affected.size();
      case Effect::corrupt:
        for (Item& item : affected) corrupt(item, script_.device);
        break;
      case Effect::error:
        for (Item& item : affected)
          item = {.error = fmt::format("{} failed this item (a simulated fault)", script_.device)};
        break;
      case Effect::hang:
        if (script_.item_timeout == 0) return std::numeric_limits<double>::infinity();
        result.device_failure = fmt::format("{} hung until the timeout (a simulated fault)", script_.device);
        return std::max(0.0, script_.item_timeout - script_.cost.time) * affected.size();
      case Effect::lost:
        break;
    }
    return 0;
  }

  Script script_;
  std::unique_ptr<Program> computing_;
  std::unique_ptr<Lane> lane_;
  std::int64_t items_run_ = 0;
};

}  // namespace

std::unique_ptr<Program> make_sim_program(Script script, std::unique_ptr<Program> computing) {
  return std::make_unique<SimProgram>(std::move(script), std::move(computing));
}

}  // namespace triroute
