// What runs on cuBLAS. Answered from a description, so no driver is needed.
#pragma once

#include "device/backend.hpp"

namespace triroute::cublas {

inline constexpr std::string_view kRuntime = "cublas";

/// A property of a card: "yes" or "no".
inline constexpr std::string_view kTensorCoresProperty = "tensor_cores";

Support support_of(const Description& description, const Work& work, Precision precision);

std::vector<SupportEntry> support_entries(const Description& description, const Work* work);

/// Adds these answers to a back end, whether that is the one in the worker or its proxy.
template <typename Base>
class WithAbility : public Base {
 public:
  using Base::Base;

  Support supports(const Work& work, Precision precision, int /*cores*/) const final {
    return support_of(this->describe(), work, precision);
  }
  std::vector<SupportEntry> support_list(const Work* work) const final {
    return support_entries(this->describe(), work);
  }
};

}  // namespace triroute::cublas
