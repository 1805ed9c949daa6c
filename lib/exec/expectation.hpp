#pragma once

#include <memory>

#include "exec/result_writer.hpp"

namespace triroute::exec {

/// Whether a job's results can only be compared with its `expect` together, as one joined file.
bool is_compared_joined(const Job& job);
/// Where they are gathered for that.
std::string collected_results(const Job& job, const std::string& scratch_folder, const TensorSelection& selection);

struct Strictness {
  Tolerance tolerance;
  bool exact_text = false;  ///< as a command's is; otherwise its numbers keep the tolerance
};
/// How joined results differ from those of the file `wanted_path`, or nothing where they agree.
std::string compare_joined(const Bytes& found, const Bytes& wanted, const std::string& wanted_path,
                           const Strictness& strictness);

/// Compares a job's results with the known-good ones that its `expect` names. Safe to use from several threads.
class Expectation {
 public:
  Expectation(const Job& job, const std::string& scratch_folder);

  /// Whether the items can only be compared together, by `finish`, as the lines of one text.
  bool compares_at_end() const { return text_ != nullptr; }
  void collect(Range range, std::span<Item> items) { text_->write(range, items); }
  /// Each of these gives how the results differ, or nothing where they agree. A shard leaves `finish`'s answer to the
  /// merge.
  std::string finish();
  std::string compare(std::int64_t index, const Item& item) const;

 private:
  std::string compare_file(const std::string& path, std::int64_t index, const Item& item,
                           const TensorSelection& selection) const;

  const Job& job_;
  Strictness strictness_;
  std::vector<TensorSelection> selections_;
  std::vector<std::shared_ptr<const Source>> stacks_;  ///< one for each selection, where `expect` is a joined array
  std::string scratch_folder_;
  ResultPath text_path_;
  std::unique_ptr<ResultWriter> text_;
};

}  // namespace triroute::exec
