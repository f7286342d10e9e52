#include "ops/tridiagonal/sytrd/products.hh"

#include "select/context.hh"

namespace batchlas::select {

template <>
const Operation& operation_for<ops::Her2k>() {
  static const Operation& operation = find_operation("her2k");
  return operation;
}

template <>
const Operation& operation_for<ops::Hemm>() {
  static const Operation& operation = find_operation("hemm");
  return operation;
}

}  // namespace batchlas::select
