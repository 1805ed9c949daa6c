#pragma once

#include "exec/earlier_work.hpp"
#include "exec/journal.hpp"
#include "io/output_folder.hpp"
#include "pipeline/batch.hpp"

namespace triroute {

/// One go at a batch: what it takes over from those before it, and what it leaves for `--resume`.
class Attempt {
 public:
  /// `folder` is claimed. Both outlive it.
  Attempt(const Batch& batch, OutputFolder& folder);

  const OutputFolder& folder() const { return folder_; }
  exec::Journal& journal() { return journal_; }
  /// Nothing where the run starts afresh, or once that work has been taken over.
  const exec::EarlierWork* earlier_work() const { return earlier_work_ ? &*earlier_work_ : nullptr; }
  void forget_earlier_work();

  struct Spent {
    double time = 0;
    double energy = 0;  ///< this and `uncertainty` mean nothing where the basis is unavailable
    double uncertainty = 0;
    EnergyBasis basis = EnergyBasis::unavailable;
    bool of_wanted_basis = true;
    int attempts = 0;
  };

  /// Notes what this attempt has cost so far, in case it is killed. Returns the sum over all attempts.
  Spent spend(double time, const EnergyAccount& energy);
  double earlier_time() const { return earlier_.time; }

  /// Makes the report's time and energy those of all attempts.
  void settle(RunReport& report);

 private:
  OutputFolder& folder_;
  std::uint64_t machine_;
  exec::ItemKeys keys_;
  exec::Journal journal_;
  File spent_file_;
  Spent earlier_;
  std::optional<exec::EarlierWork> earlier_work_;
};

}  // namespace triroute
