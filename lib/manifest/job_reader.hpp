#pragma once

#include <unordered_map>

#include "manifest/node.hpp"
#include "work/job.hpp"

namespace triroute {

/// The positions of jobs, by id.
class JobIds {
 public:
  /// Throws Invalid for an id that is missing, unusable or repeated.
  explicit JobIds(std::span<const Node> jobs);
  JobIds(std::span<const Job> jobs, std::span<const Job> more);

  std::optional<int> find(const std::string& id) const;
  /// Throws Invalid at `place`, with the nearest id.
  int require(const std::string& id, const std::string& place) const;

 private:
  std::vector<std::string> ids_;
  std::unordered_map<std::string, int> positions_;
};

Job read_job(const Node& node, const JobIds& ids);

/// Every key that a job of this kind may have.
std::vector<std::string_view> job_keys(Kind kind);

}  // namespace triroute
