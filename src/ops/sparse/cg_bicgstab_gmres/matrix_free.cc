#include "ops/sparse/cg_bicgstab_gmres/matrix_free.hh"

#include <algorithm>
#include <vector>

#include "ops/sparse/cg_bicgstab_gmres/kernel_solve.hh"

namespace batchlas::ops {
namespace {

/// An engine, as kernel_cycles.hh and kernel_solve.hh describe it.
template <class T>
class OperatorEngine {
 public:
  using Lane = T;
  using R = gpu::RealOf<T>;

  OperatorEngine(const Krylov& call, const Operators& operators)
      : call_(call),
        operators_(operators),
        n_(call.x.rows),
        seen_(static_cast<T*>(operators.shared)),
        memory_(call.vectors() * n_ + call.numbers()) {}

  KrylovMethod method() const { return call_.method; }
  T* vector(int64_t index) { return memory_.data() + index * n_; }
  T* numbers() { return vector(call_.vectors()); }
  static T spread(T number) { return number; }
  static bool leads() { return true; }
  static R prepare() { return 1; }
  static T weighted(int64_t /*i*/, T value) { return value; }
  bool sweeps() const { return operators_.precondition != nullptr; }
  void sweep() const { sweeps() ? operators_.precondition() : void(); }
  T exposed(int64_t i) const { return seen_[i]; }
  static T load(const AnyMatrix& operand, int64_t i) { return passes::get<T>(operand, {i, 0, 0}); }
  static void store(const AnyMatrix& operand, int64_t i, T value) { passes::put(operand, {i, 0, 0}, value); }

  static void together(int64_t count, const auto& body) {
    for (int64_t k = 0; k < count; ++k) body(k);
  }
  void each(const auto& body) const { together(n_, body); }
  void expose(const auto& body) {
    each([&](int64_t i) { seen_[i] = body(i); });
  }

  /// Short runs are summed apart, which keeps a long sum accurate and lets its additions overlap.
  template <int Count>
  Reals<R, Count> reduce(auto combine, const auto& body) const {
    constexpr int64_t run = 32;
    Reals<double, Count> all{};
    for (int64_t first = 0; first < n_; first += run) {
      Reals<R, Count> part{};
      for (int64_t i = first; i < std::min(first + run, n_); ++i) body(i, part);
      for (int c = 0; c < Count; ++c) all[c] = combine(all[c], double{part[c]});
    }
    Reals<R, Count> totals{};
    for (int c = 0; c < Count; ++c) totals[c] = static_cast<R>(all[c]);
    return totals;
  }

  template <int Count>
  Reals<R, Count> multiply(T* out, const auto& body) {
    multiply_exposed();
    std::copy_n(seen_, n_, out);
    return reduce<Count>(Adding{}, body);
  }

  /// The most that A has stretched any vector stands in for the sizes of its entries.
  R subtract_product(T* r) {
    const R square = multiply_exposed();
    each([&](int64_t i) { r[i] = r[i] - seen_[i]; });
    return 4 * stretch_ * square;
  }

  void project(int count, const T* w, T* dots) {
    for (int k = 0; k < count; ++k) {
      const T* const v = vector(1 + k);
      dots[k] = last_dot<T>(reduce<gpu::is_complex_v<T> ? 2 : 1>(
          Adding{}, [&](int64_t i, auto& totals) { add_dot(&totals[0], v[i], w[i]); }));
    }
  }

  /// x is still to be corrected by d times `factor`.
  void watch(const T* d, R factor, R residual) {
    if (operators_.see_residual) operators_.see_residual(residual);
    if (!operators_.see_solution || method() == KrylovMethod::Gmres) return;
    std::copy_n(d, n_, seen_);
    if (method() == KrylovMethod::Bicgstab) sweep();
    expose([&](int64_t i) { return load(call_.x, i) + seen_[i] * factor; });
    operators_.see_solution();
  }

  void watch_restart() {
    if (!operators_.see_solution || method() != KrylovMethod::Gmres) return;
    expose([&](int64_t i) { return load(call_.x, i); });
    operators_.see_solution();
  }

 private:
  /// Returns the square of the vector's norm, unless the call has a tolerance and so no use for it.
  R multiply_exposed() {
    const auto square = [&] {
      if (call_.has_tolerance) return R(0);
      return reduce<1>(Adding{}, [&](int64_t i, auto& totals) { totals[0] += gpu::norm(seen_[i]); })[0];
    };
    const R before = square();
    operators_.multiply();
    if (const R ratio = square() / before; passes::is_finite(ratio)) stretch_ = std::max(stretch_, ratio);
    return before;
  }

  const Krylov& call_;
  const Operators& operators_;
  int64_t n_;
  T* seen_;
  std::vector<T> memory_;
  R stretch_ = 0;  ///< Squared.
};

}  // namespace

void solve_matrix_free(const Krylov& call, const Operators& operators) {
  gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    OperatorEngine<T> engine(call, operators);
    Refinement<T, OperatorEngine<T>>(engine, call).solve(0);
  });
}

}  // namespace batchlas::ops
