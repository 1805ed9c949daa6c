#include "backends/worker/proxy_program.hpp"

#include "core/clock.hpp"
#include "core/text.hpp"

namespace triroute::worker {
namespace {

/// Makes the worker's result ours: its tensors outlast the next chunk, and its spans count from `call_start`.
ChunkResult adopt(Finished finished, const Connection& connection, double call_start, double sending_start) {
  ChunkResult result = std::move(finished.result);
  for (Item& item : result.items) {
    for (Tensor& tensor : item.tensors) tensor = connection.keep(tensor);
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
      if (!connected) connection = open(lane, chunk.items.front());
      const double sending_start = connected ? start : steady_seconds();
      return adopt(exchange(request_for(chunk), *connection, !connected), *connection, start, sending_start);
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
    connection.ask<Opened>(request, preparing());
    return connection;
  }

  Connection open(int lane, const Item& any) {
    Connection connection = open(lane);
    ShareRequest request;
    for (const int position : request_.options.shared_inputs) request.inputs.push_back(any.tensors.at(position));
    if (!request.inputs.empty()) connection.ask<Opened>(request, preparing());
    return connection;
  }

  Errand preparing() const { return {"preparing " + place_, supervisor_->command().setup_limit}; }

  RunRequest request_for(const Chunk& chunk) const {
    RunRequest request{chunk};
    for (const int position : request_.options.shared_inputs) {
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

std::unique_ptr<Program> make_proxy_program(std::shared_ptr<Supervisor> supervisor, OpenRequest request,
                                            std::string place) {
  return std::make_unique<ProxyProgram>(std::move(supervisor), std::move(request), std::move(place));
}

}  // namespace triroute::worker
