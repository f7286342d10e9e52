// The suites that run once for each op, type and device. Their tests are named as "Families.Orders/syev_c64_gpu".
#pragma once

#include <initializer_list>
#include <map>
#include <memory>

#include "ops/trial.hh"
#include "support/devices.hh"

namespace batchlas::test {

struct Target {
  const cases::Case* op;
  DType dtype;
  TestDevice device;
  int rank;  ///< Among the devices of its kind.

  friend std::ostream& operator<<(std::ostream& stream, const Target& target) {
    return stream << target.op->name << '_' << to_string(target.dtype) << '_' << target.device;
  }
};

/// Every case that is `wanted` in every type on each device.
std::vector<Target> targets(const std::vector<TestDevice>& devices,
                            const std::function<bool(const Target&)>& wanted = {});
std::vector<Target> targets_of(const std::vector<std::string>& ops, const std::vector<TestDevice>& devices);

/// An op that borrows its kernels meets each instruction set and emulator profile in one or two of the types.
bool is_dealt(const Target& target);

class OpTest : public DeviceFixture, public testing::WithParamInterface<Target> {
 protected:
  using Orders = std::vector<int64_t>;
  using Bits = std::map<Route, std::vector<uint64_t>>;

  /// Native routes serve every call up to this order, and beyond it if the case has `any_order`.
  static constexpr int64_t largest_order = 64;

  void SetUp() override;

  const cases::Case& op() const { return *GetParam().op; }
  DType dtype() const { return GetParam().dtype; }
  Rig& rig() { return *rig_; }
  bool emulated() { return GetParam().device.stands_in(); }
  bool on_gpu() { return queue().device().is_gpu() && !emulated(); }

  /// The emulator gets the least work and a GPU the most.
  template <class T>
  T by_device(const T& emulator, const T& cpu, const T& gpu) {
    if (emulated()) return emulator;
    return on_gpu() ? gpu : cpu;
  }
  /// Differs between types and between devices of a kind, so that they take different shares of a cross product.
  int64_t salt() const { return static_cast<int>(dtype()) + GetParam().rank; }
  /// Whether a piece of work falls to this device, if it is dealt into `shares`. A GPU does all of them.
  bool takes(int64_t piece, int shares) { return on_gpu() || (piece + salt()) % shares == 0; }
  const std::string& variant(int64_t index) const { return op().variants[index % op().variants.size()]; }

  /// With a batch that leaves a block or a SIMD pack partly full, and is at least `least_batch`.
  cases::Problem problem(int64_t n, std::string_view settings = {}, int64_t least_batch = 1);
  Items usual_items(const cases::Problem& problem);

  /// Every candidate for this device.
  std::vector<Route> candidates();
  /// Those of `routes` that this test is to run.
  std::vector<Route> wanted(std::vector<Route> routes);
  /// The wanted routes that take a packed call.
  std::vector<Route> routes_for(const cases::Problem& problem);

  /// Fails the test, unless `failure` is empty. Returns whether it is.
  bool expect(const std::string& failure);
  /// Runs every route that takes the trial, and after each that passes calls `inspect`, which returns a fault or "".
  Bits check(Trial& trial, const std::function<std::string(Route)>& inspect = {});
  Bits check(const cases::Problem& problem, Items items, const Arrangement& arrangement = {});
  Bits check(const cases::Problem& problem, const Arrangement& arrangement = {});

 private:
  /// Where many routes take a call, it runs a few of them.
  std::vector<Route> in_turn(std::vector<Route> routes, const cases::Problem& problem);

  std::unique_ptr<Rig> rig_;
  int failures_ = 0;
};

/// On each instruction set, each emulator profile and the GPU.
class Families : public OpTest {};
/// On one device of each kind.
class Calls : public OpTest {};

}  // namespace batchlas::test
