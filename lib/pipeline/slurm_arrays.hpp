// Slurm, through its own commands: sbatch, squeue, scancel and scontrol.
#pragma once

#include <sys/types.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace triroute {

/// Throws Refusal, naming the commands that are not on the PATH.
void require_slurm();

/// The job arrays of one run. What is left of them is cancelled when this goes, or this process does.
class SlurmArrays {
 public:
  SlurmArrays() = default;
  SlurmArrays(const SlurmArrays&) = delete;
  SlurmArrays& operator=(const SlurmArrays&) = delete;
  ~SlurmArrays();

  /// Runs `script` once for each of `tasks`, which are in order: a task's number is the script's argument plus
  /// SLURM_ARRAY_TASK_ID. Throws Error.
  void submit(const std::string& script, std::span<const int> tasks, const std::vector<std::string>& sbatch_arguments);

  /// Until all have ended. A signal cancels them, and then throws. Returns each task's last state, such as COMPLETED
  /// or TIMEOUT; none where Slurm forgot it unseen.
  std::map<int, std::string> wait();

 private:
  struct Array {
    std::string id;
    int offset = 0;
    std::vector<std::string> cluster;  ///< the argument that names it, where it is not the default
    bool ended = false;
  };

  /// Returns how many of the array's tasks are still to end. Throws Error where Slurm does not answer.
  int look_at(Array& array);
  void guard(const Array& array);
  void cancel();

  std::vector<Array> arrays_;
  std::map<int, std::string> states_;
  std::int64_t submitted_ = 0;
  std::vector<std::pair<pid_t, Descriptor>> guards_;
};

}  // namespace triroute
