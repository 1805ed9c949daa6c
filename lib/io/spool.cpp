#include "io/spool.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "io/file.hpp"
#include "io/interrupt.hpp"
#include "io/temporary.hpp"

namespace triroute {
namespace {

constexpr std::int64_t kRecordsInBlock = 64;
constexpr std::size_t kMostHeldBytes = 2 << 20;
constexpr std::size_t kMostRunsMerged = 128;

std::size_t footprint_of(const std::string& record) { return record.size() + 2 * sizeof(std::string); }

}  // namespace

std::int64_t Spool::stored_count() const { return std::ssize(block_ends_) * kRecordsInBlock; }

void Spool::add(std::string record) {
  held_bytes_ += footprint_of(record);
  held_.push_back(std::move(record));
  if ((file_ || held_bytes_ > kMostHeldBytes) && held_.size() % kRecordsInBlock == 0) store();
}

void Spool::store() {
  stop_if_interrupted();
  if (!file_) {
    static std::atomic<std::uint64_t> spools = 0;
    file_ = std::make_shared<File>(File::create(TemporaryFolder().path() + "/list"));
    serial_ = ++spools;
  }
  for (std::span<const std::string> left = held_; !left.empty(); left = left.subspan(kRecordsInBlock)) {
    std::string block;
    for (const std::string& record : left.first(kRecordsInBlock)) {
      const std::uint32_t length = record.size();
      block.append(reinterpret_cast<const char*>(&length), sizeof length).append(record);
    }
    const std::uint64_t start = block_ends_.empty() ? 0 : block_ends_.back();
    const Bytes bytes(std::move(block));
    file_->write(start, {&bytes, 1});
    block_ends_.push_back(start + bytes.size());
  }
  held_.clear();
}

const std::string& Spool::through(Window& window, std::int64_t index) const {
  if (!file_ || index >= stored_count()) return held_[index - stored_count()];
  const std::int64_t block = index / kRecordsInBlock;
  if (window.spool != serial_ || window.block != block) {
    const std::uint64_t start = block == 0 ? 0 : block_ends_[block - 1];
    const Bytes bytes = file_->copy(start, block_ends_[block] - start);
    std::string_view left = bytes.view();
    window.spool = serial_;
    window.block = block;
    window.records.resize(kRecordsInBlock);
    for (std::string& record : window.records) {
      std::uint32_t length = 0;
      std::memcpy(&length, left.data(), sizeof length);
      record = left.substr(sizeof length, length);
      left.remove_prefix(sizeof length + length);
    }
  }
  return window.records[index % kRecordsInBlock];
}

std::string Spool::operator[](std::int64_t index) const {
  // A thread goes through a few lists at a time, each mostly in order.
  thread_local std::array<Window, 8> windows;
  return through(windows[(3 * serial_ + index / kRecordsInBlock) % windows.size()], index);
}

void Spool::merge(std::span<const std::int64_t> bounds, const std::function<void(const std::string&)>& visit) const {
  struct Head {
    const std::string* record;
    std::size_t run;
    std::int64_t index;
  };
  const auto later = [](const Head& a, const Head& b) { return *a.record > *b.record; };
  std::vector<Window> windows(bounds.size());
  std::vector<Head> heads;
  const auto offer = [&](std::size_t run, std::int64_t index) {
    if (index == bounds[run + 1]) return;
    heads.push_back({&through(windows[run], index), run, index});
    std::ranges::push_heap(heads, later);
  };
  for (std::size_t run = 0; run + 1 < bounds.size(); ++run) offer(run, bounds[run]);
  while (!heads.empty()) {
    std::ranges::pop_heap(heads, later);
    const Head least = heads.back();
    heads.pop_back();
    visit(*least.record);
    offer(least.run, least.index + 1);
  }
}

void Spool::for_each_sorted(const std::function<void(const std::string&)>& visit) const {
  Spool runs;
  std::vector<std::int64_t> bounds{0};
  for (std::int64_t next = 0; next < size(); bounds.push_back(next)) {
    std::vector<std::string> run;
    for (std::size_t bytes = 0; next < size() && bytes < kMostHeldBytes; bytes += footprint_of(run.back()))
      run.push_back((*this)[next++]);
    std::ranges::sort(run);
    for (std::string& record : run) runs.add(std::move(record));
  }
  while (bounds.size() - 1 > kMostRunsMerged) {
    Spool longer;
    std::vector<std::int64_t> longer_bounds{0};
    for (std::size_t first = 0; first + 1 < bounds.size(); first += kMostRunsMerged) {
      runs.merge(std::span(bounds).subspan(first, std::min(kMostRunsMerged + 1, bounds.size() - first)),
                 [&](const std::string& record) { longer.add(record); });
      longer_bounds.push_back(longer.size());
    }
    runs = std::move(longer);
    bounds = std::move(longer_bounds);
  }
  runs.merge(bounds, visit);
}

}  // namespace triroute
