// What the functions of linalg.hh share: the shapes of their batches, and the way into the library.
#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <vector>

#include "batchlas/flags.hh"
#include "batchlas/matrix.hh"

namespace batchlas::linalg {

/// Gives the batches of a function's two operands several axes, with the last one running fastest. They then broadcast
/// as in NumPy, and the results have the items of the common shape in that order. An empty shape is one axis.
struct BatchShapes {
  std::vector<int64_t> a{};
  std::vector<int64_t> b{};
};

/// A batch of matrices or of vectors: a view or an owner.
template <class A>
concept Dense = requires(const A& a) {
  { a.erased() } -> std::convertible_to<AnyMatrix>;
  requires Scalar<std::remove_pointer_t<decltype(a.data())>>;
};

/// The `Matrix` or `Vector` that can hold the same.
template <Dense A, class T = std::remove_cvref_t<decltype(*std::declval<A>().data())>>
using OwnerOf = std::conditional_t<std::is_convertible_v<const A&, MatrixOf<T>>, Matrix<T>, Vector<T>>;

struct Function;

namespace erased {

/// A call of a function, without its results.
struct Request {
  const Function* function;
  std::vector<double> flags;
  std::vector<AnyMatrix> inputs;
  Span<int32_t> info;
  BatchShapes shapes;
  std::optional<AnyMatrix> last{};  ///< The last result, if it is among the options. It need not be given.
};

struct Results {
  std::vector<batchlas::erased::Storage> arrays;
  Buffer<int32_t> integers;

  template <class Owner>
  Owner take(std::size_t index = 0) {
    return Owner(std::move(arrays[index]));
  }
};

/// Allocates the results.
Results compute(Queue& queue, const Request& request);
/// Writes them to the caller's memory.
Event write(Queue& queue, const Request& request, std::initializer_list<AnyMatrix> results,
            Span<int32_t> integers = {});

}  // namespace erased
}  // namespace batchlas::linalg
