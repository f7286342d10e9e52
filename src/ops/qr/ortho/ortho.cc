// Every algorithm works on a packed copy with columns of length 1, so no square overflows and every threshold is
// relative.
#include "batchlas/ops/ortho.hh"

#include <cmath>

#include "descriptions/described.hh"
#include "ops/auxiliary/norm/call.hh"
#include "ops/blas/syrk_herk_syr2k_her2k/call.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/cholesky/potrf/call.hh"
#include "ops/eigen/syev/call.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/call.hh"
#include "ops/qr/ortho/kernel_lengths.hh"
#include "passes/drivers.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

/// The vectors are columns.
struct Orthonormalise {
  AnyMatrix a;
  AnyMatrix out;
  AnyMatrix basis;
  Ortho algorithm;
  int32_t* info;

  DType dtype() const { return a.dtype; }
};

Orthonormalise checked(runtime::Arguments& arguments, const AnyMatrix& a, const OrthoOptions& options) {
  using enum Ortho;
  arguments.lead("A", a);
  const bool rows = arguments.flag("trans", options.trans) != Transpose::NoTrans;
  const auto columns = [&](const AnyMatrix& x) { return rows ? x.transposed() : x; };
  const AnyMatrix& basis = options.basis;
  if (basis.given()) arguments.input("basis", basis, {rows ? basis.rows : a.rows, rows ? a.cols : basis.cols});
  const Orthonormalise call{.a = columns(a),
                            .out = columns(arguments.updated("A", a, options.out, {a.rows, a.cols})),
                            .basis = columns(basis),
                            .algorithm = arguments.flag("algorithm", options.algorithm,
                                                        {Cholesky, Chol2, ShiftChol3, Householder, CGS2, SVQB, SVQB2}),
                            .info = arguments.info(options.info)};
  if (call.a.cols > call.a.rows - call.basis.cols) {
    runtime::reject("ortho: A has {} vectors and the basis {}, but only {} of that length can be orthogonal",
                    call.a.cols, call.basis.cols, call.a.rows);
  }
  return call;
}

class Orthonormaliser {
 public:
  Orthonormaliser(Context& context, const Orthonormalise& call)
      : context_(context),
        call_(call),
        n_(call.a.cols),
        complex_(is_complex(call.dtype())),
        x_(scratch_like(context, call.a)),
        sizes_(reals()),
        left_(reals()),
        info_(integers(context, 1, call.a.batch, call.info)),
        noise_(8 * std::sqrt(static_cast<double>(call.a.rows)) *
               (real_type(x_.dtype) == DType::F32 ? 0x1p-24 : 0x1p-53)) {}

  /// With a basis this is block Gram-Schmidt, done twice (Barlow and Smoktunowicz, 2013).
  void run() {
    run_pass(context_, Move{.from = call_.a, .to = x_});
    normalise(TrackColumnLengths::Kind::First);
    const bool projects = !call_.basis.empty();
    if (projects) {
      project(call_.basis, x_);
      normalise(TrackColumnLengths::Kind::Lengths);
    }
    orthonormalise();
    if (projects) {
      project(call_.basis, x_);
      cholesky();
    }
    run_pass(context_, Move{.from = x_, .to = call_.out, .info = info_});
  }

 private:
  AnyMatrix reals() { return context_.scratch(real_type(call_.dtype()), n_, 1, call_.a.batch); }

  /// The real parts of a packed matrix's diagonal.
  AnyMatrix diagonal_of(const AnyMatrix& a) const {
    const int parts = complex_ ? 2 : 1;
    return {a.data, real_type(a.dtype), n_, 1, a.batch, (a.ld + 1) * parts, 0, a.stride * parts};
  }

  void orthonormalise() {
    // A Gram matrix holds squares, so it resolves only half as many digits.
    const double least = std::sqrt(noise_);
    switch (call_.algorithm) {
      case Ortho::Cholesky:
        return cholesky(least);
      case Ortho::Chol2:
        cholesky(least);
        return cholesky();
      case Ortho::ShiftChol3:  // Fukaya and others (2020), with the shift that rounding needs in practice.
        cholesky(0, noise_ * std::sqrt(static_cast<double>(n_)));
        cholesky();
        return cholesky();
      case Ortho::Householder:
        return householder();
      case Ortho::CGS2:
        return gram_schmidt();
      case Ortho::SVQB:
        return svqb(least);
      case Ortho::SVQB2:
        svqb(least);
        return svqb(least);
    }
  }

  void normalise(TrackColumnLengths::Kind kind) {
    const AnyMatrix norms = AnyMatrix::packed(sizes_.data, sizes_.dtype, 1, 1, n_ * x_.batch);
    context_.run(NormOf{
        .a = AnyMatrix::packed(x_.data, x_.dtype, x_.rows, 1, norms.batch), .norms = norms, .kind = Norm::Frobenius});
    run_pass(context_, TrackColumnLengths{.sizes = sizes_,
                                          .left = left_,
                                          .info = info_,
                                          .kind = kind,
                                          .floor = kind == TrackColumnLengths::Kind::First ? 0 : noise_});
    run_pass(context_, Rescale{.from = x_, .to = x_, .divisors = sizes_});
  }

  void project(const AnyMatrix& basis, const AnyMatrix& x) {
    const Context::Scope scope(context_);
    const AnyMatrix along = context_.scratch(x.dtype, basis.cols, x.cols, x.batch);
    context_.run(
        Gemm{{.a = basis.transposed(), .b = x, .c = along, .out = along, .alpha = {1}, .conjugate_a = complex_}});
    context_.run(Gemm{{.a = basis, .b = along, .c = x, .out = x, .alpha = {-1}, .beta = {1}}});
  }

  /// The lower triangle of Xᵀ conj(X), which is the conjugate of the Gram matrix.
  AnyMatrix gram() {
    const AnyMatrix g = context_.scratch(x_.dtype, n_, n_, x_.batch);
    context_.run(lower_update(1, x_.transposed(), 0, g, g));
    return g;
  }

  void cholesky(double least = 0, double shift = 0) {
    const Context::Scope scope(context_);
    const AnyMatrix l = gram();
    int32_t* const reported = integers(context_, 1, x_.batch);
    if (shift > 0) run_pass(context_, Shift{.values = diagonal_of(l), .shift = shift});
    context_.run(Potrf{.a = l, .out = l, .info = reported});
    run_pass(context_, TrackColumnLengths{.sizes = diagonal_of(l),
                                          .left = left_,
                                          .info = info_,
                                          .floor = noise_,
                                          .least = least,
                                          .reported = reported});
    context_.run(Trsm{.a = l, .b = x_.transposed(), .x = x_.transposed(), .alpha = {1}});
  }

  void householder() {
    const Context::Scope scope(context_);
    const AnyMatrix tau = context_.scratch(x_.dtype, n_, 1, x_.batch);
    context_.run(Geqrf{.a = x_, .out = x_, .tau = tau});
    run_pass(context_,
             TrackColumnLengths{
                 .sizes = diagonal_of(x_), .left = left_, .info = info_, .floor = noise_, .divisors = sizes_});
    context_.run(Orgqr{{.v = x_, .tau = tau, .c = {}, .out = x_}});
    run_pass(context_, Rescale{.from = x_, .to = x_, .divisors = sizes_});
  }

  void gram_schmidt() {
    for (int32_t j = 1; j < n_; ++j) {
      const AnyMatrix column = x_.block(0, j, x_.rows, 1);
      const AnyMatrix size = sizes_.block(j, 0, 1, 1);
      for (int round = 0; round < 2; ++round) project(x_.block(0, 0, x_.rows, j), column);
      context_.run(NormOf{.a = column, .norms = size, .kind = Norm::Frobenius});
      run_pass(context_,
               TrackColumnLengths{
                   .sizes = size, .left = left_.block(j, 0, 1, 1), .info = info_, .floor = noise_, .first = j});
      run_pass(context_, Rescale{.from = column, .to = column, .divisors = size});
    }
  }

  /// Stathopoulos and Wu (2002).
  void svqb(double least) {
    const Context::Scope scope(context_);
    const AnyMatrix v = gram();
    const AnyMatrix values = reals();
    int32_t* const reported = integers(context_, 1, x_.batch);
    context_.run(Syev{.a = v, .w = values, .vectors = v, .info = reported});
    run_pass(context_, TrackColumnLengths{.sizes = values,
                                          .left = left_,
                                          .info = info_,
                                          .kind = TrackColumnLengths::Kind::Eigenvalues,
                                          .least = least,
                                          .reported = reported,
                                          .divisors = sizes_});
    const AnyMatrix turned = scratch_like(context_, x_);
    context_.run(Gemm{{.a = x_, .b = v, .c = turned, .out = turned, .alpha = {1}, .conjugate_b = complex_}});
    run_pass(context_, Rescale{.from = turned, .to = x_, .divisors = sizes_});
  }

  Context& context_;
  const Orthonormalise& call_;
  int64_t n_;
  bool complex_;
  AnyMatrix x_;
  AnyMatrix sizes_;
  AnyMatrix left_;  ///< Of each column's length, outside the span of the basis and the columns before it.
  int32_t* info_;
  double noise_;  ///< What rounding may leave of a column that depends on the others.
};

void orthonormalise(Context& context, const Orthonormalise& call, const Knobs& /*knobs*/) {
  Orthonormaliser(context, call).run();
}

const auto& ortho_op = define_op<Orthonormalise>({
    .name = "ortho",
    .fields = {exact_key("type"), exact_key("algorithm"), log_key("m"), log_key("n"), log_key("batch")},
    .key =
        [](const Orthonormalise& call) {
          return Key{call.dtype(), call.algorithm, call.a.rows, call.a.cols, call.a.batch};
        },
    .families = {driver<Orthonormalise>("steps", always, orthonormalise)},
});

const Described ortho_description(erased::ortho, ortho<Complex>, ortho_op, checked,
                                  {.summary = {.does = "Orthonormal basis"},
                                   .operands = {"a"},
                                   .options = {input("basis")},
                                   .c = "algorithm trans m n k a[m,n]^trans basis[m,k]^trans info"});

}  // namespace

constinit decltype(erased::ortho) erased::ortho{ortho_description};

}  // namespace batchlas
