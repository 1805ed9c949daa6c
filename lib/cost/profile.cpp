#include "cost/profile.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <filesystem>

#include "core/hash.hpp"
#include "io/file.hpp"

namespace triroute {
namespace {

/// Seeds the checksum, so that a file in any other layout reads as damaged. Change it with `Record`.
constexpr std::uint64_t kLayout = 1;
/// Every run reads and rewrites the file, which has to stay quick.
constexpr std::size_t kMostRecords = 4096;

enum CostFigure { kRead, kTransfer, kWrite, kSpread };
enum RooflineFigure { kBandwidth, kLink, kLaunch, kFirstPeak };

/// Noise only ever slows a run, so of two middle values the lower is the truer.
double lower_median(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return sorted[(sorted.size() - 1) / 2];
}

}  // namespace

std::uint64_t hardware_key(const Description& description, int cores) {
  const Device& device = description.device;
  return quick_hash(fmt::format("{}\n{}\n{}\n{}\n{}\n{}", device.id, device.name, description.runtime,
                                description.driver, description.units.size(), cores));
}

std::uint64_t cost_key(const Candidate& candidate, const Job& job, int cores) {
  return quick_hash(fmt::format("{} {} {} {} {}", job.signature, name_of(candidate.precision),
                                candidate.support.cores_per_lane, candidate.support.implementation, candidate.holds),
                    hardware_key(candidate.backend->describe(), cores));
}

Profile::Profile(std::string path) : path_(std::move(path)), records_(load(path_)) {}

Profile::Records Profile::load(const std::string& path) {
  std::string content;
  try {
    content = read_text(path, kMostRecords * sizeof(Record) + sizeof(std::uint64_t));
  } catch (const Error&) {
    return {};
  }
  std::uint64_t checksum = 0;
  if (content.size() % sizeof(Record) != sizeof checksum) return {};
  std::memcpy(&checksum, content.data(), sizeof checksum);
  if (checksum != quick_hash(std::string_view(content).substr(sizeof checksum), kLayout)) return {};
  Records records(content.size() / sizeof(Record));
  for (std::size_t at = sizeof checksum; at < content.size(); at += sizeof(Record)) {
    Record record;
    std::memcpy(&record, content.data() + at, sizeof record);
    records.emplace(record.key, record);
  }
  return records;
}

Cost Profile::cost(std::uint64_t key) const {
  const auto found = records_.find(key);
  if (found == records_.end()) return {};
  const Record& record = found->second;
  const std::size_t runs = std::clamp<std::int64_t>(record.runs, 1, kRunsKept);
  // A spike counts once it has come back: then it is a heavy item, not a disturbance.
  const double time = runs == 1 ? record.spike_free_time : lower_median(std::span(record.times).first(runs));
  return {.evidence = Evidence::profile,
          .setup = lower_median(std::span(record.setups).first(runs)),
          .time = time,
          .read = time * record.figures[kRead],
          .transfer = time * record.figures[kTransfer],
          .write = time * record.figures[kWrite],
          .samples = record.samples,
          .spread = record.figures[kSpread],
          .first_setup = record.first_setup};
}

std::optional<Roofline> Profile::roofline(std::uint64_t key) const {
  const auto found = records_.find(key);
  if (found == records_.end()) return std::nullopt;
  const auto& figures = found->second.figures;
  Roofline roofline{.bandwidth = figures[kBandwidth], .launch = figures[kLaunch]};
  if (figures[kLink] > 0) roofline.link = figures[kLink];
  for (std::size_t precision = 0; precision < kKeywords<Precision>.size(); ++precision) {
    if (const double peak = figures[kFirstPeak + precision]; peak > 0)
      roofline.peak[static_cast<Precision>(precision)] = peak;
  }
  return roofline;
}

// The mean, so that the two figures stay those of the same runs.
std::optional<Draw> Profile::draw(std::uint64_t key) const {
  const auto found = records_.find(key);
  if (found == records_.end()) return std::nullopt;
  const Record& record = found->second;
  const int runs = static_cast<int>(std::clamp<std::int64_t>(record.runs, 1, kRunsKept));
  Draw mean;
  for (int run = 0; run < runs; ++run) {
    mean.watts += record.times[run] / runs;
    mean.presence += record.setups[run] / runs;
  }
  return mean;
}

void Profile::learn(std::uint64_t key, const Draw& draw, double seconds_seen) {
  learnt_.push_back({.key = key, .runs = 1, .items = seconds_seen, .times = {draw.watts}, .setups = {draw.presence}});
}

void Profile::learn(std::uint64_t key, const Samples& samples, bool whole) {
  const Cost cost = samples.estimate();
  if (!cost.known() || cost.time <= 0) return;
  learnt_.push_back({.key = key,
                     .runs = 1,
                     .samples = cost.samples,
                     .items = samples.total().items,
                     .spike_free_time = cost.time,
                     .first_setup = cost.setup,
                     .figures = {cost.read / cost.time, cost.transfer / cost.time, cost.write / cost.time, cost.spread},
                     .times = {whole ? samples.total().per_item() : cost.time},
                     .setups = {whole ? samples.setup() : cost.setup}});
}

void Profile::learn(std::uint64_t key, const Roofline& roofline) {
  Record record{.key = key, .figures = {roofline.bandwidth, roofline.link.value_or(0), roofline.launch}};
  static_assert(std::tuple_size_v<decltype(record.figures)> == kFirstPeak + kKeywords<Precision>.size());
  for (const auto& [precision, peak] : roofline.peak) record.figures[kFirstPeak + static_cast<int>(precision)] = peak;
  learnt_.push_back(record);
  merge(records_, record);
}

void Profile::merge(Records& records, const Record& news) {
  constexpr double kFarMoreItems = 8;
  const Record old = std::exchange(records[news.key], news);
  Record& record = records[news.key];
  record.written = std::time(nullptr);
  if (old.runs == 0) return;
  record.first_setup = old.first_setup;
  // A few trial items say little beside a real batch.
  if (news.items > kFarMoreItems * old.items) return;
  record.runs = old.runs + 1;
  record.samples += old.samples;
  std::copy_n(old.times.begin(), kRunsKept - 1, record.times.begin() + 1);
  std::copy_n(old.setups.begin(), kRunsKept - 1, record.setups.begin() + 1);
}

void Profile::save() const {
  if (path_.empty() || learnt_.empty()) return;
  std::error_code unwritable;
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), unwritable);
  const Descriptor lock(open((path_ + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) return;

  Records records = load(path_);
  for (const Record& news : learnt_) merge(records, news);
  std::vector<Record> kept;
  for (const auto& entry : records) kept.push_back(entry.second);
  if (kept.size() > kMostRecords) {
    std::ranges::nth_element(kept, kept.begin() + kMostRecords, std::greater(), &Record::written);
    kept.resize(kMostRecords);
  }
  const std::string_view body(reinterpret_cast<const char*>(kept.data()), kept.size() * sizeof(Record));
  const std::uint64_t checksum = quick_hash(body, kLayout);
  try {
    replace_file(path_, std::string(reinterpret_cast<const char*>(&checksum), sizeof checksum).append(body));
  } catch (const Error&) {
    return;  // The next run measures again.
  }
}

}  // namespace triroute
