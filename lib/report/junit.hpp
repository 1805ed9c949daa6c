// JUnit XML, as GitLab and Jenkins read it.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace triroute {

struct RunReport;

struct TestCase {
  enum class Result { passed, failed, errored, skipped };

  std::string name;  ///< unique in its suite, since GitLab drops the rest
  Result result = Result::passed;
  std::string message;  ///< one line
  std::string body;     ///< what more there is to say
  double seconds = 0;
};

/// Any bytes may be given; what XML cannot hold is spelled \xNN.
std::string junit_xml(std::string_view suite, std::span<const TestCase> cases);

/// A case for each check, and one named "run" for an error or a refusal that no check shows.
std::string junit_xml(const RunReport& report);

}  // namespace triroute
