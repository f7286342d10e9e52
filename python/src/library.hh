// How the functions of linalg read the arrays of NumPy, PyTorch or CuPy, and make new ones.
#pragma once

#include <array>

#include "linalg/few.hh"
#include "tensor.hh"

namespace batchlas::python {

/// Holds the shapes and strides of a call's inputs, each of which may have NumPy's 64 axes.
using Dimensions = linalg::Few<int64_t, std::size_t{12} * 2 * 64>;

struct ExchangeApi;

/// The `Library` of _core.pyi.
class Library {
 public:
  Library(nb::object empty, const nb::tuple& dtypes, nb::object export_array, nb::handle exchange_api);

  /// It is valid while the array and `dimensions` live. It has the type `None` if no op can take the array as it is.
  Tensor read(nb::handle array, Dimensions& dimensions) const;

  struct Array {
    nb::object object;
    void* data;
  };
  /// A row-major array where `like` is.
  Array make(nb::handle like, Extents shape, DType dtype) const;

 private:
  nb::object empty_;
  std::array<nb::object, 6> dtypes_;
  nb::object export_;
  const ExchangeApi* api_ = nullptr;
};

/// The same with a copy of its shape, and with strides even if it is row-major.
Tensor held_in(Tensor tensor, Dimensions& dimensions);
nb::tuple tuple_of(Extents extents);

}  // namespace batchlas::python
