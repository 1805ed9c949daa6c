#pragma once

#include "pipeline/options.hpp"
#include "report/probe_report.hpp"

namespace triroute {

/// `options.manifest` may be empty, a manifest, or an ONNX model. Throws Invalid, or Refusal for a wrong model hash.
ProbeReport probe(const Options& options);

}  // namespace triroute
