// An op as the tuner, the benchmark and the tests see it. Each op's case.cc defines one `Case`.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "batchlas/flags.hh"
#include "batchlas/queue.hh"
#include "batchlas/scalar.hh"

namespace batchlas::cases {

inline constexpr DType scalar_types[] = {DType::F32, DType::F64, DType::C64, DType::C128};

struct Case;

/// Something that describes a call besides its type, order, batch and padding.
struct Parameter {
  enum class Kind : uint8_t {
    Size,    ///< A count from 0, "n" for the order, or a multiple such as "8n".
    Flag,    ///< One of `letters`, as in flags.hh; a word such as "upper" stands for its first letter.
    Number,  ///< "-0.5" or "1+2i". A real problem uses the real part.
    Switch,  ///< 0 or 1.
  };

  std::string name;
  Kind kind;
  std::string initial;
  std::string letters{};
};

inline Parameter size(std::string name, std::string initial) {
  return {std::move(name), Parameter::Kind::Size, std::move(initial)};
}
/// The first letter is the default.
inline Parameter flag(std::string name, const std::string& letters) {
  return {std::move(name), Parameter::Kind::Flag, letters.substr(0, 1), letters};
}
inline Parameter number(std::string name, std::string initial) {
  return {std::move(name), Parameter::Kind::Number, std::move(initial)};
}
inline Parameter toggle(std::string name, bool initial = false) {
  return {std::move(name), Parameter::Kind::Switch, initial ? "1" : "0"};
}

/// One call of an op, without its data.
class Problem {
 public:
  /// `settings` is as for `apply`.
  explicit Problem(const Case& op, DType dtype = DType::F32, int64_t n = 1, int64_t batch = 1,
                   std::string_view settings = {});

  DType dtype;
  int64_t n;
  int64_t batch;
  int64_t pad = 0;          ///< What `ld` exceeds the rows by.
  bool spot_check = false;  ///< The residual of a large product may be taken from a sample of its entries.
  bool row_major = false;   ///< Rows lie along memory, and `pad` is added to those.
  std::string shared{};     ///< The name of an input that has one item for the whole batch, if any.

  const Case& op() const { return *op_; }

  /// Sets "type", "n", "batch", "pad", "layout", "shared" or one of the op's parameters, in any letter case. Throws
  /// std::invalid_argument, saying what is valid.
  Problem& set(std::string_view name, std::string_view text);
  /// Sets each of a list such as "uplo=U nrhs=3".
  Problem& apply(std::string_view settings);

  bool has(std::string_view name) const;
  int64_t size(std::string_view name) const;
  std::complex<double> number(std::string_view name) const;
  bool enabled(std::string_view name) const { return text(name) == "1"; }
  /// Whether its items have the sizes of `active_size`.
  bool ragged() const { return has("ragged") && enabled("ragged"); }
  template <class Flag>
  Flag flag(std::string_view name) const {
    return static_cast<Flag>(text(name).front());
  }

  /// The layout and parameters that differ from their defaults, as `apply` takes them.
  std::string settings() const;
  /// As in "posv type=f32 n=8 batch=4096 uplo=U".
  std::string describe() const;

  /// Real operations per item, by the textbook's count.
  double flops() const;
  /// Per item: each input read once and each output written once, without pivots and `info`. Up to order 32 a
  /// triangle counts as the whole matrix.
  double bytes() const;
  /// The batch at which the largest operand takes `operand_bytes`; at least 1.
  int64_t batch_filling(int64_t operand_bytes) const;
  /// The workspace that the call needs. Selects as a real call does, but allocates nothing.
  std::size_t buffer_size(Queue& queue) const;

 private:
  const std::string& text(std::string_view name) const;
  double mean_over_items(double (*measure)(const Problem&)) const;

  const Case* op_;
  std::vector<std::string> values_;  ///< One for each of the op's parameters.
};

/// In a ragged batch, what a dimension of this extent is in an item: evenly spread from a sixteenth of it to all.
inline int32_t active_size(int64_t extent, int64_t item) {
  return static_cast<int32_t>((extent * (8 + (item % 121 * 37 + 84) % 121) + 127) / 128);
}

/// Some of the elements of every item. A triangle includes the diagonal, and `Below` and `Above` do not.
enum class Part : uint8_t { None, Lower, Upper, Below, Above, All };

inline Part triangle(Uplo uplo, Diag diag = Diag::NonUnit) {
  if (diag == Diag::Unit) return uplo == Uplo::Lower ? Part::Below : Part::Above;
  return uplo == Uplo::Lower ? Part::Lower : Part::Upper;
}

/// What an input must be.
enum class Structure : uint8_t {
  General,
  Nonsingular,
  Hermitian,  ///< And an eigenproblem.
  PositiveDefinite,
  RealDiagonal,  ///< A product's Hermitian operand.
  Triangular,    ///< Each of its triangles is well conditioned.
  Factors,       ///< The same, and a solve takes two of them.
  Pivots,
  Tridiagonal,  ///< The diagonal of a nonsingular one, beside "dl" and "du".
  FullRank,
  Independent,  ///< Well conditioned, of any shape.
  Orthonormal,
  Reflectors,       ///< Below the diagonal each column has the norm 1.
  Weights,          ///< The tau of such reflectors, which makes none of them lengthen a vector.
  ShortReflectors,  ///< No row or column is longer than 1.
  AnyRank,          ///< For singular values.
  Diagonal,         ///< Of a tridiagonal or bidiagonal spectral problem, beside "e".
  Derived,          ///< The case's `derive` writes it.
};

/// What the written part of an item holds when its `info` is not 0.
enum class OnFailure : uint8_t { Unspecified, Kept, NaN };

/// An operand and its role: an input writes no part, an output reads none, and one that is updated does both.
struct Operand {
  std::string name;  ///< As in the op's messages: "A", "B", "C", "w", "out", "pivots" or "info".
  DType dtype;
  int64_t rows;
  int64_t cols;
  Part reads = Part::None;
  Part writes = Part::None;
  Structure structure = Structure::General;
  OnFailure on_failure = OnFailure::Unspecified;
  AnyMatrix matrix{};  ///< Where it lies. Integers are always packed.
};

/// The operands of one problem.
class Operands {
 public:
  /// In the problem's layout, and with null pointers. Active sizes are placeholders.
  explicit Operands(const Problem& problem);

  /// Not `given()` if the problem has no such operand.
  AnyMatrix operator[](std::string_view name) const;
  /// An operand of integers; empty if the problem has none such.
  Span<int32_t> integers(std::string_view name) const;
  /// "out" if the problem has it, else the operand that it stands in for.
  AnyMatrix result(std::string_view name) const { return (*this)[(*this)["out"].given() ? "out" : name]; }

  /// The active part of one item, where the host can read the sizes.
  Operands item(int64_t index) const;

  auto begin() { return list_.begin(); }
  auto end() { return list_.end(); }
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }

 private:
  std::vector<Operand> list_;
};

/// The active sizes of a problem's operands: a list over the batch for each extent that they have. Empty unless it is
/// ragged.
class ActiveSizes {
 public:
  /// Item i has the sizes of number `source(i)`.
  ActiveSizes(const Problem& problem, const std::function<int64_t(int64_t)>& source);

  const std::vector<int32_t>& lists() const { return lists_; }
  /// Points the operands at `lists`, which is a copy of this one's or those themselves.
  void attach(Operands& operands, const int32_t* lists) const;

 private:
  std::vector<int64_t> extents_;
  std::vector<int32_t> lists_;
};

/// The op's two entry points, with their arguments bound.
struct BoundCall {
  std::function<Event(Queue&, Workspace)> run;
  std::function<std::size_t(Queue&)> buffer_size;
};

BoundCall bind_call(const auto& run, const auto& buffer_size, const auto&... arguments) {
  return {[=](Queue& queue, Workspace workspace) { return run(queue, arguments..., workspace); },
          [=](Queue& queue) { return buffer_size(queue, arguments...); }};
}

/// The cells to tune, for each type: every order with every variant, at a batch that saturates the device and at
/// each of `small_batches`. With no orders there is nothing to tune.
struct TuningGrid {
  std::vector<int64_t> orders{};
  std::vector<std::string> variants{""};  ///< As `Problem::apply` takes them.
  std::vector<int64_t> small_batches{};
  /// Further variants with orders of their own, such as the shapes that drivers call the op with.
  struct Extra {
    std::string variant;
    std::vector<int64_t> orders;
    int64_t largest_batch;  ///< For calls that saturate a device with far fewer bytes than the tier's.
  };
  std::vector<Extra> extras{};

  TuningGrid with(const std::vector<std::string>& settings, const std::vector<int64_t>& own_orders,
                  int64_t largest_batch = INT64_MAX) &&;
};

/// The usual orders and batches of each tier.
TuningGrid quick_grid(std::vector<std::string> variants = {""});
TuningGrid full_grid(std::vector<std::string> variants = {""});
/// The same for a factorisation with drivers above its on-chip kernels.
TuningGrid quick_tiered_grid(std::vector<std::string> variants = {""});
TuningGrid full_tiered_grid(std::vector<std::string> variants = {""});
/// The same for an op that works in tiles.
TuningGrid quick_wide_grid(std::vector<std::string> variants = {""});
TuningGrid full_wide_grid(std::vector<std::string> variants = {""});

struct Case {
  std::string name;
  std::vector<Parameter> parameters;
  /// The operands without their `matrix`. An op that can fail lists "info" too.
  std::vector<Operand> (*operands)(const Problem&) = nullptr;
  BoundCall (*bind)(const Problem&, const Operands&) = nullptr;
  /// The worst of batchlas::verify's ratios for each item, from host copies of the operands around the call.
  std::vector<double> (*residuals)(const Problem&, const Operands& before, const Operands& after) = nullptr;
  /// Per item, as if the type were real.
  double (*flops)(const Problem&) = nullptr;
  /// The settings to test, which between them reach every path.
  std::vector<std::string> variants;
  TuningGrid quick{};
  TuningGrid full{};
  /// Checks the guarantees other than accuracy, such as a sign, of an item whose `info` is 0. Returns the one that is
  /// broken, or null.
  const char* (*broken_promise)(const Problem&, const Operands& after, int64_t item) = nullptr;
  /// Writes the `Derived` inputs of one item on the host from its others; or null.
  void (*derive)(const Problem&, const Operands& item) = nullptr;
  bool any_order = false;        ///< Native routes take orders above 64 too.
  bool tiled = false;            ///< It has many routes that take every call.
  bool borrows_kernels = false;  ///< Another op's tests reach the same kernels, so this one's may be fewer.
  int level = 0;                 ///< Its drivers call itself and ops of lower levels, which are tuned first.
};

/// A case.cc file defines one at namespace scope for each of its ops.
struct Registration {
  explicit Registration(Case (*define)()) noexcept;
};

/// Every case, by name.
const std::vector<Case>& all();
/// Takes any letter case. Throws std::invalid_argument, listing the ops, if there is none of that name.
const Case& find(std::string_view name);

/// The operand "info".
inline Operand info_operand() { return {"info", DType::I32, 1, 1, Part::None, Part::All}; }
/// The operand "pivots".
inline Operand pivots_operand(int64_t count) { return {"pivots", DType::I32, count, 1, Part::None, Part::All}; }
/// The same as an input.
inline Operand given_pivots(int64_t count) {
  return {"pivots", DType::I32, count, 1, Part::All, Part::None, Structure::Pivots};
}
/// A copy of the operand "pivots" that counts from 1.
std::vector<int32_t> pivots_from_one(const Problem& problem, const Operands& operands);
/// The number that the problem's pivots give the first row: 0 or 1.
inline int32_t first_row(const Problem& problem) {
  return problem.has("from_zero") && problem.enabled("from_zero") ? 0 : 1;
}
/// For `verify`: the rows and columns to sample.
inline int64_t sample_of(const Problem& problem) { return problem.spot_check ? (problem.op().tiled ? 16 : 4) : 0; }
/// The right-hand sides or solutions that are judged: all of them, or a few for a spot check.
AnyMatrix judged_columns(const Problem& problem, const AnyMatrix& matrix);
/// What a product reads of a factor, which is `part` unless the parameter "alpha" is 0.
inline Part factor_part(const Problem& problem, Part part = Part::All) {
  return problem.number("alpha") == 0.0 ? Part::None : part;
}
/// The same for what it adds to, and "beta".
inline Part added_part(const Problem& problem, Part part = Part::All) {
  return problem.number("beta") == 0.0 ? Part::None : part;
}
/// An input that is `rows` x `cols` once the flag `trans` is applied.
Operand factor(const Problem& problem, std::string name, std::string_view trans, int64_t rows, int64_t cols);
/// The operand "B" of a solver, with the problem's "nrhs" columns.
Operand right_hand_sides(const Problem& problem);
/// Appends `operand`, which is updated in place unless the problem's switch "out" sends the result to "out". What a
/// failed item would have kept is NaN there.
void add_updated(std::vector<Operand>& operands, const Problem& problem, Operand operand);

}  // namespace batchlas::cases
