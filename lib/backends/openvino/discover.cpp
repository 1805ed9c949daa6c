#include "backends/openvino/discover.hpp"

#include "backends/openvino/ability.hpp"
#include "backends/worker/answer_cache.hpp"
#include "backends/worker/optional_worker.hpp"
#include "backends/worker/proxy.hpp"
#include "core/hash.hpp"

namespace triroute {
namespace openvino {
namespace {

class Proxy final : public worker::ProxyBackend {
 public:
  Proxy(const worker::OptionalWorker& program, const Description& listed, const Device& cpu)
      : ProxyBackend(program.command(), listed, cpu), build_(program.build_fingerprint()) {}

  Support supports(const Work& work, Precision precision, int cores) const override {
    return support_of(describe(), work, precision, cores);
  }

  std::vector<std::string> vet(const Work& work, Precision /*precision*/) const override {
    std::vector<std::string> obstacles;
    for (const SupportEntry& entry : support_list(&work)) {
      if (entry.implementation.empty()) obstacles.push_back(fmt::format("{}: {}", entry.operation, entry.reason));
    }
    return obstacles;
  }

  std::vector<SupportEntry> support_list(const Work* work) const override {
    if (work == nullptr || work->kind() != Kind::infer) return {};
    const worker::CachedAnswer cached("openvino/support/" + key_of(*work), build_);
    if (auto entries = cached.recall<std::vector<SupportEntry>>()) return std::move(*entries);
    try {
      std::vector<SupportEntry> entries = ask_support_list(*work);
      cached.remember(entries);
      return entries;
    } catch (const Failure& failure) {
      return {{"the model", "any", "", failure.what()}};
    }
  }

 private:
  std::string key_of(const Work& work) const {
    std::string facts = describe().device.id + describe().device.name + describe().driver;
    for (const TensorType& type : work.typical_input.value_or(std::vector<TensorType>())) facts += to_string(type);
    return to_hex(quick_hash(facts, work_hash(work)));
  }

  std::string build_;
};

}  // namespace
}  // namespace openvino

Discovery discover_openvino(const DiscoveryOptions& options, bool has_intel_npu) {
  using namespace openvino;
  const worker::OptionalWorker program(kRuntime, "OpenVINO", options);
  const bool named = program.is_asked_for(kRuntime) || program.is_asked_for("npu");
  if (!program.installed()) {
    if (!has_intel_npu && !named) return {};
    return {.notices = {program.absence("runs models on Intel's NPUs")}};
  }
  if (!options.refresh && !has_intel_npu && !named) return {};

  const worker::Listing listing =
      program.list(keywords("OV_", "OPENVINO_", "ZE_", "ONEDNN_", "DNNL_"), keywords("libze_loader.so.1"));
  Discovery discovery{.notices = listing.notices};
  for (const Description& listed : listing.devices)
    discovery.backends.push_back(std::make_unique<Proxy>(program, listed, options.cpu));
  return discovery;
}

}  // namespace triroute
