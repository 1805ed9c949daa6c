// The inside of a worker.
#pragma once

#include <functional>

#include "backends/worker/discovery.hpp"
#include "io/file.hpp"

namespace triroute::worker {

using ModelLoader = std::shared_ptr<const Model> (*)(const std::string& path);

inline std::shared_ptr<const Model> load_model_file(const std::string& path) {
  return load_model(path, read_file(path));
}

/// Serves the back ends that `discover` finds to the process that started this one, each lane on a thread of its own.
/// Returns, with an exit status, only where no proxy started this process; otherwise it ends when the proxy goes.
/// With no `load`, back ends get only a model's path, and the worker does not link protobuf.
int serve(const std::function<Discovery()>& discover, ModelLoader load = load_model_file);

}  // namespace triroute::worker
