// The scaling of A that starts every method of syevx, the writing of the results that ends it, and the direct methods.
#pragma once

#include "ops/eigen/syevx/kernel_window.hh"
#include "ops/eigen/syevx/operator.hh"

namespace batchlas::ops {

class Solver {
 public:
  Solver(select::Context& context, const Syevx& call, bool iterates);

  /// Solves by a direct method, which overwrites the scaled copy of a dense A. After an iteration, it takes only the
  /// items that have not converged.
  void solve_directly(bool subset);
  void finish();

 protected:
  /// The largest of some integers on the device. Waits.
  int32_t largest_of(const int32_t* numbers, int64_t count) const;

  select::Context& context_;
  const Syevx& call_;
  int64_t n_;
  int64_t k_;
  int64_t batch_;
  ScaledOperator matrix_;
  int32_t* open_;

 private:
  void find_all(const AnyMatrix& a, KeepWindow& keep, FindWindow window, int32_t* failures);
  void find_some(const AnyMatrix& a, KeepWindow& keep, FindWindow window, int32_t* failures);

  bool iterates_;
};

}  // namespace batchlas::ops
