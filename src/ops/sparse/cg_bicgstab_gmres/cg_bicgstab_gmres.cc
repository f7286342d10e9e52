#include "batchlas/ops/bicgstab.hh"
#include "batchlas/ops/gmres.hh"
#include "descriptions/described.hh"
#include "ops/sparse/cg_bicgstab_gmres/call.hh"
#include "ops/sparse/iluk_apply/checks.hh"
#include "runtime/text.hh"
#include "select/scratch_family.hh"

namespace batchlas {

using runtime::reject;

void ops::set_limits(Krylov& call, const char* op, double rtol, double atol, int64_t max_iterations, int64_t restart) {
  if (!(rtol >= 0) || !(atol >= 0) || max_iterations < 0 || restart < 0) {
    reject("{}: rtol is {}, atol {}, max_iterations {} and restart {}, but each must be 0 or more", op, rtol, atol,
           max_iterations, restart);
  }
  const bool restarts = call.method == KrylovMethod::Gmres;
  if (restart != 0 && !restarts) reject("{}: restart is {}, but only gmres takes one", op, restart);
  const int64_t n = call.x.rows;
  const int64_t cycle = restarts ? std::clamp<int64_t>(restart == 0 ? 20 : restart, 1, std::max<int64_t>(n, 1)) : 1;
  const int64_t usual = std::min<int64_t>(100 + 10 * n, INT32_MAX) * cycle;
  call.rtol = rtol;
  call.atol = atol;
  call.has_tolerance = rtol > 0 || atol > 0;
  call.max_iterations =
      static_cast<int32_t>(std::min<int64_t>(max_iterations == 0 ? usual : max_iterations, INT32_MAX));
  call.restart = restarts ? std::min(static_cast<int32_t>(cycle), call.max_iterations) : 0;
}

namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

template <KrylovMethod Method>
Krylov checked(runtime::Arguments& arguments, const AnyCsr& a, const AnyMatrix& b, const AnyMatrix& x,
               const KrylovOptions& options) {
  using enum Preconditioner;
  arguments.lead("x", x);
  const int64_t n = a.rows;
  Krylov call{.method = Method,
              .a = runtime::sparse_input(arguments, "A", a),
              .b = arguments.input("b", b, {n, 1}),
              .x = arguments.output("x", x, {n, 1}),
              .jacobi = arguments.flag("preconditioner", options.preconditioner, {None, Jacobi, ILUK}) == Jacobi,
              .iterations = arguments.optional_indices("iterations", options.iterations, 1),
              .info = arguments.info(options.info)};
  if (a.cols != n) reject("{}: A is {}x{}, but must be square", arguments.op(), n, a.cols);
  if ((options.preconditioner == ILUK) != options.factors.given())
    reject("{}: the ILUK preconditioner and the factors of iluk_factorize need each other", arguments.op());
  if (options.factors.given()) call.factors = checked_factors(arguments, options.factors, n);
  if (options.guess.given()) call.guess = arguments.input_or_same("guess", options.guess, x, {n, 1});
  if (options.residuals.given())
    call.residuals = arguments.output("residuals", options.residuals, {1, 1, real_type(x.dtype)});
  set_limits(call, arguments.op(), options.rtol, options.atol, options.max_iterations, options.restart);
  return call;
}

Refusal basis_is_addressable(const Krylov& call) {
  return call.vectors() * call.a.rows > int64_t{1} << 50 ? "its basis is larger than any device" : nullptr;
}

const Op<Krylov>& krylov_op(const char* name, std::vector<FamilyOf<Krylov>> families) {
  families.insert(families.end(),
                  {scratch_family<Krylov>("crew", krylov_crew), scratch_family<Krylov>("block", krylov_block),
                   cpu_family<Krylov>("packs", basis_is_addressable, BATCHLAS_PER_ISA(krylov_packs))});
  const auto key = [](const Krylov& call) {
    return Key{call.dtype(), KeyValue::whether(call.factors.given()), call.a.rows,
               call.a.values.rows / std::max<int64_t>(call.a.rows, 1), call.x.batch};
  };
  return define_op<Krylov>(
      {.name = name,
       .fields = {exact_key("type"), exact_key("factors"), log_key("n", 3), log_key("per_row"), log_key("batch")},
       .key = key,
       .families = std::move(families)});
}

Definition<3> solver(std::string_view does, std::string_view c) {
  return {.summary = {.does = does},
          .operands = {input("a"), input("b"), "x"},
          .options = {input("factors"), input(vectors("guess")), reals(vectors("residuals"))},
          .c = c};
}

constexpr std::string_view c_arguments =
    "preconditioner n a factors b[n] guess[n] x[n] rtol atol max_iterations residuals iterations info";

const Described cg_description(erased::cg, cg<Complex>,
                               krylov_op("cg", {gpu_family<Krylov>("registers", krylov_registers)}),
                               checked<KrylovMethod::Cg>,
                               solver("Sparse positive definite system, by conjugate gradients", c_arguments));
const Described bicgstab_description(erased::bicgstab, bicgstab<Complex>,
                                     krylov_op("bicgstab", {gpu_family<Krylov>("registers", krylov_registers)}),
                                     checked<KrylovMethod::Bicgstab>,
                                     solver("Sparse system, by BiCGSTAB", c_arguments));
const Described gmres_description(
    erased::gmres, gmres<Complex>, krylov_op("gmres", {}), checked<KrylovMethod::Gmres>,
    solver("Sparse system, by restarted GMRES",
           "preconditioner n a factors b[n] guess[n] x[n] rtol atol max_iterations restart residuals iterations info"));

}  // namespace

constinit decltype(erased::cg) erased::cg{cg_description};
constinit decltype(erased::bicgstab) erased::bicgstab{bicgstab_description};
constinit decltype(erased::gmres) erased::gmres{gmres_description};

}  // namespace batchlas
