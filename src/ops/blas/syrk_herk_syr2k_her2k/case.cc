#include "cases/case.hh"

#include "batchlas/ops/her2k.hh"
#include "batchlas/ops/herk.hh"
#include "batchlas/ops/syr2k.hh"
#include "batchlas/ops/syrk.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

template <bool Hermitian, bool Twofold>
struct Update {
  static constexpr Transpose transposed = Hermitian ? Transpose::ConjTrans : Transpose::Trans;

  /// A Hermitian update takes the real part of a number that must be real.
  static std::complex<double> scalar(const Problem& problem, std::string_view name) {
    return Hermitian && (name == "beta" || !Twofold) ? problem.number(name).real() : problem.number(name);
  }

  static std::vector<Operand> operands(const Problem& problem) {
    std::vector list{factor(problem, "A", "trans", problem.n, problem.size("k"))};
    if (Twofold) list.push_back(factor(problem, "B", "trans", problem.n, problem.size("k")));
    const Part part = triangle(problem.flag<Uplo>("uplo"));
    add_updated(list, problem,
                {"C", problem.dtype, problem.n, problem.n, scalar(problem, "beta") == 0.0 ? Part::None : part, part,
                 Hermitian ? Structure::RealDiagonal : Structure::General});
    return list;
  }

  template <class Options, const auto& Run, const auto& Size>
  static BoundCall bind(const Problem& problem, const Operands& given) {
    const Options options{scalar(problem, "alpha"), scalar(problem, "beta"), problem.flag<Uplo>("uplo"),
                          problem.flag<Transpose>("trans"), given["out"]};
    if constexpr (Twofold) {
      return bind_call(Run, Size, given["A"], given["B"], given["C"], options);
    } else {
      return bind_call(Run, Size, given["A"], given["C"], options);
    }
  }

  static verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
    const bool flip = problem.flag<Transpose>("trans") != Transpose::NoTrans;
    return verify::product(
        before["A"], before[Twofold ? "B" : "A"], before["C"], after.result("C"),
        {.alpha = scalar(problem, "alpha"),
         .beta = scalar(problem, "beta"),
         .transA = flip ? transposed : Transpose::NoTrans,
         .transB = flip ? Transpose::NoTrans : transposed,
         .formC = {Hermitian ? verify::Form::Hermitian : verify::Form::Symmetric, problem.flag<Uplo>("uplo")},
         .twofold = Twofold,
         .sample = sample_of(problem)});
  }

  static double flops(const Problem& problem) {
    return (Twofold ? 2.0 : 1.0) * problem.n * problem.n * problem.size("k");
  }

  template <class Options, const auto& Run, const auto& Size>
  static Case define(const char* name) {
    const std::string letter(1, static_cast<char>(transposed));
    const std::string trans = "trans=" + letter;
    const std::string deep = trans + " k=8n";
    return {.name = name,
            .parameters = {size("k", "n"), flag("uplo", "LU"), flag("trans", "N" + letter), number("alpha", "1"),
                           number("beta", "0"), toggle("out"), toggle("ragged")},
            .operands = operands,
            .bind = bind<Options, Run, Size>,
            .residuals = residuals,
            .flops = flops,
            .variants = {"", "uplo=U alpha=-0.75+0.5i beta=1.25-2i", trans + " beta=1 out=1 alpha=1+2i",
                         trans + " uplo=U k=3 out=1", "k=150 beta=-1", trans + " k=67", "alpha=0 beta=-3", "k=0 uplo=U",
                         "ragged=1 beta=1", trans + " ragged=1 uplo=U k=40"},
            .quick = Twofold ? quick_wide_grid() : quick_wide_grid({"", deep}),
            .full = full_wide_grid({"", "uplo=U", trans, "k=8n", deep, "k=32 beta=1", "ragged=1"}),
            .any_order = true,
            .tiled = true,
            .borrows_kernels = true};
  }
};

Case define_syrk() { return Update<false, false>::define<SyrkOptions, erased::syrk, erased::syrk_buffer_size>("syrk"); }
Case define_herk() { return Update<true, false>::define<HerkOptions, erased::herk, erased::herk_buffer_size>("herk"); }
Case define_syr2k() {
  return Update<false, true>::define<Syr2kOptions, erased::syr2k, erased::syr2k_buffer_size>("syr2k");
}
Case define_her2k() {
  return Update<true, true>::define<Her2kOptions, erased::her2k, erased::her2k_buffer_size>("her2k");
}

const Registration syrk_registration(define_syrk);
const Registration herk_registration(define_herk);
const Registration syr2k_registration(define_syr2k);
const Registration her2k_registration(define_her2k);

}  // namespace
}  // namespace batchlas::cases
