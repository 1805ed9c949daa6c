// What a proxy and its worker say to each other. On each connection, one request is followed by one reply.
#pragma once

#include "backends/worker/discovery.hpp"
#include "backends/worker/listing.hpp"
#include "backends/worker/work_order.hpp"

namespace triroute::worker {

/// The worker's end of the socket over which it is handed connections.
inline constexpr int kControlDescriptor = 3;

/// Sent with each connection, since an optional worker may be left over from another build.
std::uint64_t protocol_version();

/// Answered by a Listing.
struct ListRequest {};

/// Answered by an optional Roofline.
struct MeasureRequest {
  std::string device;  ///< see `identity_of`
  int cores = 1;
};

/// Answered by the obstacles.
struct VetRequest {
  std::string device;
  WorkOrder work;
  Precision precision = Precision::f32;
};

/// Answered by the entries.
struct SupportListRequest {
  std::string device;
  WorkOrder work;
};

/// Prepares a program unless the worker has it, and keeps it while this connection lasts. Answered by Opened.
struct OpenRequest {
  std::string device;
  std::uint64_t program = 0;
  WorkOrder work;
  ProgramOptions options;
  std::optional<int> lane;  ///< where set, the connection goes on to run chunks
};
struct Opened {};

/// Comes before a lane's first chunk, where its items share inputs. Answered by Opened.
struct ShareRequest {
  std::vector<Tensor> inputs;
};

/// A chunk whose items have empty tensors in place of their shared inputs. Answered by Finished.
struct RunRequest {
  Chunk chunk;
};

struct Finished {
  ChunkResult result;
  double start = 0;  ///< of the call to the worker's lane, in `steady_seconds`
  double end = 0;
};

/// Sent in place of any reply.
struct Fault {
  Verdict verdict = Verdict::error;
  std::string message;
};

using Request =
    std::variant<ListRequest, MeasureRequest, VetRequest, SupportListRequest, OpenRequest, ShareRequest, RunRequest>;
using Reply = std::variant<Fault, Listing, std::optional<Roofline>, std::vector<std::string>, std::vector<SupportEntry>,
                           Opened, Finished>;

inline auto fields(Wire, MeasureRequest& v) { return std::tie(v.device, v.cores); }
inline auto fields(Wire, VetRequest& v) { return std::tie(v.device, v.work, v.precision); }
inline auto fields(Wire, SupportListRequest& v) { return std::tie(v.device, v.work); }
inline auto fields(Wire, OpenRequest& v) { return std::tie(v.device, v.program, v.work, v.options, v.lane); }
inline auto fields(Wire, ShareRequest& v) { return std::tie(v.inputs); }
inline auto fields(Wire, RunRequest& v) { return std::tie(v.chunk); }
inline auto fields(Wire, Finished& v) { return std::tie(v.result, v.start, v.end); }
inline auto fields(Wire, Fault& v) { return std::tie(v.verdict, v.message); }
inline auto fields(Wire, Listing& v) { return std::tie(v.devices, v.notices); }
inline auto fields(Wire, Notice& v) { return std::tie(v.subject, v.problem, v.fix); }

inline auto fields(Wire, Device& v) {
  return std::tie(v.id, v.device_class, v.name, v.slots, v.memory, v.pci_address, v.uuid);
}
inline auto fields(Wire, Property& v) { return std::tie(v.name, v.value); }
inline auto fields(Wire, Description& v) { return std::tie(v.device, v.runtime, v.driver, v.precisions, v.units); }
inline auto fields(Wire, SupportEntry& v) { return std::tie(v.operation, v.data_type, v.implementation, v.reason); }
inline auto fields(Wire, Roofline& v) { return std::tie(v.peak, v.bandwidth, v.link, v.launch); }

// What only commands use is left out: they never run in a worker.
inline auto fields(Wire, Tensor& v) { return std::tie(v.dtype, v.shape, v.bytes); }
inline auto fields(Wire, Item& v) { return std::tie(v.tensors, v.geometry, v.error); }
inline auto fields(Wire, Chunk& v) { return std::tie(v.items, v.indices); }
inline auto fields(Wire, ChunkResult& v) { return std::tie(v.items, v.spans, v.one_off_time, v.divergent, v.energy); }
inline auto fields(Wire, ProgramOptions& v) {
  return std::tie(v.precision, v.threads, v.one_at_a_time, v.memory_limit, v.item_timeout, v.scratch_folder,
                  v.input_names, v.shared_inputs);
}

}  // namespace triroute::worker
