#pragma once

#include <memory>

#include "exec/result_writer.hpp"

namespace triroute::exec {

/// Compares a job's results with the known-good ones that its `expect` names. Safe to use from several threads.
class Expectation {
 public:
  Expectation(const Job& job, const std::string& scratch_folder);

  /// Whether the items can only be compared together, by `finish`, as the lines of one text.
  bool compares_at_end() const { return text_ != nullptr; }
  void collect(Range range, std::span<Item> items) { text_->write(range, items); }
  /// Each of these gives how the results differ, or nothing where they agree.
  std::string finish();
  std::string compare(std::int64_t index, const Item& item) const;

 private:
  std::string compare_file(const std::string& path, std::int64_t index, const Item& item,
                           const TensorSelection& selection) const;
  std::string compare_tensor(const Tensor& found, Tensor wanted) const;
  std::string compare_text(std::string_view found, std::string_view wanted) const;

  const Job& job_;
  std::vector<TensorSelection> selections_;
  std::vector<std::shared_ptr<const Source>> stacks_;  ///< one for each selection, where `expect` is a joined array
  std::string text_folder_;
  ResultPath text_path_;
  std::unique_ptr<ResultWriter> text_;
};

}  // namespace triroute::exec
