#include "exec/verifier.hpp"

namespace triroute::exec {

Verifier::Verifier(const Job& job, Backend& reference, ProgramOptions options)
    : job_(job), reference_(reference), options_(std::move(options)) {
  options_.one_at_a_time = true;
  options_.few_items = job.verify == Verify::sample && job.precisions.back() > job.work.precision;
  options_.precision = job.work.precision;
}

std::unique_ptr<Lane> Verifier::borrow_lane() {
  const std::scoped_lock lock(mutex_);
  if (!program_) program_ = reference_.prepare(job_.work, options_).program;
  if (idle_lanes_.empty()) return program_->open_lane(lanes_opened_++);
  std::unique_ptr<Lane> lane = std::move(idle_lanes_.back());
  idle_lanes_.pop_back();
  return lane;
}

std::string Verifier::check(const Item& input, std::int64_t index, const Item& result) {
  std::unique_ptr<Lane> lane = borrow_lane();
  const Item wanted = std::move(lane->run({{input}, {index}}).items.front());
  {
    const std::scoped_lock lock(mutex_);
    idle_lanes_.push_back(std::move(lane));
  }
  if (!wanted.ok()) return "the reference route cannot compute it: " + wanted.error;
  if (wanted.tensors.size() != result.tensors.size())
    return "it has another number of outputs than on the reference route";
  for (std::size_t i = 0; i < wanted.tensors.size(); ++i) {
    // Pixel arithmetic is the same on every device, so there nothing but the same bytes will do.
    const Tolerance tolerance = job_.work.kind() == Kind::pixel ? Tolerance{0, 0} : job_.tolerance;
    const std::string how = difference(result.tensors[i], wanted.tensors[i], tolerance);
    if (!how.empty()) return fmt::format("{} differs from the reference route's: {}", job_.result_names[i], how);
  }
  return {};
}

}  // namespace triroute::exec
