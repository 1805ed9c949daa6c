#include "exec/results_watch.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>
#include <thread>

#include "core/clock.hpp"
#include "core/hash.hpp"

namespace triroute::exec {
namespace {

namespace fs = std::filesystem;

/// Looking through the results may take this share of the run, and the second figure, in seconds, besides.
constexpr double kShareForLooking = 0.05;
constexpr double kFreeLooking = 0.1;
constexpr std::size_t kMostAdditions = 100'000;

std::int64_t nanoseconds_of(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

std::int64_t time_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return nanoseconds_of(time);
}

/// Files are stamped by a coarse clock. Once that has passed now, every later change gets a later stamp.
std::int64_t fresh_file_time() {
  const std::int64_t now = time_on(CLOCK_REALTIME);
  for (int waits = 0; waits < 100 && time_on(CLOCK_REALTIME_COARSE) <= now; ++waits)
    std::this_thread::sleep_for(std::chrono::microseconds(250));
  return now;
}

}  // namespace

ResultsWatch::ResultsWatch(std::span<const Job> jobs, std::string results_folder)
    : jobs_(jobs), folder_(std::move(results_folder)), began_(steady_seconds()) {}

std::optional<std::vector<StoredFile>> ResultsWatch::run(int job, const std::function<void()>& command) {
  const std::int64_t turn = ++started_;
  const bool others_running = running_++ > 0;
  const std::shared_ptr<void> leave(nullptr, [&](void*) { --running_; });

  // A job's several items would each be taken for the maker of the others' results.
  const bool worth_looking =
      jobs_[job].work.items == 1 && seconds_looking_ < kFreeLooking + kShareForLooking * (steady_seconds() - began_);
  const std::int64_t since = worth_looking ? fresh_file_time() : 0;
  const std::optional<Survey> before = worth_looking ? survey(INT64_MAX) : std::nullopt;
  command();
  const std::optional<Survey> after = before ? survey(since) : std::nullopt;
  if (!before || !after || after->older != before->older) return std::nullopt;
  if (!after->newer.empty() && (others_running || started_ != turn)) return std::nullopt;
  return claim(after->newer);
}

std::optional<ResultsWatch::Survey> ResultsWatch::survey(std::int64_t since) {
  const double start = steady_seconds();
  Survey found;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder_, error), end; !error && entry != end; entry.increment(error)) {
    struct stat status{};
    if (lstat(entry->path().c_str(), &status) != 0) return std::nullopt;
    if (std::error_code gone; S_ISDIR(status.st_mode) && !fs::is_empty(*entry, gone)) continue;
    const std::string path = entry->path().native().substr(folder_.size() + 1);
    if (nanoseconds_of(status.st_ctim) <= since) {
      const std::array<std::int64_t, 2> state{status.st_size, nanoseconds_of(status.st_ctim)};
      found.older += quick_hash({reinterpret_cast<const char*>(state.data()), sizeof state}, quick_hash(path));
    } else if ((S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) && found.newer.size() < kMostAdditions) {
      found.newer.push_back(path);
    } else {
      return std::nullopt;
    }
  }
  seconds_looking_ += steady_seconds() - start;
  return error ? std::nullopt : std::optional(found);
}

/// A file that some job's `output` could name may be that job's, written meanwhile.
std::optional<std::vector<StoredFile>> ResultsWatch::claim(std::span<const std::string> paths) const {
  std::vector<StoredFile> files;
  for (const std::string& path : paths) {
    if (std::ranges::any_of(jobs_, [&](const Job& job) { return job.output && job.output->could_name(path); }))
      return std::nullopt;
    try {
      files.push_back({path, content_hash(folder_ + '/' + path)});
    } catch (const std::exception&) {
      return std::nullopt;
    }
  }
  return files;
}

}  // namespace triroute::exec
