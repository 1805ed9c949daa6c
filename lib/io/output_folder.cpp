#include "io/output_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "io/temporary.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMarker = "/.triroute";
constexpr std::array kReports{"report.json", kShardRecordName, "junit.xml", "summary.md", "report.html", "trace.json"};

std::string real_path(const std::string& path) {
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), unreadable);
  return (unreadable ? fs::absolute(path) : real) / "";
}

std::string marker_text(const std::string& manifest) {
  return fmt::format("triroute replaces the results and reports in this folder, for\n{}\n",
                     fs::path(real_path(manifest)).parent_path().native());
}

void carry_over(const fs::path& previous, const fs::path& staged, const std::function<bool(const std::string&)>& keep) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(previous)) {
    const fs::path name = entry.path().lexically_relative(previous);
    // A command's result may be a folder, with links and empty folders in it.
    const bool is_folder = !entry.is_symlink() && entry.is_directory();
    if ((is_folder && !fs::is_empty(entry)) || !keep(name) || fs::exists(fs::symlink_status(staged / name))) continue;
    fs::create_directories(is_folder ? staged / name : (staged / name).parent_path());
    if (!is_folder && link(entry.path().c_str(), (staged / name).c_str()) != 0)
      fs::copy(entry.path(), staged / name, fs::copy_options::copy_symlinks);
  }
}

/// As `replace_file`, for content that is never held whole.
void replace_in_blocks(const std::string& path, const TextWriter& writer) {
  constexpr std::size_t kBlock = 1 << 18;
  const std::string draft = path + ".tmp";
  unlink(draft.c_str());
  const auto lease = remove_later(draft);
  const File file = File::create(draft);
  std::uint64_t written = 0;
  std::string block;
  const auto flush = [&] {
    const Bytes bytes(std::exchange(block, {}));
    file.write(written, {&bytes, 1});
    written += bytes.size();
  };
  writer([&](std::string_view text) {
    block += text;
    if (block.size() >= kBlock) flush();
  });
  flush();
  if (rename(draft.c_str(), path.c_str()) != 0) throw Error("cannot write {}: {}", path, errno_text());
}

}  // namespace

bool is_output_folder(const std::string& folder) { return access((folder + kMarker).c_str(), F_OK) == 0; }

std::vector<std::string> output_folders_of(const std::string& manifest, const std::string& parent) {
  std::vector<std::string> folders;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, absent)) {
    const std::string marker = entry.path().native() + kMarker;
    if (access(marker.c_str(), R_OK) == 0 && read_text(marker) == marker_text(manifest))
      folders.push_back(entry.path());
  }
  return folders;
}

OutputFolder::OutputFolder(const std::string& path)
    : path_(path), real_path_(real_path(path)), work_(real_path_ + ".work"), earlier_(real_path_ + ".earlier") {
  std::error_code unreadable;
  if (!fs::exists(path_, unreadable)) return;
  if (!fs::is_directory(path_))
    throw Invalid("{} is a file, so it cannot be the output folder; choose another with --out", path_);
  if (is_output_folder(path_)) {
    lock();
  } else if (!fs::is_empty(path_, unreadable)) {
    throw Invalid("{} is not empty and is not a triroute output folder; choose a new or empty one with --out", path_);
  }
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  if (!work_exists_) return;
  // The journal stays for --resume, with the staged results that it points to.
  const bool has_journal = fs::exists(journal(), ignored);
  for (const fs::directory_entry& entry : fs::directory_iterator(work_, ignored)) {
    const bool stays = has_journal && (entry.path() == journal() || (entry.path() == staged_results() && !published_));
    if (!stays) fs::remove_all(entry, ignored);
  }
  fs::remove(work_, ignored);
}

void OutputFolder::lock() {
  lock_ = Descriptor(open((path_ + kMarker).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock_) throw Invalid("cannot write to {}: {}; choose another folder with --out", path_, errno_text());
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno == EWOULDBLOCK)
    throw Invalid("{} is locked by another run; wait for it, or choose another folder with --out", path_);
  throw Invalid("cannot lock {}: {}; choose a folder on a file system that has flock, with --out", path_, errno_text());
}

void OutputFolder::forbid_source(const std::string& path) const {
  if (!real_path(path).starts_with(real_path_)) return;
  throw SourceInOutputFolder(fmt::format(
      "the output folder {} holds the source {}, which the run could replace; choose another with --out", path_, path));
}

void OutputFolder::move_reports(const std::string& from, const std::string& to) const {
  for (const char* report : kReports) {
    if (rename((from + '/' + report).c_str(), (to + '/' + report).c_str()) != 0 && errno != ENOENT) {
      throw Error("cannot remove {}/{}: {}", path_, report, errno_text());
    }
  }
}

void OutputFolder::withdraw_reports() {
  if (!lock_) return;
  // A run killed between the two renames of `publish` left the previous results here.
  if (!fs::exists(path_ + "/results")) rename((work_ + "/previous").c_str(), (path_ + "/results").c_str());
  work_exists_ = true;
  if (std::error_code disk_full; !fs::create_directory(work_, disk_full) && disk_full) {
    for (const char* report : kReports) fs::remove(path_ + '/' + report);
  }
  move_reports(path_, work_);
}

void OutputFolder::restore_reports() {
  if (lock_) move_reports(work_, path_);
}

void OutputFolder::mark(const std::string& manifest) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) throw Invalid("cannot make the output folder {}: {}; choose another with --out", path_, error.message());
  if (!lock_) {
    lock();
    withdraw_reports();
  }
  const std::string text = marker_text(manifest);
  if (pwrite(lock_.get(), text.data(), text.size(), 0) < 0 || ftruncate(lock_.get(), text.size()) != 0) {
    throw Error("cannot write to {}: {}", path_, errno_text());
  }
}

void OutputFolder::claim(const std::string& manifest, bool resume) {
  mark(manifest);
  // Where an attempt is still set aside, the one after it ended before it had taken that work over.
  if (!resume) {
    fs::remove_all(earlier_);
  } else if (!fs::exists(earlier_)) {
    fs::remove_all(scratch());
    fs::rename(work_, earlier_);
  }
  fs::remove_all(work_);
  fs::create_directories(staged_results());
  fs::create_directories(scratch());
}

void OutputFolder::forget_earlier_attempt() const {
  const std::string discarded = scratch() + "/earlier";
  if (rename(earlier_.c_str(), discarded.c_str()) == 0) fs::remove_all(discarded);
}

void OutputFolder::publish(const std::function<bool(const std::string&)>& keep) {
  const std::string results = path_ + "/results";
  const std::string staged = staged_results();
  const std::string previous = work_ + "/previous";
  if (keep && fs::is_directory(results)) carry_over(results, staged, keep);
  published_ = renameat2(AT_FDCWD, staged.c_str(), AT_FDCWD, results.c_str(), RENAME_EXCHANGE) == 0;
  if (published_) return;
  // There was nothing to exchange with, or the file system cannot exchange, as NFS cannot.
  const bool set_aside = rename(results.c_str(), previous.c_str()) == 0;
  if (rename(staged.c_str(), results.c_str()) == 0) return;
  const std::string cause = errno_text();
  if (set_aside) rename(previous.c_str(), results.c_str());
  throw Error("cannot publish {}: {}", results, cause);
}

/// On a full disk, the report matters more than the last few staged results, which a resumed run finds missing.
void OutputFolder::make_room(std::uintmax_t bytes) const {
  constexpr std::uintmax_t kMargin = 1 << 20;
  std::uintmax_t wanted = bytes + kMargin;
  std::error_code ignored;
  fs::remove_all(scratch(), ignored);
  for (const std::string& folder : {staged_results(), journal()}) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, ignored)) {
      if (wanted == 0) return;
      if (entry.is_symlink() || !entry.is_regular_file() || entry.hard_link_count() > 1) continue;
      // The end of a journal may take back what its start says, so it goes whole or not at all.
      const std::uintmax_t size = entry.file_size();
      const std::uintmax_t cut = folder == journal() ? size : std::min(size, wanted);
      fs::resize_file(entry, size - cut, ignored);
      wanted -= std::min(cut, wanted);
    }
  }
}

void OutputFolder::write_report(std::string_view name, std::string_view content) const {
  write_report(name, [&](const TextSink& sink) { sink(content); });
}

void OutputFolder::write_report(std::string_view name, const TextWriter& writer) const {
  const std::string path = fmt::format("{}/{}", path_, name);
  try {
    replace_in_blocks(path, writer);
  } catch (const Error&) {
    std::uintmax_t size = 0;
    writer([&](std::string_view text) { size += text.size(); });
    make_room(size);
    replace_in_blocks(path, writer);
  }
}

}  // namespace triroute
