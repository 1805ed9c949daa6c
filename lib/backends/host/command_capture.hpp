#pragma once

#include "io/process.hpp"
#include "work/item.hpp"

namespace triroute {

struct CaptureOptions {
  double timeout = 0;  ///< seconds; 0: none
  int cancel_descriptor = -1;
  bool keep_stdout = true;  ///< otherwise it goes among the messages
  std::string scratch_folder;
};

struct Captured {
  int wait_status = 0;
  Blob output;           ///< in a file, where it is long
  std::string messages;  ///< the end of stderr
};

/// Runs a process until it has ended and its output is closed. Throws Error where it cannot start, outlasts its
/// timeout or is cancelled; its whole process group is then killed.
Captured run_captured(Launch launch, const CaptureOptions& options);

}  // namespace triroute
