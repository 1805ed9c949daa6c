#include "work/job.hpp"

namespace triroute {

std::vector<int> Job::needs() const {
  std::vector<int> jobs = after;
  for (const Operand& operand : operands) {
    if (operand.producer() >= 0) jobs.push_back(operand.producer());
  }
  return jobs;
}

bool Job::joins_into(const ResultPath& path) const {
  if (path.per_item()) return false;
  if (work.items > 1 || part || header) return true;
  const FileFormat format = format_of(path.pattern.text());
  // An array from a source that happens to have one item is still stacked, so that its shape does not surprise.
  if (command() != nullptr)
    return format == FileFormat::npy && !std::holds_alternative<CountSpec>(operands.front().spec);
  return format == FileFormat::npy || format == FileFormat::jsonl || format == FileFormat::csv;
}

}  // namespace triroute
