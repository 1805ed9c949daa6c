// Joining the shards' results into those of one run, a block at a time.
#pragma once

#include <map>

#include "io/output_folder.hpp"
#include "pipeline/shard_record.hpp"

namespace triroute {

/// The joined file `path` below `folder`, as a shard wrote it for `job`.
JoinedPiece describe_piece(const Job& job, const std::string& folder, const std::string& path);

/// A hash of the names and sizes of all files below `results`, in any order.
std::uint64_t contents_of(const std::string& results);

class ResultJoiner {
 public:
  /// Into the stage of `folder`, which is claimed. Files are linked where they can be, if `may_link`.
  ResultJoiner(const OutputFolder& folder, bool may_link) : folder_(folder), may_link_(may_link) {}

  /// Takes the shards in order. Throws Refusal where one is not as its run left it, and Error where they do not join.
  void add(const std::string& shard_folder, const ShardRecord& record);

  struct Comparison {
    int job = 0;      ///< its position
    Message message;  ///< with no text where they agree
  };
  /// Returns the outcome of each comparison with `expect` that had to wait for the joined results.
  std::vector<Comparison> finish();

 private:
  struct Joined {
    FileFormat format = FileFormat::other;
    std::uint64_t size = 0;
    std::optional<TensorType> row;  ///< of a stacked array
    std::int64_t rows = 0;
    std::uint64_t columns = 0;  ///< a hash of a table's heading
    std::string first_shard;
  };
  struct Unchecked {
    ShardJob job;
    std::string found;
    std::string wanted;
    std::string wanted_name;
  };

  /// Returns whether the piece is intact.
  bool append(const std::string& from, const std::string& to, const JoinedPiece& piece, const Shard& shard);
  void place(const std::string& from, const std::string& name, const ShardRecord& record) const;

  const OutputFolder& folder_;
  bool may_link_;
  std::map<std::string, Joined> joined_;
  std::vector<Unchecked> unchecked_;
};

}  // namespace triroute
