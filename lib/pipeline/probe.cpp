#include "pipeline/probe.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "energy/metering.hpp"
#include "pipeline/batch.hpp"

namespace triroute {
namespace {

void try_meters(Metering& metering, int devices) {
  for (int device = 0; device < devices; ++device) metering.wake(device);
  for (int device = 0; device < devices; ++device) metering.confirm(device);
  metering.learn({});
}

ProbeReport describe(Platform& platform, bool measure) {
  if (platform.metering != nullptr) try_meters(*platform.metering, static_cast<int>(platform.devices.size()));
  ProbeReport report{.simulated = platform.simulated};
  for (std::size_t index = 0; index < platform.devices.size(); ++index) {
    ProbeReport::Processor& processor =
        report.processors.emplace_back(ProbeReport::Processor{platform.devices[index], platform.power[index]});
    if (platform.metering != nullptr) processor.meter = platform.metering->status(static_cast<int>(index));
    for (Backend* backend : platform.backends) {
      if (backend->describe().device.id != processor.device.id) continue;
      processor.runtimes.push_back(
          {backend->describe(), backend->support_list(nullptr),
           platform.roofline(*backend, measure ? Platform::Measure::always : Platform::Measure::never)});
    }
  }
  for (const Notice& notice : platform.notices) report.notes.push_back({notice.subject, notice.problem, notice.fix});
  platform.save();
  return report;
}

ProbeReport::Subject examine(const Platform& platform, const Work& work, const std::vector<Precision>& precisions) {
  ProbeReport::Subject subject{.name = work.job};
  if (const auto* infer = std::get_if<InferWork>(&work.action)) {
    subject.model_sha256 = infer->sha256;
    subject.inputs = infer->model->input_ports;
    subject.outputs = infer->model->output_ports;
  }

  for (const Backend* backend : platform.backends) {
    const auto support_in = [&](Precision precision) {
      return vetted_support(*backend, work, precision, platform.cores);
    };
    const auto runs_in = [&](Precision precision) { return support_in(precision).ok(); };
    subject.abilities.push_back({backend->describe().device.id, backend->describe().runtime,
                                 std::ranges::any_of(precisions, runs_in) ? std::vector<std::string>()
                                                                          : support_in(precisions.front()).obstacles,
                                 backend->support_list(&work)});
  }
  return subject;
}

}  // namespace

ProbeReport probe(const Options& options) {
  const bool is_model = lowercase(options.manifest).ends_with(".onnx");
  if (!options.manifest.empty() && !is_model) {
    const Batch batch(
        read_manifest(options.manifest, options.overrides), options, [](const std::string& /*path*/) {},
        /*refresh_drivers=*/true);
    if (batch.routing.jobs.empty()) throw Refusal("{}", batch.refusals.front().text);
    ProbeReport report = describe(*batch.platform, options.measure);
    for (const Job& job : batch.jobs) report.subjects.push_back(examine(*batch.platform, job.work, job.precisions));
    return report;
  }

  Work model{.job = options.manifest, .action = InferWork{.model_path = options.manifest}};
  if (is_model) load_infer_work(std::get<InferWork>(model.action), "probe");
  const std::unique_ptr<Platform> platform = open_platform(options, nullptr, /*refresh=*/true);
  ProbeReport report = describe(*platform, options.measure);
  if (is_model) report.subjects.push_back(examine(*platform, model, {model.precision}));
  return report;
}

}  // namespace triroute
