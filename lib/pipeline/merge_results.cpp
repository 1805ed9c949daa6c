#include "pipeline/merge_results.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "core/hash.hpp"
#include "exec/expectation.hpp"
#include "io/interrupt.hpp"
#include "io/npy.hpp"

namespace triroute {
namespace {

namespace fs = std::filesystem;

/// Calls `visit(offset, bytes)` for all of the file, and returns its hash.
template <typename Visit>
std::uint64_t visit_blocks(const File& file, const Visit& visit) {
  constexpr std::uint64_t kBlock = 1 << 18;
  std::uint64_t hash = 0;
  for (std::uint64_t offset = 0, size = file.size(); offset < size; offset += kBlock) {
    const Bytes block = file.copy(offset, std::min(kBlock, size - offset));
    hash = quick_hash(block.view(), hash);
    visit(offset, block.view());
  }
  return hash;
}

std::uint64_t hash_in_blocks(const std::string& path) {
  return visit_blocks(File::open(path), [](std::uint64_t /*offset*/, std::string_view /*block*/) {});
}

NpyHeader stacked_array_of(const File& file) {
  return read_npy_header(file.copy(0, std::min<std::uint64_t>(file.size(), kLongestNpyHeader)).view(), file.size());
}

/// Calls `visit(entry, name)` for everything below `results`, folders before what they hold. Returns `contents_of`.
template <typename Visit>
std::uint64_t walk_results(const std::string& results, const Visit& visit) {
  std::uint64_t sum = 0;
  // An empty folder does not survive every kind of copying.
  if (!fs::exists(results)) return sum;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(results)) {
    const std::string name = entry.path().native().substr(results.size() + 1);
    if (entry.is_symlink() || !entry.is_directory())
      sum += quick_hash(name, !entry.is_symlink() && entry.is_regular_file() ? entry.file_size() : 0);
    visit(entry, name);
  }
  return sum;
}

void write_or_throw(std::ostream& stream, const std::string& path) {
  if (!stream.flush()) throw Error("cannot write {}: {}", path, errno_text());
}

}  // namespace

JoinedPiece describe_piece(const Job& job, const std::string& folder, const std::string& path) {
  JoinedPiece piece{.path = path, .format = format_of(path)};
  const File file = File::open(folder + '/' + path);
  if (piece.format == FileFormat::npy) piece.heading = stacked_array_of(file).data_offset;
  if (job.header) piece.heading = job.header->size() + (job.header->ends_with('\n') ? 0 : 1);
  bool in_columns = piece.format == FileFormat::csv && job.command() == nullptr;
  bool quoted = false;
  piece.hash = visit_blocks(file, [&](std::uint64_t /*offset*/, std::string_view block) {
    for (std::size_t i = 0; in_columns && i < block.size(); ++i, ++piece.heading) {
      quoted = quoted != (block[i] == '"');
      in_columns = quoted || block[i] != '\n';
    }
  });
  return piece;
}

std::uint64_t contents_of(const std::string& results) {
  return walk_results(results, [](const fs::directory_entry& /*entry*/, const std::string& /*name*/) {});
}

void ResultJoiner::add(const std::string& shard_folder, const ShardRecord& record) {
  const auto damaged = [&](const std::string& how) {
    return Refusal("{} in {} is not as its run left it: {}; copy it again, or run it again", record.shard.name(),
                   shard_folder, how);
  };
  const auto join = [&](const std::string& from, const std::string& to, const JoinedPiece& piece) {
    const std::string path = from + '/' + piece.path;
    if (!fs::exists(path)) throw damaged(path + " is missing");
    if (!append(path, to + '/' + piece.path, piece, record.shard)) throw damaged(path + " has changed");
  };
  const std::string results = shard_folder + "/results";
  const std::string staged = folder_.staged_results();
  std::set<std::string, std::less<>> passed_over;
  for (const ShardJob& job : record.jobs) {
    passed_over.insert(job.spare_outputs.begin(), job.spare_outputs.end());
    for (const JoinedPiece& piece : job.joined) {
      join(results, staged, piece);
      passed_over.insert(piece.path);
    }
    for (const JoinedPiece& piece : job.unchecked) {
      join(shard_folder + kUncheckedFolder, folder_.scratch(), piece);
      if (job.own_items.first > 0) continue;
      unchecked_.push_back({job, folder_.scratch() + '/' + piece.path,
                            fmt::format("{}{}/{}{}", shard_folder, kUncheckedFolder, piece.path, kExpectedSuffix),
                            piece.expected});
    }
  }
  std::string spare_folder;
  const std::uint64_t contents = walk_results(results, [&](const fs::directory_entry& entry, const std::string& name) {
    stop_if_interrupted();
    if (!spare_folder.empty() && name.starts_with(spare_folder)) return;
    if (passed_over.contains(name)) {
      spare_folder = name + '/';
    } else if (!entry.is_symlink() && entry.is_directory()) {
      fs::create_directory(staged + '/' + name);
    } else {
      place(entry.path(), name, record);
    }
  });
  if (contents != record.contents) throw damaged("files in its results were added, lost or changed");
}

bool ResultJoiner::append(const std::string& from, const std::string& to, const JoinedPiece& piece,
                          const Shard& shard) {
  const File file = File::open(from);
  const auto [entry, is_new] = joined_.try_emplace(to, Joined{piece.format});
  Joined& joined = entry->second;
  if (is_new) File::create(to);
  if (piece.format == FileFormat::npy) {
    TensorType row;
    try {
      row = stacked_array_of(file).type;
    } catch (const Error&) {
      return false;
    }
    // With no rows, every item failed, and the type means nothing.
    if (row.shape.empty() || row.shape.front() == 0) return hash_in_blocks(from) == piece.hash;
    joined.rows += row.shape.front();
    row.shape.erase(row.shape.begin());
    if (!joined.row) std::tie(joined.row, joined.first_shard) = std::pair(row, shard.name());
    if (row.dtype != joined.row->dtype || row.shape != joined.row->shape) {
      throw Error(
          "cannot stack {}: {} gives {}, but {} gives {}; make them the same size, or put {{stem}} in \"output\" for a "
          "file each",
          piece.path, joined.first_shard, to_string(*joined.row), shard.name(), to_string(row));
    }
  }
  if (piece.format == FileFormat::csv && piece.heading > 0) {
    if (file.size() < piece.heading) return false;
    const std::uint64_t columns = quick_hash(file.read(0, piece.heading).view());
    if (joined.size == 0) std::tie(joined.columns, joined.first_shard) = std::pair(columns, shard.name());
    if (columns != joined.columns) {
      throw Error("cannot join {}: {} and {} give different columns, so no heading fits both; write .jsonl", piece.path,
                  joined.first_shard, shard.name());
    }
  }
  const std::uint64_t start = joined.size == 0 ? 0 : piece.heading;
  std::ofstream out(to, std::ios::binary | std::ios::app);
  const std::uint64_t hash = visit_blocks(file, [&](std::uint64_t offset, std::string_view block) {
    stop_if_interrupted();
    if (offset < start) block.remove_prefix(std::min<std::uint64_t>(block.size(), start - offset));
    write_or_throw(out << block, to);
    joined.size += block.size();
  });
  return hash == piece.hash;
}

void ResultJoiner::place(const std::string& from, const std::string& name, const ShardRecord& record) const {
  const std::string to = folder_.staged_results() + '/' + name;
  if (may_link_ && link(from.c_str(), to.c_str()) == 0) return;
  if (!fs::exists(fs::symlink_status(to))) return fs::copy(from, to, fs::copy_options::copy_symlinks);

  // Equal files are no proof of one origin: each shard may have added as many lines to its own.
  const bool may_be_repeated =
      std::ranges::any_of(record.jobs, [](const ShardJob& job) { return job.writes_freely && job.whole_items == 1; });
  const bool same = fs::is_symlink(from) ? fs::is_symlink(to) && fs::read_symlink(from) == fs::read_symlink(to)
                                         : fs::is_regular_file(to) && (may_be_repeated || fs::is_empty(from)) &&
                                               hash_in_blocks(from) == hash_in_blocks(to);
  if (same) return;
  throw Error(
      R"(outputs collide: {} and an earlier one both wrote "{}"; under {{results}}, give each item a file of its own, )"
      R"(or let "output" join them)",
      record.shard.name(), name);
}

std::vector<ResultJoiner::Comparison> ResultJoiner::finish() {
  for (const auto& [path, joined] : joined_) {
    if (joined.format != FileFormat::npy) continue;
    std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out);
    write_or_throw(file << exec::stacked_header(joined.row.value_or(TensorType{DType::f32}), joined.rows), path);
  }
  std::vector<Comparison> comparisons;
  for (const auto& [job, found, wanted, wanted_name] : unchecked_) {
    const std::string how =
        exec::compare_joined(read_file(found), read_file(wanted), wanted_name, {job.tolerance, job.is_command});
    comparisons.push_back({job.position, {how.empty() ? how : fmt::format("job \"{}\": {}", job.id, how), job.id}});
  }
  return comparisons;
}

}  // namespace triroute
