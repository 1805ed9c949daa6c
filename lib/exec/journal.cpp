#include "exec/journal.hpp"

#include <algorithm>
#include <filesystem>

#include "io/temporary.hpp"

namespace triroute::exec {
namespace {

namespace fs = std::filesystem;
using Form = JournalEntry::Form;

const std::string kLinkedFiles = "/files";

/// Tensors up to this size go in the journal itself.
constexpr std::size_t kSmallResult = 4096;

/// Noting may add this share to a chunk's time, and the second figure, in seconds, to any run.
constexpr double kShareOfTime = 0.015;
constexpr double kFirstCredit = 0.0005;
/// What noting costs, in seconds.
constexpr double kPerRecord = 3e-6;
constexpr double kPerItem = 3e-7;
constexpr double kPerByteHashed = 1 / 15e9;
constexpr double kPerByteRead = 1 / 5e9;
constexpr double kPerByteWritten = 1 / 1.5e9;

std::size_t tensor_bytes(const Item& item) {
  std::size_t size = 0;
  for (const Tensor& tensor : item.tensors) size += tensor.bytes.size();
  return size;
}

}  // namespace

bool is_judged(const Job& job) { return job.expect || !job.ranking.truth.empty(); }

bool reaches_results(const Job& job) { return job.command() != nullptr && job.command()->names(Placeholder::results); }

Journal::Journal(std::span<const Job> jobs, const ItemKeys& keys, std::string folder, std::string results_folder)
    : jobs_(jobs),
      keys_(keys),
      folder_(std::move(folder)),
      results_folder_(std::move(results_folder)),
      results_watch_(jobs, results_folder_),
      credit_(kFirstCredit),
      states_(jobs.size()),
      file_(File::create(folder_ + kJournalRecords)) {
  for (int index = 0; index < std::ssize(jobs); ++index) {
    const Job& job = jobs[index];
    for (const int followed : job.after) states_[followed].followers.push_back(index);
    for (const Operand& operand : job.operands) {
      if (operand.producer() >= 0) states_[operand.producer()].readers.push_back(index);
    }
    states_[index].noted = job.work.kind() != Kind::abstract && !reaches_results(job);
    if (job.output && job.joins_into(*job.output) && format_of(job.output->pattern.text()) == FileFormat::npy)
      states_[index].stacked = tensor_selections(job, *job.output);
  }
}

std::optional<Form> Journal::form_for(const Chunk& chunk, std::size_t position) const {
  const Job& job = jobs_[chunk.job];
  const Item& item = chunk.results[position];
  if (!item.ok()) return Form::failed;
  if (!job.output && !is_judged(job) && states_[chunk.job].readers.empty()) return Form::done;
  if (item.blob) return item.blob->path.empty() ? Form::held : Form::file;
  if (tensor_bytes(item) <= kSmallResult) return Form::held;
  if (states_[chunk.job].stacked.size() == item.tensors.size()) return Form::rows;
  if (!chunk.written.empty() && !chunk.written[position].empty() && !is_judged(job)) return Form::images;
  // A large result that is only passed on is made again, where what it was passed to has not finished.
  return job.output ? std::optional(Form::held) : std::nullopt;
}

bool Journal::worth_noting(const Chunk& chunk) {
  if (jobs_[chunk.job].command() != nullptr) return true;
  const double allowance = kShareOfTime * chunk.seconds;
  double cost = kPerRecord + chunk.range.count * (kPerItem + keys_.bytes_read(chunk.job) * kPerByteRead);
  for (std::size_t i = 0; i < chunk.results.size() && cost <= allowance + credit_; ++i) {
    const std::optional<Form> form = form_for(chunk, i);
    if (form == Form::held) cost += tensor_bytes(chunk.results[i]) * kPerByteWritten;
    if (form == Form::rows) cost += tensor_bytes(chunk.results[i]) * kPerByteHashed;
    if (form != Form::images) continue;
    for (const WrittenFile& file : chunk.written[i]) cost += total_size(file.content) * kPerByteHashed;
  }
  if (cost > allowance + credit_) return false;
  if (cost > allowance) credit_ -= cost - allowance;
  return true;
}

void Journal::add(const Chunk& chunk) {
  if (!std::ranges::all_of(chunk.results, &Item::ok)) {
    const std::scoped_lock lock(mutex_);
    mark(states_[chunk.job].followers, &JobState::follows_failure);
  } else if (!states_[chunk.job].noted || !worth_noting(chunk)) {
    return;
  }
  std::vector<JournalEntry> entries;
  for (std::size_t i = 0; i < chunk.results.size() && states_[chunk.job].noted; ++i) {
    const std::optional<Form> form = form_for(chunk, i);
    if (!form || (form == Form::failed && states_[chunk.job].stacked.empty())) continue;
    try {
      entries.push_back(entry_for(chunk, i, *form));
    } catch (const std::exception&) {
      continue;  // A command made something that cannot be read or linked. It stands, but cannot be kept.
    }
  }
  append(chunk.job, std::move(entries), chunk.range);
}

JournalEntry Journal::entry_for(const Chunk& chunk, std::size_t position, Form form) {
  const Item& item = chunk.results[position];
  JournalEntry entry{form, chunk.trust[position], chunk.range.first + static_cast<std::int64_t>(position)};
  if (form == Form::held) entry.item = item;
  if (form == Form::rows) {
    entry.item.geometry = item.geometry;
    for (const TensorSelection& selection : states_[chunk.job].stacked) {
      const Tensor& tensor = item.tensors[selection.first];
      entry.files.push_back(
          {jobs_[chunk.job].output->fill(0, "", selection.name), content_hash({&tensor.bytes, 1}), tensor.type()});
    }
  }
  if (form == Form::images) {
    for (const WrittenFile& file : chunk.written[position])
      entry.files.push_back({file.path, content_hash(file.content)});
  }
  if (form == Form::file) {
    entry.item.geometry = item.geometry;
    if (!chunk.written.empty()) {
      const std::string& path = chunk.written[position].front().path;
      entry.files.push_back({path, content_hash(results_folder_ + '/' + path)});
      return entry;
    }
    const std::string path = unique_path(folder_ + kLinkedFiles, "");
    if (linked_bytes_ == 0) fs::create_directories(folder_ + kLinkedFiles);
    fs::copy(item.blob->path, path, fs::copy_options::recursive | fs::copy_options::create_hard_links);
    std::error_code is_a_folder;
    linked_bytes_ += std::min<std::uintmax_t>(fs::file_size(path, is_a_folder), UINT32_MAX);
    entry.files.push_back({path.substr(folder_.size() + 1), content_hash(path)});
  }
  return entry;
}

void Journal::append(int job, std::vector<JournalEntry> entries, Range range) {
  if (entries.empty()) return;
  const std::vector<ItemKey> keys = keys_.keys(job, range);
  if (keys.empty()) return;
  for (JournalEntry& entry : entries) {
    const ItemKey& key = keys[entry.index - range.first];
    entry.key = entry.form == Form::additions ? key_of_additions(key) : key;
  }
  const std::vector<Bytes> record = journal_record(keys_.lineage(job), entries);
  const std::scoped_lock lock(mutex_);
  if (!states_[job].distrusted && !states_[job].follows_failure) write(record);
}

void Journal::oversee(int job, const std::function<void()>& work) {
  if (!reaches_results(jobs_[job])) return work();
  if (jobs_[job].work.items == 1) states_[job].noted = false;
  if (auto added = results_watch_.run(job, work)) note_additions(job, *std::move(added));
}

void Journal::note_additions(int job, std::vector<StoredFile> files) {
  states_[job].noted = true;
  append(job, {{.form = Form::additions, .files = std::move(files)}}, {0, 1});
}

/// Under the lock, so that a kill leaves no gap before a whole record.
void Journal::write(std::span<const Bytes> record) {
  file_.write(size_, record);
  size_ += total_size(record);
}

void Journal::take_back(int job) {
  try {
    write(journal_record(keys_.lineage(job), {}));
  } catch (const Error&) {
    fs::remove(file_.path());  // Without that record, the rest would vouch for results that are in doubt.
    throw;
  }
}

std::vector<int> Journal::mark(std::vector<int> jobs, bool JobState::* flag) {
  std::vector<int> marked;
  while (!jobs.empty()) {
    const int job = jobs.back();
    jobs.pop_back();
    if (std::exchange(states_[job].*flag, true)) continue;
    marked.push_back(job);
    std::ranges::copy(states_[job].readers, std::back_inserter(jobs));
    std::ranges::copy(states_[job].followers, std::back_inserter(jobs));
  }
  return marked;
}

void Journal::distrust(int job) {
  const std::scoped_lock lock(mutex_);
  for (const int voided : mark({job}, &JobState::distrusted)) take_back(voided);
}

void Journal::start_again(int job) {
  const std::scoped_lock lock(mutex_);
  take_back(job);
  states_[job].distrusted = false;
}

void Journal::shed() {
  constexpr std::uint64_t kNegligible = 64 << 20;
  std::error_code ignored;
  if (linked_bytes_ > kNegligible) fs::remove_all(folder_ + kLinkedFiles, ignored);
}

}  // namespace triroute::exec
