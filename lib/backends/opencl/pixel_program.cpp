#include "backends/opencl/pixel_program.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "backends/opencl/pixel_kernel.hpp"
#include "core/clock.hpp"

namespace triroute::opencl {
namespace {

/// Images of one size, by their positions in the chunk.
struct Group {
  ImageSize size;
  std::vector<std::size_t> positions;
};

/// What goes to the device and back in one copy each way, with a launch for each size of image.
struct Trip {
  std::vector<ImageRun> runs;
  std::vector<std::size_t> positions;  ///< of the runs' images, in order
  std::size_t input_bytes = 0;
  std::size_t output_bytes = 0;
};

/// Turns commands' timestamps into spans that follow one another, counted from the making of this object.
class Timeline {
 public:
  double now() const { return steady_seconds() - start_; }

  /// The two clocks are matched by the moment at which `event` was queued, which the host saw as `seconds`.
  void match_clocks(const cl::Event& event, double seconds) {
    device_origin_ = event.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>();
    host_origin_ = seconds;
  }

  void add(Phase phase, double start, double end) {
    start = std::clamp(start, end_, now());
    end_ = std::clamp(end, start, now());
    spans_.push_back({phase, start, end_ - start});
  }

  void add(Phase phase, const cl::Event& first, const cl::Event& last) {
    const std::int64_t ticks = first.getProfilingInfo<CL_PROFILING_COMMAND_START>() - device_origin_;
    const double start = host_origin_ + ticks * 1e-9;
    add(phase, start, start + seconds_between(first, last));
  }

  std::vector<Span> spans() && { return std::move(spans_); }

 private:
  double start_ = steady_seconds();
  double end_ = 0;
  cl_ulong device_origin_ = 0;
  double host_origin_ = 0;
  std::vector<Span> spans_;
};

class PixelLane final : public Lane {
 public:
  PixelLane(const PixelKernel& kernel, const PixelWork& work, std::size_t memory_limit)
      : kernel_(kernel), work_(work), memory_limit_(memory_limit) {}

  ChunkResult run(const Chunk& chunk) override {
    return on_device(kernel_.unit().name(), [&] {
      Timeline timeline;
      ChunkResult result{.items = std::vector<Item>(chunk.items.size())};
      const std::vector<Group> groups = group_by_size(chunk, result);
      for (std::size_t i = 1; i < groups.size(); ++i) result.divergent += groups[i].positions.size();
      for (const Trip& trip : plan_trips(groups)) travel(trip, chunk, result, timeline);
      result.spans = std::move(timeline).spans();
      return result;
    });
  }

 private:
  /// The largest group comes first. An item that cannot be done joins none, and gets its error.
  std::vector<Group> group_by_size(const Chunk& chunk, ChunkResult& result) const {
    std::map<std::pair<int, int>, Group> by_size;
    for (std::size_t position = 0; position < chunk.items.size(); ++position) {
      try {
        const ImageSize size = pixel_input_of(work_, chunk.items[position]).size;
        require_room(size);
        by_size.try_emplace({size.width, size.height}, Group{size}).first->second.positions.push_back(position);
      } catch (const Error& error) {
        result.items[position].error = error.what();
      }
    }
    std::vector<Group> groups;
    groups.reserve(by_size.size());
    for (auto& entry : by_size) groups.push_back(std::move(entry.second));
    std::ranges::stable_sort(groups, std::greater(), [](const Group& group) { return group.positions.size(); });
    return groups;
  }

  void require_room(ImageSize size) const {
    require_memory(size, kernel_.input_pitch(size) + kernel_.output_pitch(size), memory_limit_);
    const std::size_t needed = std::max(kernel_.input_pitch(size), kernel_.output_pitch(size));
    if (needed > kernel_.unit().largest_buffer()) {
      throw Error(
          "an image of {} x {} needs a buffer of {} MiB, and {} allows {} MiB; give the job \"devices\": [\"host\"]",
          size.width, size.height, needed >> 20, kernel_.unit().name(), kernel_.unit().largest_buffer() >> 20);
    }
  }

  std::vector<Trip> plan_trips(const std::vector<Group>& groups) const {
    // Leaves room for other lanes and other jobs.
    const std::size_t budget = std::min({kernel_.unit().largest_buffer() / 2, memory_limit_, std::size_t{256} << 20});
    std::vector<Trip> trips;
    for (const auto& [size, positions] : groups) {
      const std::size_t in = kernel_.input_pitch(size);
      const std::size_t out = kernel_.output_pitch(size);
      for (const std::size_t position : positions) {
        if (trips.empty() || trips.back().input_bytes + trips.back().output_bytes + in + out > budget)
          trips.emplace_back();
        Trip& trip = trips.back();
        if (trip.runs.empty() || trip.runs.back().size != size) {
          trip.runs.push_back({size, 0, trip.input_bytes, trip.output_bytes});
        }
        ++trip.runs.back().count;
        trip.positions.push_back(position);
        trip.input_bytes += in;
        trip.output_bytes += out;
      }
    }
    return trips;
  }

  void travel(const Trip& trip, const Chunk& chunk, ChunkResult& result, Timeline& timeline) {
    const double reserving = timeline.now();
    const Bytes images = input_.begin(trip.input_bytes);
    const Bytes results = output_.begin(trip.output_bytes);
    const double packing = timeline.now();
    result.one_off_time += packing - reserving;
    lay_out(trip, chunk, images, results, result);

    const double queueing = timeline.now();
    const cl::Event upload = input_.upload();
    std::vector<cl::Event> launches;
    launches.reserve(trip.runs.size());
    for (const ImageRun& run : trip.runs) {
      launches.push_back(kernel_.launch(queue_, instance_, input_.on_device(), output_.on_device(), run));
    }
    const cl::Event download = output_.download();
    await(queue_, download);
    // A driver may carry on past a command that failed.
    await(queue_, upload);
    for (const cl::Event& launch : launches) await(queue_, launch);

    timeline.match_clocks(upload, queueing);
    timeline.add(Phase::transfer, packing, queueing);
    timeline.add(Phase::transfer, upload, upload);
    timeline.add(Phase::compute, launches.front(), launches.back());
    timeline.add(Phase::transfer, download, download);
  }

  /// Copies the trip's images into `images`, and points their results at where they will arrive in `results`.
  void lay_out(const Trip& trip, const Chunk& chunk, const Bytes& images, const Bytes& results,
               ChunkResult& result) const {
    auto position = trip.positions.begin();
    for (const ImageRun& run : trip.runs) {
      const LoweredChain chain = lower_chain(work_, {run.size});
      for (std::size_t i = 0; i < run.count; ++i, ++position) {
        const Item& item = chunk.items[*position];
        std::memcpy(images.data() + run.input_offset + i * kernel_.input_pitch(run.size),
                    item.tensors.front().bytes.data(), run.size.bytes());
        Bytes bytes = results.slice(run.output_offset + i * kernel_.output_pitch(run.size), chain.result.byte_size());
        result.items[*position] = {.tensors = {{chain.result.dtype, chain.result.shape, std::move(bytes)}},
                                   .geometry = chain.geometry_after(item.geometry)};
      }
    }
  }

  const PixelKernel& kernel_;
  const PixelWork& work_;
  std::size_t memory_limit_;
  cl::CommandQueue queue_ = kernel_.unit().new_queue();
  cl::Kernel instance_ = kernel_.instance();
  StagedBuffer input_{kernel_.unit(), queue_};
  StagedBuffer output_{kernel_.unit(), queue_};
};

class PixelProgram final : public Program {
 public:
  PixelProgram(std::span<const Unit> units, const PixelWork& work, const ProgramOptions& options)
      : work_(work), memory_limit_(options.memory_limit) {
    for (const Unit& unit : units) on_device(unit.name(), [&] { kernels_.emplace_back(unit, work); });
  }

  std::unique_ptr<Lane> open_lane(int index) override {
    const PixelKernel& kernel = kernels_[index % kernels_.size()];
    return on_device(kernel.unit().name(), [&] { return std::make_unique<PixelLane>(kernel, work_, memory_limit_); });
  }

 private:
  const PixelWork& work_;
  std::size_t memory_limit_;
  std::vector<PixelKernel> kernels_;
};

}  // namespace

std::unique_ptr<Program> make_pixel_program(std::span<const Unit> units, const PixelWork& work,
                                            const ProgramOptions& options) {
  return std::make_unique<PixelProgram>(units, work, options);
}

}  // namespace triroute::opencl
