#include "backends/worker/server.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "backends/worker/channel.hpp"
#include "backends/worker/in_place_lane.hpp"
#include "backends/worker/protocol.hpp"
#include "core/clock.hpp"

namespace triroute::worker {
namespace {

struct SharedProgram {
  std::mutex preparing;
  Work work;
  std::unique_ptr<Program> program;
  std::vector<int> shared_positions;
  std::once_flag shared_received;
  std::vector<Tensor> shared;  ///< one copy for all lanes
};

/// What all connections share.
class Server {
 public:
  Server(std::function<Discovery()> discover, ModelLoader load) : discover_(std::move(discover)), load_(load) {}

  const Discovery& discovery() {
    const std::lock_guard lock(mutex_);
    if (!discovery_) discovery_ = discover_();
    return *discovery_;
  }

  Backend& backend(const std::string& identity) {
    for (const auto& backend : discovery().backends) {
      if (identity_of(backend->describe()) == identity) return *backend;
    }
    throw Error("{} is no longer there: the devices have changed since they were listed; run again", identity);
  }

  Work work(const WorkOrder& order) const {
    Work ordered = work_from(order);
    if (auto* infer = std::get_if<InferWork>(&ordered.action); infer != nullptr && load_ != nullptr)
      infer->model = load_(infer->model_path);
    return ordered;
  }

  std::shared_ptr<SharedProgram> program(const OpenRequest& request) {
    auto shared = entry(request.program);
    const std::lock_guard lock(shared->preparing);
    if (!shared->program) {
      shared->work = work(request.work);
      shared->shared_positions = request.options.shared_inputs;
      shared->program = backend(request.device).prepare(shared->work, request.options).program;
    }
    return shared;
  }

 private:
  std::shared_ptr<SharedProgram> entry(std::uint64_t id) {
    const std::lock_guard lock(mutex_);
    std::erase_if(programs_, [](const auto& entry) { return entry.second.expired(); });
    auto shared = programs_[id].lock();
    if (!shared) programs_[id] = shared = std::make_shared<SharedProgram>();
    return shared;
  }

  std::function<Discovery()> discover_;
  ModelLoader load_;
  std::mutex mutex_;
  std::optional<Discovery> discovery_;
  std::map<std::uint64_t, std::weak_ptr<SharedProgram>> programs_;
};

/// Answers the requests of one connection.
class Responder {
 public:
  Responder(Server& server, Channel& channel) : server_(server), channel_(channel) {}

  Reply answer(Request& request) {
    try {
      return std::visit(*this, request);
    } catch (const Failure& failure) {
      return Fault{failure.verdict(), failure.what()};
    } catch (const std::exception& exception) {
      return Fault{Verdict::error, exception.what()};
    }
  }

  Reply operator()(const ListRequest& /*request*/) {
    Listing listing{.notices = server_.discovery().notices};
    for (const auto& backend : server_.discovery().backends) listing.devices.push_back(backend->describe());
    return listing;
  }

  Reply operator()(const MeasureRequest& request) { return server_.backend(request.device).measure(request.cores); }

  Reply operator()(const VetRequest& request) {
    return server_.backend(request.device).vet(server_.work(request.work), request.precision);
  }

  Reply operator()(const SupportListRequest& request) {
    const Work work = server_.work(request.work);
    return server_.backend(request.device).support_list(&work);
  }

  Reply operator()(const OpenRequest& request) {
    program_ = server_.program(request);
    if (request.lane) lane_ = program_->program->open_lane(*request.lane);
    if (auto* lane = dynamic_cast<InPlaceLane*>(lane_.get()))
      lane->place_results([this](std::size_t size) { return channel_.make_room(size); });
    return Opened{};
  }

  Reply operator()(const ShareRequest& request) {
    std::call_once(program_->shared_received, [&] {
      for (const Tensor& tensor : request.inputs) program_->shared.push_back(channel_.keep(tensor));
    });
    return Opened{};
  }

  Reply operator()(RunRequest& request) {
    restore_shared_inputs(request);
    Finished finished{.start = steady_seconds()};
    finished.result = lane_->run(request.chunk);
    finished.end = steady_seconds();
    return finished;
  }

 private:
  void restore_shared_inputs(RunRequest& request) {
    for (Item& item : request.chunk.items) {
      for (std::size_t i = 0; i < program_->shared.size(); ++i)
        item.tensors.at(program_->shared_positions[i]) = program_->shared[i];
    }
  }

  Server& server_;
  Channel& channel_;
  std::shared_ptr<SharedProgram> program_;
  std::unique_ptr<Lane> lane_;
};

void converse(Server& server, Descriptor socket) {
  Channel channel(std::move(socket));
  Responder responder(server, channel);
  while (auto request = channel.receive<Request>()) {
    const Reply reply = responder.answer(*request);
    channel.send(reply, std::holds_alternative<Finished>(reply));
  }
}

bool is_control_socket(int fd) {
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_SEQPACKET;
}

}  // namespace

int serve(const std::function<Discovery()>& discover, ModelLoader load) {
  if (!is_control_socket(kControlDescriptor)) {
    std::fputs("triroute starts its workers itself; see `triroute --help`\n", stderr);
    return static_cast<int>(Verdict::invalid);
  }
  const Descriptor control(kControlDescriptor);
  fcntl(control.get(), F_SETFD, FD_CLOEXEC);      // drivers start linkers
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // a worker is killed, so it flushes nothing at its end
  Server server(discover, load);
  while (auto packet = receive_packet(control)) {
    if (packet->number != protocol_version()) {
      std::fputs("this worker was built from another version of triroute\n", stderr);
      std::_Exit(static_cast<int>(Verdict::error));
    }
    std::thread(converse, std::ref(server), std::move(packet->attached)).detach();
  }
  std::_Exit(0);  // threads may be inside a driver, whose exit handlers would then hang or crash
}

}  // namespace triroute::worker
