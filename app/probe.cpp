#include "pipeline/commands.hpp"
#include "subcommand.hpp"

namespace triroute {

Subcommand add_probe(CLI::App& app, const Invocation& invocation) {
  CLI::App& probe = add_command(app, "probe", "List devices, runtimes and what they support", "batch.json");
  const auto options = std::make_shared<Options>(Options{.started = invocation.started});
  probe.add_option("subject", options->manifest, "A manifest or ONNX model to describe and check")->type_name("FILE");
  probe.add_flag("--measure", options->measure, "Measure each device's roofline");
  add_probing_options(probe, *options);
  return {&probe, [=] { return probe_command(*options); }};
}

}  // namespace triroute
