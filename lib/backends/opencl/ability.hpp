// What runs on OpenCL. Answered from a description, so no driver is needed.
#pragma once

#include "device/backend.hpp"

namespace triroute::opencl {

Support support_of(const Description& description, const Work& work, Precision precision, int cores);

std::vector<SupportEntry> support_entries(const Description& description, const Work* work);

/// Adds these answers to a back end, whether that is the one in the worker or its proxy.
template <typename Base>
class WithAbility : public Base {
 public:
  using Base::Base;

  Support supports(const Work& work, Precision precision, int cores) const final {
    return support_of(this->describe(), work, precision, cores);
  }
  std::vector<SupportEntry> support_list(const Work* work) const final {
    return support_entries(this->describe(), work);
  }
};

}  // namespace triroute::opencl
