// An op as the selector sees it: a key and a list of families, over a call of unknown type.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "batchlas/devices.hh"
#include "select/kernel.hh"

namespace batchlas::select {

class Context;

/// One column of a table. With a weight of 0, a row's value must equal the call's. Otherwise the distance between their
/// logarithms, times the weight, counts towards the distance between the row and the call.
struct KeyField {
  std::string name;
  double weight = 0;

  bool exact() const { return weight == 0; }
};

inline KeyField exact_key(std::string name) { return {std::move(name), 0}; }
inline KeyField log_key(std::string name, double weight = 1) { return {std::move(name), weight}; }

/// Ignores letter case. Null if there is none of that name.
const KeyField* find_field(const std::vector<KeyField>& fields, std::string_view name);

/// A word for an exact field, or a number for a logarithmic one.
struct KeyValue {
  std::string_view word;
  int64_t number = 0;

  KeyValue() = default;
  KeyValue(int64_t value) : number(value) {}
  KeyValue(DType type) : word(to_string(type)) {}
  /// One of the flags of flags.hh, as its LAPACK letter.
  template <class Flag>
    requires std::is_same_v<std::underlying_type_t<Flag>, char>
  KeyValue(Flag flag) : word(std::string_view("ABCDEFGHIJKLMNOPQRSTUVWXYZ").substr(static_cast<char>(flag) - 'A', 1)) {}

  /// "Y" or "N", for an exact field.
  static KeyValue whether(bool set) {
    KeyValue value;
    value.word = set ? "Y" : "N";
    return value;
  }

  auto operator<=>(const KeyValue&) const = default;
};

/// A call's value for each of its op's key fields, in their order.
using Key = std::array<KeyValue, 10>;

struct Knob {
  const char* name;
  std::vector<int> values;
};

enum class FamilyKind : uint8_t {
  Gpu,        ///< One GPU kernel, without scratch.
  Cpu,        ///< One CPU kernel, without scratch.
  Driver,     ///< Host code for every device, which may take scratch and run other ops.
  GpuDriver,  ///< The same for GPUs alone.
  Vendor,     ///< As a driver, around a vendor library.
};

struct Family {
  std::string name;
  FamilyKind kind = FamilyKind::Driver;
  std::vector<Knob> knobs{};
  /// Refuses exactly when `run` would fail or answer wrongly, and never because it would be slow.
  std::function<Refusal(const Context&, const void* call, const Knobs&)> can_run{};
  std::function<void(Context&, const void* call, const Knobs&)> run{};
  /// Whether the build has it for a back end. Null if it always has.
  bool (*linked)(Backend) = nullptr;
  bool takes_ragged = false;
  /// Its author raises it when the family's speed changes, so that `batchlas tune` times it again.
  int revision = 1;

  bool serves(bool gpu) const {
    return gpu ? kind != FamilyKind::Cpu : kind != FamilyKind::Gpu && kind != FamilyKind::GpuDriver;
  }
  bool is_kernel() const { return kind == FamilyKind::Gpu || kind == FamilyKind::Cpu; }
};

/// A family with a value for each knob.
struct Candidate {
  const Family* family = nullptr;
  Knobs knobs;
  std::string spelling;  ///< As in "team:lanes=8".
  std::string label{};   ///< For traces and profilers: the op and the spelling.
};

class Operation {
 public:
  /// Adds itself to `operations()`. If no table entry can run a call, the first of `families` that can is chosen.
  Operation(std::string name, std::vector<KeyField> fields, std::vector<Family> families);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation();

  virtual Key key(const void* call) const = 0;

  const std::string& name() const { return name_; }
  const std::vector<KeyField>& fields() const { return fields_; }
  /// Every candidate for a GPU or for the CPU, in the order of the families.
  const std::vector<Candidate>& candidates(bool gpu) const { return gpu ? gpu_candidates_ : cpu_candidates_; }

  /// The candidates that a lower-case spelling names: one, several if it leaves knobs out, or none if it is unknown.
  std::vector<const Candidate*> named_by(std::string_view spelling, bool gpu) const;
  /// The same for a pin: an unknown spelling throws std::invalid_argument, listing the valid ones.
  std::vector<const Candidate*> resolve(std::string_view spelling, bool gpu) const;

  /// As in "type=f32 uplo=L n=8 batch=4096".
  std::string describe(const Key& key) const;

 private:
  std::string name_;
  std::vector<KeyField> fields_;
  std::vector<Family> families_;
  std::vector<Candidate> gpu_candidates_;
  std::vector<Candidate> cpu_candidates_;
};

/// Every op in the process, by name.
const std::vector<const Operation*>& operations();
/// Throws std::invalid_argument, listing the ops, if there is none of that name.
const Operation& find_operation(std::string_view name);

}  // namespace batchlas::select
