// An op as other languages and the manual see it. Each op's .cc file defines one, with described.hh.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "batchlas/any_csr.hh"
#include "batchlas/queue.hh"
#include "batchlas/scalar.hh"

namespace batchlas::descriptions {

/// One enumerator of a flag.
struct Choice {
  std::string_view word;
  char letter;
};

/// An operand or an option. Unless it is marked, an array is one that the op may write, and it holds a matrix of the
/// call's scalar type, or one integer, for each item. A vector of integers is as long as the first operand's pivots.
struct Parameter {
  Parameter(const char* name) : name(name) {}
  explicit Parameter(std::string_view name) : name(name) {}

  std::string name;
  bool input = false;
  bool vector = false;
  bool real = false;
  bool optional = false;       ///< Of an operand that some calls need not give.
  std::string_view flag_type;  ///< As in "Uplo".
  std::vector<Choice> choices;
};

/// Each of these marks an array.
Parameter input(Parameter array);
Parameter vectors(Parameter array);
Parameter reals(Parameter array);
Parameter optional(Parameter array);

/// Sets the type and the choices of a flag, from the compiler's spelling of each capital letter as a value of it.
void set_choices(Parameter& flag, std::span<const std::string_view> spellings);

/// Where an argument is stored. The alternative is the parameter's type, and a flag is stored as its letter.
using Place = std::variant<AnyMatrix*, AnyCsr*, AnyOperator*, AnyIlu*, Span<int32_t>*, Span<const int32_t>*, bool*,
                           int64_t*, double*, Number*, char*>;

/// The arguments of one call. They start as the defaults, with no array given.
class ArgumentList {
 public:
  ArgumentList() = default;
  ArgumentList(const ArgumentList&) = delete;
  ArgumentList& operator=(const ArgumentList&) = delete;
  virtual ~ArgumentList() = default;

  /// One for each parameter.
  virtual std::span<const Place> places() = 0;
  virtual Event run(Queue& queue, Workspace workspace) const = 0;
  virtual std::size_t buffer_size(Queue& queue) const = 0;
};

/// The op's row in docs/ops.md.
struct Summary {
  std::string_view does;
  std::string_view cuda{};  ///< The vendor routines that it may call on each device.
  std::string_view cpu{};
};

struct Description {
  std::string name;
  Summary summary;
  std::vector<Parameter> operands;
  std::vector<Parameter> options{};
  std::string_view c{};  ///< As in `Definition`.
  /// Null for an op that allocates its result, which each language binds by hand.
  std::function<std::unique_ptr<ArgumentList>()> new_arguments{};

  /// The operands come first.
  const Parameter& parameter(std::size_t index) const {
    return index < operands.size() ? operands[index] : options.at(index - operands.size());
  }
};

/// Adds the op to `all()`. Each of `marked` replaces the option of its name, or throws std::logic_error.
const Description& add(Description description, std::span<const Parameter> marked = {});

/// Every op, by name.
const std::vector<const Description*>& all();

}  // namespace batchlas::descriptions
