#include "backends/opencl/conveyor.hpp"

#include <ctime>
#include <thread>

#include "backends/opencl/query.hpp"
#include "support/catch.hpp"
#include "support/opencl_unit.hpp"

namespace triroute::opencl {
namespace {

TEST_CASE("spans follow the device's timestamps, on the host's clock") {
  Timeline timeline(100);
  const auto at = [](std::uint64_t start, std::uint64_t end) {
    constexpr std::uint64_t kOrigin = 7'000'000'000'000, kSecond = 1'000'000'000;
    return Timestamps{101, kOrigin, kOrigin + start * kSecond, kOrigin + end * kSecond};
  };
  timeline.add(Phase::transfer, at(1, 2));
  timeline.add(Phase::compute, at(4, 5));
  timeline.add(Phase::compute, at(5, 7));
  timeline.add(Phase::transfer, at(8, 20));
  const std::vector<Span> spans = timeline.spans(112);
  REQUIRE(spans.size() == 3);
  CHECK((spans[0].start == Approx(2) && spans[0].duration == Approx(1)));
  CHECK((spans[1].phase == Phase::compute && spans[1].start == Approx(5) && spans[1].duration == Approx(3)));
  CHECK(spans[2].start + spans[2].duration == Approx(12));
}

TEST_CASE("many spans are summed by phase") {
  Timeline timeline;
  for (int i = 0; i < 1000; ++i) {
    timeline.add(Phase::transfer, 4 * i, 4 * i + 1);
    timeline.add(Phase::compute, 4 * i + 1, 4 * i + 3);
  }
  const std::vector<Span> spans = timeline.spans(4000);
  REQUIRE(spans.size() == 3);
  CHECK(spans[0].duration + spans[2].duration == Approx(1000));
  CHECK(spans[1].duration == Approx(2000));
}

TEST_CASE("a shared operand is uploaded by the first lane alone") {
  const Unit unit = first_unit();
  SharedBuffer shared;
  Conveyor(unit).share(shared, Bytes(std::string("first")));
  Conveyor second(unit);
  const Bytes held = second.download(second.share(shared, Bytes(std::string("later"))), 0, 5);
  second.finish();
  CHECK(held.view() == "first");
}

TEST_CASE("pinned memory is used again, but not while it is held") {
  const Unit unit = first_unit();
  PinnedPool pool(unit, unit.new_queue());
  constexpr std::size_t kSize = 1 << 20;
  pool.grow(kSize);
  std::optional<Bytes> held = pool.take(kSize);
  const std::byte* const first = held.value().data();
  CHECK_FALSE(pool.take(kSize));
  held.reset();
  CHECK(pool.take(kSize).value().data() == first);
}

TEST_CASE("waiting leaves the core to others") {
  const Unit unit = first_unit();
  cl::UserEvent event(unit.context());
  const std::jthread device([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    event.setStatus(CL_COMPLETE);
  });
  const cl::CommandQueue queue = unit.new_queue();
  const auto busy_seconds = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
  };
  const double before = busy_seconds();
  await(queue, event);
  CHECK(busy_seconds() - before < 0.05);
}

}  // namespace
}  // namespace triroute::opencl
