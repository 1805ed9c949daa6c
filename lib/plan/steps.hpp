// What keeps a search repeatable: work counted in steps, and chance that is the same on every run.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace triroute::plan {

/// An allowance of work. A step is about one pass through a short inner loop.
class Steps {
 public:
  explicit Steps(std::int64_t allowed) : allowed_(allowed) {}

  void spend(std::int64_t steps) { spent_ += steps; }
  bool remain() const { return spent_ < allowed_; }
  std::int64_t allowed() const { return allowed_; }
  std::int64_t left() const { return allowed_ - spent_; }
  /// From 0 to 1.
  double progress() const { return remain() ? static_cast<double>(spent_) / allowed_ : 1; }

 private:
  std::int64_t allowed_;
  std::int64_t spent_ = 0;
};

/// SplitMix64. The standard distributions differ between libraries, and so would the plans.
class Dice {
 public:
  /// From 0 up to, but not including, `count`.
  int below(std::size_t count) { return static_cast<int>((next() >> 32) * count >> 32); }
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  /// With a mean of 1.
  double exponential() { return -std::log(1 - fraction()); }
  /// Between the two, each doubling as likely as any other.
  double magnitude(double low, double high) { return low * std::pow(high / low, fraction()); }

 private:
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_ = 0;
};

}  // namespace triroute::plan
