// Taking a kernel job's steps for one item: in earnest on a device, or in rehearsal to find its faults beforehand.
#pragma once

#include <functional>

#include "work/kernel.hpp"

namespace triroute::kernel {

/// What a device does for a walk. An array starts in the storage of its own number, and `swap` exchanges storages.
class Performer {
 public:
  virtual ~Performer() = default;
  virtual void launch(int launch) = 0;
  virtual void fill(int storage, std::span<const std::byte> element) = 0;
  /// Waits for the steps so far.
  virtual bool is_all_zero(int storage) = 0;
};

/// Every Error that it throws starts with the place of the key at fault.
class Walk {
 public:
  Walk(const KernelRecipe& recipe, std::vector<std::optional<TensorType>> operands, std::int64_t index);
  /// Of an item with the typical operands, some of which may not be known.
  static Walk typical(const KernelRecipe& recipe, std::int64_t index);

  void perform(Performer& performer);
  /// Takes the ends of long loops, and only the first pass of one that the data may end. Returns how many launches
  /// those that it visited stand for.
  double rehearse(const std::function<void(int launch)>& visit);

  const KernelRecipe& recipe() const { return recipe_; }
  /// By storage.
  const std::vector<std::optional<TensorType>>& types() const { return types_; }
  int storage_of(int array) const { return storages_[array]; }
  std::int64_t index() const { return index_; }
  /// Whether this step will come round again before anything is read back.
  bool is_mid_loop() const { return is_mid_loop_; }

  // These give nothing, or write nothing, where a value depends on an operand that is not known.
  std::optional<std::int64_t> whole(const Formula& formula, std::int64_t least) const;
  std::optional<double> amount(const Formula& formula) const;
  void write(const Formula& formula, DType dtype, std::byte* target) const;

  /// Throws Error for `place`, saying which pass of the loops this is.
  [[noreturn]] void fail(const std::string& place, const std::string& cause) const;

 private:
  class Rehearsal;

  std::optional<Number> evaluate(const Formula& formula, Expression::Division division) const;
  std::optional<TensorType> type_of(const Buffer& buffer) const;
  void learn_shape(int array);
  void take(std::span<const Step> steps, Performer& performer);
  void repeat(const Repeat& loop, Performer& performer);

  const KernelRecipe& recipe_;
  std::int64_t index_;
  std::vector<std::optional<TensorType>> types_;
  std::vector<int> storages_;
  std::vector<Number> values_;
  int counter_ = -1;  ///< of the innermost loop
  bool is_mid_loop_ = false;
  Rehearsal* rehearsal_ = nullptr;
};

}  // namespace triroute::kernel
