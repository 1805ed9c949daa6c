#include "backends/worker/proxy.hpp"

#include <atomic>
#include <mutex>

#include "backends/worker/connection.hpp"
#include "core/clock.hpp"
#include "core/text.hpp"

namespace triroute::worker {
namespace {

/// Stopping a worker is the only way to end one of its calls, and it ends the others too. They have no side effects,
/// so they start again.
template <typename Attempt>
auto despite_interruptions(Attempt attempt) {
  for (;;) {
    try {
      return attempt();
    } catch (const Interrupted&) {
      continue;
    }
  }
}

}  // namespace

/// Keeps one device's worker going.
class ProxyBackend::Supervisor {
 public:
  explicit Supervisor(WorkerCommand command) : command_(std::move(command)) {}

  const WorkerCommand& command() const { return command_; }
  std::uint64_t next_program() { return ++programs_; }

  Connection connect() {
    std::shared_ptr<WorkerProcess> previous;  // outlives the lock, since its end may take a while
    const std::lock_guard lock(mutex_);
    if (!process_ || !process_->alive()) previous = std::exchange(process_, std::make_shared<WorkerProcess>(command_));
    return {process_, command_.runtime};
  }

  /// Over a connection of its own.
  template <typename Answer>
  Answer ask(const Request& request, const std::string& doing) {
    return despite_interruptions([&] { return connect().ask<Answer>(request, {doing, command_.setup_limit}); });
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    if (process_) process_->stop();
  }

 private:
  WorkerCommand command_;
  std::atomic<std::uint64_t> programs_ = 0;
  std::mutex mutex_;
  std::shared_ptr<WorkerProcess> process_;
};

namespace {

using Supervisor = ProxyBackend::Supervisor;

/// Makes the worker's result ours: its tensors leave the shared memory, and its spans count from `call_start`.
ChunkResult adopt(Finished finished, double call_start, double sending_start) {
  ChunkResult result = std::move(finished.result);
  for (Item& item : result.items) {
    for (Tensor& tensor : item.tensors) tensor = own_copy(tensor);
  }
  std::vector<Span>& spans = result.spans;
  if (spans.empty()) spans.push_back({Phase::compute, 0, finished.end - finished.start});
  for (Span& span : spans) span.start += finished.start - call_start;
  const double connecting = sending_start - call_start;
  spans.insert(spans.begin(), {Phase::transfer, connecting, finished.start - sending_start});
  if (connecting > 0) spans.insert(spans.begin(), {Phase::setup, 0, connecting});
  spans.push_back({Phase::transfer, finished.end - call_start, steady_seconds() - finished.end});
  result.one_off_time += connecting;
  return result;
}

class ProxyProgram final : public Program {
 public:
  ProxyProgram(std::shared_ptr<Supervisor> supervisor, OpenRequest request, std::string place)
      : supervisor_(std::move(supervisor)), request_(std::move(request)), place_(std::move(place)) {
    despite_interruptions([this] { keeper_ = open(std::nullopt); });
  }

  std::unique_ptr<Lane> open_lane(int index) override;

  void cancel() override {
    cancelled_ = true;
    if (calls_ > 0) supervisor_->stop();
  }

  /// Runs a chunk over a lane's connection, which is opened afresh where its worker has ended.
  ChunkResult run(const Chunk& chunk, int lane, std::optional<Connection>& connection) {
    const Call call(calls_);
    const double start = steady_seconds();
    return despite_interruptions([&] {
      throw_if_cancelled();
      const bool connected = connection && connection->process().alive();
      if (!connected) connection = open(lane);
      const double sending_start = connected ? start : steady_seconds();
      return adopt(exchange(request_for(chunk, !connected), *connection, !connected), start, sending_start);
    });
  }

 private:
  /// Counts itself among the calls in progress.
  struct Call {
    explicit Call(std::atomic<int>& counter) : calls(counter) { ++calls; }
    Call(const Call&) = delete;
    ~Call() { --calls; }
    std::atomic<int>& calls;
  };

  void throw_if_cancelled() const {
    if (cancelled_) throw Error("{} was cancelled", place_);
  }

  Connection open(std::optional<int> lane) {
    Connection connection = supervisor_->connect();
    throw_if_cancelled();  // `cancel` may have stopped the worker before this one
    OpenRequest request = request_;
    request.lane = lane;
    connection.ask<Opened>(request, {"preparing " + place_, supervisor_->command().setup_limit});
    return connection;
  }

  RunRequest request_for(const Chunk& chunk, bool first) const {
    RunRequest request{chunk};
    for (const int position : request_.options.shared_inputs) {
      if (first) request.shared.push_back(chunk.items.front().tensors.at(position));
      for (Item& item : request.chunk.items) item.tensors.at(position) = {};
    }
    return request;
  }

  Finished exchange(RunRequest request, Connection& connection, bool first) const {
    // An OpenCL driver may compile at a kernel's first launch. An item that is slow, but ends within this, fails
    // afterwards.
    constexpr double kTimeToCompile = 3;
    const std::size_t items = request.chunk.items.size();
    const Errand errand{fmt::format("running {} of {}", counted(items, "item"), place_),
                        request_.options.item_timeout * items,
                        first && supervisor_->command().runtime == "opencl" ? kTimeToCompile : 0};
    try {
      return connection.ask<Finished>(std::move(request), errand);
    } catch (const Failure&) {
      // A driver that has failed once may be unusable until its process starts again.
      connection.process().stop();
      throw;
    }
  }

  std::shared_ptr<Supervisor> supervisor_;
  OpenRequest request_;
  std::string place_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<int> calls_ = 0;
  std::optional<Connection> keeper_;  ///< keeps the program prepared while it has no lane
};

class ProxyLane final : public Lane {
 public:
  ProxyLane(ProxyProgram& program, int index) : program_(program), index_(index) {}
  ChunkResult run(const Chunk& chunk) override { return program_.run(chunk, index_, connection_); }

 private:
  ProxyProgram& program_;
  int index_;
  std::optional<Connection> connection_;
};

std::unique_ptr<Lane> ProxyProgram::open_lane(int index) { return std::make_unique<ProxyLane>(*this, index); }

}  // namespace

ProxyBackend::ProxyBackend(WorkerCommand command, Description listed, const Device& known)
    : identity_(identity_of(listed)),
      description_(std::move(listed)),
      supervisor_(std::make_shared<Supervisor>(std::move(command))) {
  if (description_.device.device_class == known.device_class) description_.device = known;
}

std::vector<std::string> ProxyBackend::vet(const Work& work, Precision precision) const {
  try {
    return supervisor_->ask<std::vector<std::string>>(
        VetRequest{identity_, order_for(work), precision},
        fmt::format("checking job {} on {}", work.job, description_.device.id));
  } catch (const Failure& failure) {
    if (failure.verdict() == Verdict::invalid) throw Invalid("{}", failure.what());
    forget_devices(supervisor_->command());  // the list may be what was wrong
    return {failure.what()};
  }
}

std::vector<SupportEntry> ProxyBackend::ask_support_list(const Work& work) const {
  return supervisor_->ask<std::vector<SupportEntry>>(
      SupportListRequest{identity_, order_for(work)},
      fmt::format("checking job {} on {}", work.job, description_.device.id));
}

Prepared ProxyBackend::prepare(const Work& work, const ProgramOptions& options) {
  OpenRequest request{identity_, supervisor_->next_program(), order_for(work), options};
  try {
    return {std::make_unique<ProxyProgram>(supervisor_, std::move(request),
                                           fmt::format("job {} on {}", work.job, description_.device.id))};
  } catch (const Failure&) {
    forget_devices(supervisor_->command());  // the list may be what was wrong
    throw;
  }
}

std::optional<Roofline> ProxyBackend::measure(int cores) {
  return supervisor_->ask<std::optional<Roofline>>(MeasureRequest{identity_, cores},
                                                   "measuring " + description_.device.id);
}

}  // namespace triroute::worker
