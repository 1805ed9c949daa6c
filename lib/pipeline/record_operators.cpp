#include <set>

#include "pipeline/record_files.hpp"
#include "work/onnx/operators/operators.hpp"

namespace triroute {
namespace {

using namespace json_values;

/// What a runtime says that it can do. Empty: it keeps no list.
std::set<std::string> listed_by(const Backend& backend, bool simulated) {
  const std::string& runtime = backend.describe().runtime;
  // Whatever reads the machine file has the host's runtime to ask.
  if (!simulated && runtime == "host") return {};
  std::set<std::string> names;
  for (const SupportEntry& entry : backend.support_list(nullptr)) {
    if (!entry.implementation.empty()) names.insert(as_utf8(entry.operation));
  }
  if (simulated || runtime != "onednn") return names;
  // oneDNN lists its primitives, and every operator that triroute reads is written in terms of them.
  for (const nn::OperatorFamily& family : nn::operator_families()) {
    for (const nn::Operator& known : family.operators) names.emplace(known.type);
  }
  return names;
}

}  // namespace

Json recorded_operators(const Batch& batch, int device) {
  const bool simulated = batch.platform->simulated;
  std::map<std::string, std::set<std::string>> lists;
  for (const Candidate& candidate : batch.routing.candidates) {
    if (candidate.device != device) continue;
    const auto [list, is_new] = lists.try_emplace(candidate.runtime());
    if (is_new) list->second = listed_by(*candidate.backend, simulated);
    if (simulated || candidate.runtime() == "host") continue;
    // A driver answers only for the work that it is shown.
    for (const std::string& name : operation_names(batch.jobs[candidate.job].work)) list->second.insert(as_utf8(name));
  }
  if (lists.size() == 1) return lists.begin()->second;
  std::erase_if(lists, [](const auto& list) { return list.second.empty(); });
  return lists;
}

}  // namespace triroute
