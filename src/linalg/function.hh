// How a function of linalg is defined. C++ and Python both reach it through an `Invocation`.
#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <span>
#include <string>

#include "linalg/few.hh"
#include "passes/stacks.hh"
#include "select/context.hh"

namespace batchlas::linalg {

using passes::Batch;
using passes::Stack;
using Extents = std::span<const int64_t>;

/// An option of a call: a number, a switch or the letter of an enumerator.
class Flag {
 public:
  /// One that is not given.
  Flag() = default;
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  Flag(T value) : value_(static_cast<double>(value)) {}

  bool given() const { return !std::isnan(value_); }
  template <class T>
  T as(T otherwise = std::numeric_limits<T>::quiet_NaN()) const {
    using Number = std::conditional_t<std::is_enum_v<T>, char, T>;
    return given() ? static_cast<T>(static_cast<Number>(value_)) : otherwise;
  }

 private:
  double value_ = std::numeric_limits<double>::quiet_NaN();
};

using Flags = std::array<Flag, 8>;

/// What an item of an input is. Of `Sides` and `Row`, an array with one axis is a single column or row.
enum class Axes : uint8_t { Matrix, Sides, Row, Vector, Number };
/// `Scalar` is the type of the call, which its first such input sets.
enum class Type : uint8_t { Scalar, Real, Index, Any };

/// The type of such an input in a call of the type `scalar`, or `None` for any.
constexpr DType type_beside(Type type, DType scalar) {
  if (type == Type::Any) return DType::None;
  return type == Type::Index ? DType::I32 : (type == Type::Real ? real_type(scalar) : scalar);
}

struct Input {
  const char* name;
  Axes axes = Axes::Matrix;
  Type type = Type::Scalar;
  bool reusable = false;  ///< In C++, an output may be its very elements.
};

/// An input as its caller has it.
struct Operand {
  AnyMatrix item{};  ///< The first one, with the active sizes of all. A vector is a column, unless it is a `Row`.
  Extents shape{};   ///< Of its batch, with the outermost axis first.
  Extents strides{};
  int axes = 2;  ///< Of an item.
};

struct Output {
  const char* name;
  DType dtype;
  int axes;  ///< Of an item: 2 for a matrix, 1 for a vector, 0 for a count.
  int64_t rows = 1;
  int64_t cols = 1;
  bool drops_rows = false;  ///< That axis has the length 1, and a Python user does not see it.
  bool drops_cols = false;
  bool kept = false;      ///< Only derivatives want it.
  bool optional = false;  ///< It need not be given to `run`. Any other that the caller leaves out is scratch.
  int like = -1;          ///< For `run_stacks`: the input whose batch it has, in place of the call's.
};

/// An argument that is no stack of matrices, or of square ones. Python raises NumPy's LinAlgError for it.
class ShapeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Python raises its TypeError for it.
class TypeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

struct Function;

/// Where a function checks the shapes of its inputs' items, and lists its outputs.
class Plan {
 public:
  /// Runs the function's own `plan`. The inputs must outlive it.
  Plan(const Function& function, const Flags& flags, std::span<const Operand> inputs);

  const Function& function() const { return function_; }
  const char* title() const;
  const Flags& flags() const { return flags_; }
  Flag flag(std::size_t index) const { return flags_.at(index); }
  /// One that the caller has left off the end is there too, and is not given.
  const Operand& operand(std::size_t index) const;
  const AnyMatrix& in(std::size_t index) const { return operand(index).item; }
  DType dtype() const { return dtype_; }
  DType real() const { return real_type(dtype_); }
  std::span<const Output> outputs() const { return outputs_; }

  /// As Python prints it.
  std::string shape_of(std::size_t index) const;
  /// Of an input that must be square.
  int64_t order(std::size_t index) const;

  /// Each adds an output, by default in the type of the call.
  Output& matrix(const char* name, int64_t rows, int64_t cols, DType dtype = DType::None);
  Output& vector(const char* name, int64_t size, DType dtype = DType::None);
  Output& number(const char* name, DType dtype = DType::None);
  Output& count(const char* name);

 private:
  const Function& function_;
  Flags flags_;
  std::span<const Operand> inputs_;
  DType dtype_ = DType::None;
  Few<Output> outputs_;
};

/// What a caller needs to know of the items that fail.
enum class Care : uint8_t {
  None,      ///< As much as the ops say by themselves.
  Failures,  ///< All results of a failed item are NaN, and its `info`, if there is one, is not 0.
  Causes,    ///< Besides, `info` gives the cause.
};

/// What every part of a call runs in.
struct Scene {
  Queue& queue;
  select::Context& context;
  const Flags& flags;
  Care care;
};

/// Items that each operand walks with one stride, which is 0 if it is shared.
struct Work : Scene {
  int64_t batch;
  std::span<const AnyMatrix> in;
  std::span<const AnyMatrix> out;
  Span<int32_t> info;  ///< May be empty.

  AnyMatrix scratch(DType dtype, int64_t rows, int64_t cols = 1) const {
    return context.scratch(dtype, rows, cols, batch);
  }
};

/// Items along several axes. stacks.hh has what works with them.
struct Stacks : Scene {
  Batch batch;
  std::span<const Stack> in;
  std::span<const Stack> out;
  int32_t* info;  ///< May be null.
};

struct Function {
  const char* name;
  const char* title;  ///< The public function that it serves, which begins its errors.
  std::vector<Input> inputs;
  void (*plan)(Plan&);
  /// It has one of these two, which is a driver: see `select::Sequence`.
  void (*run)(Work&) = nullptr;
  void (*run_stacks)(Stacks&) = nullptr;
  /// If not, it ignores `info`, in which the items that are not finite are marked for it.
  bool fails = true;
  /// The least care at which it diagnoses its items. Below that, `info` is the op's own.
  Care diagnoses = Care::None;
  /// Whether the results for a square first input are the top left corners of those for a block diagonal matrix, whose
  /// other block is an identity. Any right-hand sides then have further rows of zeros.
  bool ignores_identity = false;
  /// Of a function that `define_sized` has made.
  const Function* whole = nullptr;
};

/// Registers a function, which is never destroyed.
const Function& define(Function function);
const std::map<std::string, const Function*, std::less<>>& functions();

/// As Python prints a shape.
std::string to_string(Extents shape);

}  // namespace batchlas::linalg
