#include "pipeline/commands.hpp"
#include "subcommand.hpp"

namespace triroute {

Subcommand add_plan(CLI::App& app, const Invocation& invocation) {
  CLI::App& plan =
      add_command(app, "plan", "Show the routes, their cost and the reasons", "batch.json --effort best --json");
  const auto options = std::make_shared<Options>(Options{.started = invocation.started});
  add_planning_options(plan, *options);
  plan.add_flag("--frontier", options->frontier, "Show the trade-off between time and energy");
  // So that a `run` line can be planned as it stands.
  add_text(plan, "--out", "DIR", options->out, "Accepted and not used: plan writes nothing");
  return {&plan, [=] { return plan_command(*options); }};
}

}  // namespace triroute
