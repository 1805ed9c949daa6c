#pragma once

#include "manifest/node.hpp"
#include "work/kernel.hpp"

namespace triroute {

/// Reads the keys of a kernel job that use names, of arrays or in expressions, into a recipe that has its operands.
class KernelStepReader {
 public:
  KernelStepReader(const Node& job, const Vars& vars, KernelRecipe& recipe)
      : job_place_(job.place()), vars_(vars), recipe_(recipe) {}

  void add_buffer(const std::string& name, const Node& node);
  std::vector<kernel::Step> steps(const Node& node);
  kernel::Formula formula(const Node& node);
  int array(const Node& node) const;

  /// The variables that expressions have named so far.
  const Vars& used_vars() const { return used_vars_; }

 private:
  std::string place_of(const Node& node) const;
  std::vector<std::string> array_names() const;
  std::optional<int> find_array(std::string_view name) const;
  Expression::Meaning meaning_of(const std::string& name);
  int add_variable(const kernel::Variable& variable);
  std::vector<kernel::Formula> formulas(const Node& node);

  kernel::Step step(const Node& node);
  kernel::Repeat repeat(const Node& node);
  kernel::Launch launch(const Node& node);
  kernel::Argument argument(const Node& node);
  /// Lays a typed value out from offset 0, and gives its alignment.
  std::size_t value(const Node& node, kernel::Argument& laid_out);

  std::string job_place_;
  const Vars& vars_;
  KernelRecipe& recipe_;
  Vars used_vars_;
  bool named_counter_ = false;
  std::vector<std::pair<std::string, int>> counters_;  ///< of the loops being read, the innermost last
};

}  // namespace triroute
