// The group pass that is trsyl.
#pragma once

#include "ops/general/trsyl/call.hh"
#include "ops/general/trsyl/kernel_triangular.hh"

namespace batchlas::ops {

struct SolveSylvester {
  static constexpr const char* name = "solve Sylvester equation";
  static constexpr bool real_only = true;
  static constexpr bool reads_ahead = true;

  Trsyl call;
  char* room = nullptr;

  template <class R>
  struct Parts : device::Room<R> {
    device::TriangularForm<R> a;
    device::TriangularForm<R> b;
    passes::Packed<gpu::Complex<R>> x;
    passes::Packed<gpu::Complex<R>> w;

    BATCHLAS_INLINE Parts(const Trsyl& call, char* memory)
        : device::Room<R>(memory),
          a(*this, call.x.rows),
          b(*this, call.x.cols),
          x(this->matrix(call.x.rows, call.x.cols)),
          w(call.discrete ? this->matrix(call.x.rows, call.x.cols) : x) {}
  };

  int64_t bytes() const {
    return real_type(call.dtype()) == DType::F32 ? Parts<float>(call, nullptr).bytes()
                                                 : Parts<double>(call, nullptr).bytes();
  }
  passes::GroupNeeds needs() const { return device::triangular_needs(call.x, bytes(), 1, room); }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const auto m = static_cast<int>(call.x.rows_of(item));
    const auto n = static_cast<int>(call.x.cols_of(item));
    const int32_t info = m == 0 || n == 0 ? 0 : solve<R>(group, item, m, n);
    const auto stalled = [&](const AnyMatrix& codes) { return codes.given() && *codes.item<int32_t>(item) > 0; };
    if (call.info != nullptr && group.lane() == 0)
      call.info[item] = stalled(call.codes_a) || stalled(call.codes_b) ? no_schur_form_code : info;
  }

 private:
  template <class R, class Group>
  BATCHLAS_DEVICE int32_t solve(Group& group, int64_t item, int m, int n) const {
    using namespace device;
    using C = Complex<R>;
    using Equation = TriangularEquation<R>;
    constexpr R infinity = Constants<R>::infinity;
    const int64_t bytes = Parts<R>(call, nullptr).bytes();
    const Parts<R> parts(call, room == nullptr ? group.template local_memory<char>() : room + item * bytes);
    const auto place = [&](int i, int j) {
      return gpu::Place{call.trans_a == Transpose::NoTrans ? i : m - 1 - i,
                        call.trans_b == Transpose::NoTrans ? j : n - 1 - j, item};
    };

    // The sign goes into B, and in a discrete equation into C too.
    R largest_a = 0;
    R largest_b = 0;
    BATCHLAS_ROLLED
    for (int side = 0; side < 2; ++side) {
      const bool left = side == 0;
      const R largest = (left ? parts.a : parts.b)
                            .load(group, left ? call.a : call.b, item, left ? m : n, left ? call.trans_a : call.trans_b,
                                  left ? 1 : call.sign);
      (left ? largest_a : largest_b) = largest;
    }
    Magnitude<R> given;
    each_place(group, m, n, [&](int i, int j) {
      const auto c = [&](int row, int col) { return complex_entry<R>(call.c, place(row, col)); };
      given.see(c(i, j));
      parts.w(i, j) = {};
      parts.x(i, j) = mixed(parts.a.g[i], parts.b.g[j], i, j, c) * R(call.discrete ? call.sign : 1);
    });
    const R largest = group.max(max(largest_or_infinity(given), max(largest_a, largest_b)));

    const Equation equation{.kind = call.discrete ? Equation::Kind::Discrete : Equation::Kind::Continuous,
                            .m = m,
                            .n = n,
                            .a = parts.a.t,
                            .b = parts.b.t,
                            .x = parts.x,
                            .w = parts.w,
                            .error_a = schur_error(largest_a),
                            .error_b = schur_error(largest_b)};
    int32_t info = largest < infinity ? group.max(solved(group, equation) ? 0 : singular_code) : -1;

    if (info == 0) {
      Magnitude<R> found;
      each_place(group, m, n, [&](int i, int j) {
        const C entry = mixed(parts.a.g[i].inverse(), parts.b.g[j].inverse(), i, j, parts.x);
        found.see(entry);
        put_entry(call.x, place(i, j), entry);
      });
      if (group.max(largest_or_infinity(found)) < infinity) return 0;
      info = -2;
    }
    constexpr R nan = Constants<R>::nan;
    each_place(group, m, n, [&](int i, int j) { put_entry(call.x, {i, j, item}, C{nan, nan}); });
    return info;
  }
};

}  // namespace batchlas::ops
