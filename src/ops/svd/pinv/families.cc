// The families of matrix_rank, pinv and gelss. One starts with a QR factorisation, which settles every item
// whose rank it proves to be full. The SVD then runs with active sizes that leave those items out, so nothing waits.
#include "ops/svd/pinv/families.hh"

#include <optional>

#include "batchlas/settings.hh"
#include "ops/auxiliary/norm/call.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/cholesky/potrf/call.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/call.hh"
#include "ops/svd/gesvd/scratch.hh"
#include "ops/svd/pinv/kernel_full_rank.hh"
#include "ops/tridiagonal/steqr_bdsqr/call.hh"
#include "select/binding.hh"
#include "select/waiting.hh"

namespace batchlas::ops {
namespace {

using namespace passes;
using namespace select;

constexpr int64_t few_items = 16;

using Route = void(Context&, const Truncation&);

AnyMatrix frobenius_norms(Context& context, const AnyMatrix& a) {
  const AnyMatrix norms = reals_for(context, a, 1);
  context.run(NormOf::any_kind(a, norms, Norm::Frobenius));
  return norms;
}

/// The Frobenius norm exceeds the 2-norm by up to the root of the order. Only single precision has so few digits that
/// the difference decides a proof. There the pending items take the root of the norm of the inverse's Gram matrix,
/// which is close if few values are near the least, and an exact test of the norm of R.
void prove_ranks(Context& context, const Truncation& call, const AnyMatrix& r, const AnyMatrix& inverse) {
  OnReals<ProveRanks> proof{
      {.call = call, .factor = frobenius_norms(context, r), .inverse = frobenius_norms(context, inverse)}};
  run_pass(context, proof);
  if (real_type(r.dtype) != DType::F32 || r.cols <= 128 || !may_be_marked(context, call.pending, r.batch)) return;
  const Context::Scope scope(context);
  const AnyMatrix gram = scratch_like(context, r);
  const AnyMatrix pending = call.only_pending(gram);
  int32_t* const indefinite = integers(context, 1, r.batch);
  multiply_conjugated(context, inverse.transposed(), true, inverse, false, pending);
  const AnyMatrix inverse_gram = frobenius_norms(context, gram);
  run_pass(context, Move{.to = pending, .diagonal = 0});
  multiply_conjugated(context, r.transposed(), true, r, false, pending, true);
  run_pass(context, ShiftGram{.call = call, .gram = gram, .inverse_gram = inverse_gram});
  context.run_ragged(Potrf{.a = pending, .out = pending, .info = indefinite});
  proof.indefinite = indefinite;
  run_pass(context, proof);
}

/// Some rows of packed scratch, with each column as an item.
AnyMatrix column_items(const AnyMatrix& packed, int64_t first, int64_t count) {
  return AnyMatrix::packed(packed.data, packed.dtype, packed.rows, 1, packed.cols * packed.batch)
      .block(first, 0, count, 1);
}

/// A, or the transpose of a wide one, as Q R.
class FullRankQr {
 public:
  FullRankQr(Context& context, const Truncation& call)
      : context_(context),
        call_(call),
        order_(call.short_side()),
        factors_(scratch_like(context, call.tall())),
        tau_(context.scratch(call.dtype(), order_, 1, call.a.batch)),
        r_(factors_.block(0, 0, order_, order_)) {
    const Geqrf qr{.a = call.tall(), .out = factors_, .tau = tau_};
    if (call.x.given() && !call.b.given()) q_ = scratch_like(context, factors_);
    call.b.given() ? context.run(qr) : factor_explicitly(context, qr, q_);
  }

  /// Proves the ranks, and writes the pseudoinverses if they are wanted. `triangles` takes R.
  void invert(const AnyMatrix& triangles) const {
    const Context::Scope scope(context_);
    const AnyMatrix inverse = scratch_like(context_, r_);
    run_pass(context_, Move{.from = r_, .to = triangles, .portion = Portion::Upper});
    run_pass(context_, Move{.to = inverse});
    solve_transposed(inverse, inverse);
    prove_ranks(context_, call_, triangles, inverse);
    // The pseudoinverse of (Q R)ᵀ is conj(Q) R⁻ᵀ.
    if (q_.given()) multiply_conjugated(context_, q_, true, inverse, false, wide() ? call_.x : call_.x.transposed());
  }

  void solve() const {
    const AnyMatrix work = context_.scratch(call_.dtype(), call_.b.rows, call_.b.cols, call_.b.batch);
    const bool copies = wide() || call_.separate_columns;
    if (copies) run_pass(context_, Move{.from = call_.b, .to = work});
    const AnyMatrix sizes = call_.separate_columns ? scale_columns(work) : AnyMatrix{};
    if (wide()) {
      const AnyMatrix& x = call_.x;
      solve_transposed(work, top_of(x));
      run_pass(context_, Move{.to = x.block(order_, 0, x.rows - order_, x.cols), .diagonal = 0});
      context_.run(Ormqr{.v = factors_, .tau = tau_, .c = x, .out = x, .conjugate = is_complex(x.dtype)});
    } else {
      context_.run(Ormqr{.v = factors_, .tau = tau_, .c = copies ? work : call_.b, .out = work, .adjoint = true});
      context_.run(Trsm{.a = r_, .b = top_of(work), .x = call_.x, .alpha = {1}, .upper = true});
    }
    const int64_t rest = work.rows - order_;
    const AnyMatrix inside = frobenius_norms(context_, column_items(work, 0, order_));
    const AnyMatrix outside = rest > 0 ? frobenius_norms(context_, column_items(work, order_, rest)) : AnyMatrix{};
    run_pass(context_, OnReals<CheckSides>{{.call = call_, .inside = inside, .outside = outside, .sizes = sizes}});
    if (sizes.given()) run_pass(context_, MultiplyColumns{.x = call_.x, .units = sizes});
  }

 private:
  bool wide() const { return call_.a.rows < call_.a.cols; }
  AnyMatrix top_of(const AnyMatrix& x) const { return x.block(0, 0, order_, x.cols); }

  /// Brings each column near 1 by a power of two, and returns the norms that they had.
  AnyMatrix scale_columns(const AnyMatrix& packed) const {
    const AnyMatrix sizes = frobenius_norms(context_, column_items(packed, 0, packed.rows));
    const AnyMatrix divisors = AnyMatrix::packed(sizes.data, sizes.dtype, packed.cols, 1, packed.batch);
    run_pass(context_, Rescale{.from = packed, .to = packed, .divisors = divisors, .roughly = true});
    return sizes;
  }

  void solve_transposed(const AnyMatrix& b, const AnyMatrix& x) const {
    context_.run(Trsm{.a = r_.transposed(), .b = b, .x = x, .alpha = {1}});
  }

  Context& context_;
  const Truncation& call_;
  int64_t order_;
  AnyMatrix factors_;
  AnyMatrix tau_;
  AnyMatrix r_;
  AnyMatrix q_;  ///< Only for the pseudoinverse.
};

bool fits_a_team(const Context& context, const Truncation& call) {
  if (!context.device().is_gpu() || call.separate_columns) return false;
  gpu::Stream probe = context.stream();
  probe.probe = true;
  return solve_full_rank_in_teams(probe, call, {}) == nullptr;
}

/// Writes the results of the items of full rank, and every R to `triangles` if that is given.
void settle(Context& context, const Truncation& call, const AnyMatrix& triangles) {
  if (fits_a_team(context, call))
    return context.step("solve in teams", [&] { solve_full_rank_in_teams(context.stream(), call, triangles); });
  const Context::Scope scope(context);
  const int64_t k = call.short_side();
  const FullRankQr qr(context, call);
  qr.invert(triangles.given() ? triangles : context.scratch(call.dtype(), k, k, call.a.batch));
  if (call.b.cols > 0) qr.solve();
}

Truncation items_of(Truncation call, int64_t first, int64_t count) {
  for (AnyMatrix* matrix : {&call.a, &call.b, &call.x, &call.values, &call.residuals, &call.cutoffs})
    *matrix = matrix->given() ? matrix->items(first, count) : *matrix;
  for (int32_t** codes : {&call.counts, &call.info, &call.pending}) *codes += *codes != nullptr ? first : 0;
  return call;
}

/// The values of R may have failed to converge, which leaves a settled item for `by_svd` to clear.
bool may_need_svd(const Context& context, const Truncation& call) {
  return may_be_marked(context, call.pending, call.a.batch) ||
         (call.values.given() && may_be_marked(context, call.info, call.a.batch));
}

/// The chunks have one size, and the last overlaps its neighbour, so that an item's kernel depends neither on its place
/// nor on the others.
void each_chunk(Context& context, const Truncation& call, int64_t most, const auto& visit) {
  const int64_t batch = call.a.batch;
  if (batch <= most) return visit(call);
  const int64_t chunks = (batch - 1) / most + 1;
  const int64_t size = (batch - 1) / chunks + 1;
  for (int64_t end = size; end < (context.dry() ? 2 * size : batch + size); end += size) {
    const Context::Scope scope(context);
    visit(items_of(call, std::min(end, batch) - size, size));
  }
}

/// The workspace that the operands allow.
double allowed_bytes(const Truncation& call) {
  double allowed = 1 << 19;
  for (const AnyMatrix& x : {call.a, call.b, call.x})
    allowed += 6.0 * static_cast<double>(x.rows * x.cols * (x.stride == 0 ? 1 : x.batch) * size_of(call.dtype()));
  return allowed;
}

/// How many items fit in it, if each takes `bytes`.
int64_t items_within_bound(const Truncation& call, double bytes) {
  return static_cast<int64_t>(std::clamp(allowed_bytes(call) / std::max(bytes, 1.0), 1.0, 0x1p62));
}

/// The copies of an item's right-hand sides, which exceed the operands if B is shared.
double bytes_of_sides(const Truncation& call) {
  return 4.0 * static_cast<double>(call.b.rows * call.b.cols * size_of(call.dtype()));
}

/// The masked SVD of a small item stays on chip.
bool tries_one_kernel(const Truncation& call) { return call.masks_svd && call.short_side() <= 64; }

/// For one item's vectors, and the steps that find them.
double bytes_of_svd(const Truncation& call) {
  const int64_t m = call.tall().rows;
  const int64_t k = call.short_side();
  const int64_t steps = tries_one_kernel(call) || k <= 8 ? 0 : svd_scratch_bytes(m, k, call.dtype());
  return static_cast<double>((m + k) * k * size_of(call.dtype()) + steps);
}

int64_t items_for_svd(const Truncation& call) {
  if (!call.x.given()) return INT64_MAX;
  const bool once = call.b.given() && call.a.stride == 0 && !call.a.ragged();
  return items_within_bound(call, bytes_of_sides(call) + (once ? 0 : bytes_of_svd(call)));
}

/// Where even one item is too much, its vectors lend their memory to the steps before they are written.
bool needs_loan(const Context& context, const Truncation& call, const AnyMatrix& a) {
  if (!call.x.given() || a.batch != 1 || a.ragged() || pin_of(context, *operation_for<Gesvd>) == "qr") return false;
  Truncation alone = call;
  alone.a = a;
  return bytes_of_svd(call) + bytes_of_sides(call) > allowed_bytes(alone) && call.short_side() > 64;
}

/// A CPU reads the verdicts, and skips a chunk in which all are settled.
void finish_by_chunks(Context& context, const Truncation& call, Route* by_svd) {
  const int64_t enough = std::max<int64_t>((1 << 20) / (call.a.rows * call.a.cols), 2 * few_items);
  each_chunk(context, call, std::min(enough, items_for_svd(call)), [&](const Truncation& chunk) {
    if (may_need_svd(context, chunk)) by_svd(context, chunk);
  });
}

void run_svd_by_chunks(Context& context, const Truncation& call, Route* by_svd) {
  each_chunk(context, call, items_for_svd(call), [&](const Truncation& chunk) { by_svd(context, chunk); });
}

void run_full_rank_first(Context& context, const Truncation& given, Route* by_svd) {
  const int64_t batch = given.a.batch;
  const int64_t k = given.short_side();
  Truncation call = given;
  call.counts = integers(context, 1, batch, call.counts);
  call.info = integers(context, 1, batch, call.info);
  call.pending = integers(context, 1, batch);
  {
    const Context::Scope scope(context);
    const AnyMatrix triangles = call.values.given() ? context.scratch(call.dtype(), k, k, batch) : AnyMatrix{};
    int64_t end = 0;
    each_chunk(context, call, items_within_bound(call, 1.5 * bytes_of_sides(call)), [&](const Truncation& chunk) {
      end = std::min(end + chunk.a.batch, batch);
      settle(context, chunk, triangles.given() ? triangles.items(end - chunk.a.batch, chunk.a.batch) : triangles);
    });
    if (triangles.given()) context.run(Gesvd{.a = triangles, .s = call.values, .info = call.info, .relative = false});
  }
  if (!context.device().is_gpu()) return finish_by_chunks(context, call, by_svd);
  // A wait would cost as much as the few launches of small items.
  const bool looks = may_read_results(context) && !call.finishes_in_threads();
  // The routes that give one item many blocks take no active sizes.
  call.masks_svd = !looks || batch > few_items || context.reproducible();
  if (!looks || may_need_svd(context, call)) run_svd_by_chunks(context, call, by_svd);
}

/// The tables rank the routes by their time on whole items, but here most are empty. So the one that takes a single
/// launch goes first, up to the order at which it falls far behind on the others.
void decompose_pending(Context& context, const Truncation& call, const Gesvd& svd) {
  const auto can_run = [&](const Candidate* route) {
    return route->family->can_run(context, &svd, route->knobs) == nullptr;
  };
  std::optional<ScopedPin> pin;
  // Only Jacobi puts several ragged items in a block.
  const char* const kernel = call.short_side() <= 16 ? "jacobi" : "bidiagonal";
  if (tries_one_kernel(call) && std::ranges::any_of(operation_for<Gesvd>->resolve(kernel, true), can_run))
    pin.emplace("gesvd", kernel);
  context.run_ragged(svd);
}

/// This family calls ops that the SVD alone does not, and gives others active sizes. A pin on any of them leaves the
/// call to the SVD, unless this family is asked for too.
bool has_pinned_step(const Context& context) {
  const auto asks = [&](const char* op) { return pin_of(context, find_operation(op)) == "qr"; };
  return binds_any(context, {"gemm", "trsm", "norm", "potrf", "geqrf", "orgqr", "ormqr", "gebrd", "bdsdc", "bdsqr"}) &&
         std::ranges::none_of(std::array{"gelss", "pinv", "matrix_rank"}, asks);
}

Refusal has_own_entries(const Context& context, const Truncation& call, const Knobs& /*knobs*/) {
  if (call.a.empty()) return "it is empty";
  if (call.b.given() && call.a.stride == 0 && call.a.batch > 1) return "it would factorise a shared A for each item";
  const std::string_view pin = pin_of(context, *operation_for<Gesvd>);
  if (!pin.empty() && pin != "native") return "gesvd is pinned, so it is to run on A";
  if (has_pinned_step(context)) return "an op that it calls is pinned to a route that may not take its steps";
  return precision_refusal(context, call.dtype());
}

}  // namespace

void decompose(Context& context, const Truncation& call, Gesvd svd) {
  if (call.masks_svd) {
    svd.a = call.only_pending(svd.a);
    decompose_pending(context, call, svd);
  } else if (call.short_side() > 0) {
    context.run(svd);
  }
}

TruncatedSvd::TruncatedSvd(Context& context, const Truncation& given) : call(given) {
  const int64_t batch = call.a.batch;
  call.counts = integers(context, 1, batch, call.counts);
  call.info = integers(context, 1, batch, call.info);
  const AnyMatrix a = call.b.given() && call.a.stride == 0 && !call.a.ragged() ? call.a.items(0, 1) : call.a;
  const int64_t k = call.short_side();
  const auto numbers = [&] { return context.scratch(DType::I32, 1, 1, a.batch); };
  found = {reals_for(context, a, k), numbers(), numbers()};
  AnyMatrix loan;
  if (needs_loan(context, call, a)) {
    const int64_t entries = std::max((a.rows + a.cols) * k, loan_bytes(k, a.dtype) / size_of(a.dtype) + 1);
    loan = context.scratch(a.dtype, entries, 1, 1);
    u = AnyMatrix::packed(loan.data, a.dtype, a.rows, k, 1);
    v = AnyMatrix::packed(loan.block(a.rows * k, 0, 0, 0).data, a.dtype, a.cols, k, 1);
  } else if (call.x.given()) {
    u = context.scratch(a.dtype, a.rows, k, a.batch);
    v = context.scratch(a.dtype, a.cols, k, a.batch);
  }
  Gesvd svd{.a = a,
            .s = found.values,
            .u = u,
            .v = v,
            .loan = loan,
            .info = found.codes.item<int32_t>(0),
            .shifts = found.shifts.item<int32_t>(0),
            .relative = call.x.given() || call.values.given() || !call.denoise};
  if (loan.given() && svd.wide()) {
    svd.a = a.transposed();
    std::swap(svd.u, svd.v);
  }
  decompose(context, call, svd);
  u = sized(u, a, a);
  v = sized(v, a.transposed(), a.transposed());
  if (a.batch == batch) return;
  for (AnyMatrix* part : {&found.values, &found.shifts, &found.codes, &u, &v}) *part = detail::broadcast(*part, batch);
}

void multiply_conjugated(Context& context, const AnyMatrix& a, bool conjugate_a, const AnyMatrix& b, bool conjugate_b,
                         const AnyMatrix& out, bool subtracts) {
  const bool complex = is_complex(out.dtype);
  const Gemm product{{.a = a,
                      .b = b,
                      .c = out,
                      .out = out,
                      .alpha = {subtracts ? -1.0 : 1.0},
                      .beta = {subtracts ? 1.0 : 0.0},
                      .conjugate_a = complex && conjugate_a,
                      .conjugate_b = complex && conjugate_b}};
  if (!out.empty()) out.ragged() ? context.run_ragged(product) : context.run(product);
}

Op<Truncation>::Definition truncating_op(std::string name, Route* by_svd) {
  const auto after_qr = [=](Context& context, const Truncation& call, const Knobs&) {
    run_full_rank_first(context, call, by_svd);
  };
  const auto any_call = [](const Context& context, const Truncation& call, const Knobs&) {
    return precision_refusal(context, call.dtype());
  };
  const auto alone = [=](Context& context, const Truncation& call, const Knobs&) {
    run_svd_by_chunks(context, call, by_svd);
  };
  return {.name = std::move(name),
          .fields = {exact_key("type"), log_key("m"), log_key("n", 2), log_key("nrhs"), log_key("batch")},
          .key =
              [](const Truncation& call) {
                return Key{call.dtype(), call.tall().rows, call.short_side(), call.b.cols, call.a.batch};
              },
          .families = {family<Truncation>("qr", FamilyKind::Driver, {}, has_own_entries, after_qr),
                       ragged_too(family<Truncation>("svd", FamilyKind::Driver, {}, any_call, alone))}};
}

}  // namespace batchlas::ops
