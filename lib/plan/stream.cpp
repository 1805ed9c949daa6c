#include "plan/stream.hpp"

#include <cmath>
#include <numeric>

#include "plan/model.hpp"

namespace triroute::plan {

Flow::Flow(const Job& job, int routes, std::int64_t items, double item_time, double begin)
    : job_(job),
      routes_(routes),
      job_chunks_(chunks_of(job)),
      chunks_(std::max<std::int64_t>(1, divide_up(items, job.grain))),
      work_(items * item_time),
      chunk_time_(std::min(items, job.grain) * item_time),
      first_done_(begin + chunk_time_),
      finish_(begin + work_) {}

void Flow::wait_for(const Job& producer, const Supply& supply, double transfer) {
  // Every other route may be dealt a chunk first, and a chunk may end just inside one of the producer's.
  const std::int64_t first_needs = routes_ * job_.grain - std::gcd(producer.grain, job_.grain);
  const double pace = supply.step / producer.grain;
  const double last = supply.last + transfer;
  const double first = std::min(last, supply.first + transfer + first_needs * pace);
  const double step = first < last ? job_chunks_ / chunks_ * job_.grain * pace : 0;

  // Arrival is a line that levels off, so the wait that matters is at an end or at the bend.
  const double bend = step > 0 ? std::floor((last - first) / step) : 0;
  for (const double candidate : {0.0, bend, bend + 1, chunks_ - 1}) {
    const double chunk = std::min(candidate, chunks_ - 1);
    finish_ = std::max(finish_, std::min(last, first + chunk * step) + (work_ - chunk * chunk_time_));
  }
  first_done_ = std::max(first_done_, first + chunk_time_);
  fed_until_ = std::max(fed_until_, first + final_chunk() * step);
}

void Flow::cover(Supply& supply) const {
  const double steps = job_chunks_ - 1;
  const double own_end = std::max(first_done_ + final_chunk() * chunk_time_, fed_until_ + chunk_time_);
  const double end = std::max(supply.first + steps * supply.step, own_end);
  supply.first = std::max(supply.first, first_done_);
  supply.step = steps > 0 ? (end - supply.first) / steps : 0;
}

}  // namespace triroute::plan
