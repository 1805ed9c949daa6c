// A network compiled for one device, once for each shape of item.
#pragma once

#include <list>
#include <mutex>

#include "backends/openvino/worker/network.hpp"
#include "device/backend.hpp"

namespace triroute::openvino {

struct Variant {
  std::vector<TensorType> inputs;  ///< as the model takes them
  ov::CompiledModel compiled;
  std::vector<ov::InferRequest> requests;  ///< one for each lane, made on first use
};

class Compiler {
 public:
  /// Compiles for the typical item. Throws Error or ov::Exception.
  Compiler(const Work& work, const Device& device, const ProgramOptions& options);

  const Network& network() const { return network_; }

  /// Safe from any thread. Throws as the constructor does.
  std::shared_ptr<Variant> variant_for(const std::vector<TensorType>& inputs);

 private:
  ov::CompiledModel compile(const std::vector<TensorType>& inputs) const;

  Network network_;
  Device device_;
  ov::AnyMap settings_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Variant>> variants_;  ///< the most recently used first
};

}  // namespace triroute::openvino
