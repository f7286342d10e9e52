// The functions of the C interface, as the ops' descriptions give them.
#pragma once

#include <string>
#include <vector>

namespace batchlas::c {

enum class Type : uint8_t { Scalar, Real, Complex, Int32, Int64, Bool, Double, Letter, Queue, Csr, Ilu };
enum class Form : uint8_t { Value, Input, Output, ListedInput, ListedOutput, Result };

struct Argument {
  std::string name;
  Type type;
  Form form = Form::Value;
  bool optional = false;  ///< It may be null.
};

/// A function in each of its scalar types.
struct Function {
  std::string name;  ///< After "batchlas_" and the type's letter.
  std::vector<std::string> remarks;
  std::vector<Argument> arguments;
  /// What the function returns, in which `$` stands for its DType.
  std::string call;
  std::string reader{};  ///< The definition of what `call` hands to `c::run`, if it does that.

  /// Those of "sdcz" that it has.
  std::string letters() const;
};

/// Throws std::logic_error for an op whose description has no valid `c`.
std::vector<Function> functions();

std::string c_header(const std::vector<Function>& functions);
std::string cpp_source(const std::vector<Function>& functions);
std::string fortran_interfaces(const std::vector<Function>& functions);

}  // namespace batchlas::c
