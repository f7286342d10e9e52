#include "cases/case.hh"

#include <cmath>

#include "batchlas/ops/weigh.hh"
#include "batchlas/verify.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

WeighOptions options_of(const Problem& problem, const Operands& given) {
  return {.function = problem.flag<Weight>("function"),
          .power = problem.number("power").real(),
          .cutoff = std::abs(problem.number("cutoff").real()),
          .counts = given.integers("counts"),
          .info = given.integers("info"),
          .out = given["out"]};
}

std::vector<Operand> operands(const Problem& problem) {
  std::vector<Operand> list{{"w", real_type(problem.dtype), problem.n, 1, Part::All, Part::None, Structure::Derived},
                            {"counts", DType::I32, 1, 1, Part::None, Part::All},
                            info_operand()};
  add_updated(
      list, problem,
      {"A", problem.dtype, problem.size("m"), problem.n, Part::All, Part::All, Structure::General, OnFailure::NaN});
  return list;
}

void move_into_domain(const Problem& problem, const Operands& item) {
  const WeighOptions options = options_of(problem, item);
  const bool fraction = options.function == Weight::Power && options.power != std::floor(options.power);
  if (!fraction && options.function != Weight::Log) return;
  const AnyMatrix w = item["w"];
  for (int64_t k = 0; k < w.rows; ++k) verify::store(w, k, 0, 0, std::abs(verify::load(w, k, 0, 0)));
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::weigh, erased::weigh_buffer_size, given["A"], given["w"], options_of(problem, given));
}

long double weight_of(long double w, bool kept, const WeighOptions& options) {
  if (options.function == Weight::Pseudoinverse) return kept ? 1 / w : 0;
  if (options.function == Weight::Power) return std::pow(w, options.power);
  return options.function == Weight::Log ? std::log(w) : std::exp(w);
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const WeighOptions options = options_of(problem, after);
  verify::Ratios ratios;
  for (int64_t item = 0; item < problem.batch; ++item) {
    const AnyMatrix a = before["A"].items(item, 1);
    const auto w = [&, all = before["w"]](int64_t k) { return verify::load(all, k, 0, item).real(); };
    double largest = 0;
    for (int64_t k = 0; k < a.cols; ++k) largest = std::max(largest, std::abs(w(k)));

    std::vector<std::complex<double>> memory(a.cols);
    AnyMatrix weights = AnyMatrix::packed(memory.data(), a.dtype, 1, a.cols, 1);
    int32_t count = 0;
    for (int64_t k = 0; k < a.cols; ++k) {
      const bool kept = std::abs(w(k)) > options.cutoff * largest;
      verify::store(weights, 0, k, 0, static_cast<double>(weight_of(w(k), kept, options)));
      count += kept ? 1 : 0;
    }
    weights.rows = a.rows;
    weights.inc = 0;
    const double ratio = verify::entrywise(a, weights, after.result("A").items(item, 1), {Combine::Multiply}).front();
    ratios.push_back(options.counts.data()[item] == count ? ratio : INFINITY);
  }
  return ratios;
}

Case define() {
  return {.name = "weigh",
          .parameters = {size("m", "n"), flag("function", "PLEI"), number("power", "0.5"), number("cutoff", "0"),
                         toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return 1.0 * problem.size("m") * problem.n; },
          .variants = {"", "function=I cutoff=0.25 out=1", "function=L m=19", "function=E m=5 out=1", "power=-1",
                       "power=3 cutoff=0.5 m=1", "m=0", "ragged=1 function=L out=1"},
          .derive = move_into_domain,
          .any_order = true,
          .tiled = true,
          .borrows_kernels = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
