// Eigenvalues and eigenvectors of general items.
#include "batchlas/linalg_eig.hh"
#include "batchlas/ops/geev.hh"
#include "linalg/request.hh"
#include "ops/general/gebal/call.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

/// Its first flag is how many sides have vectors: none, the right, or both.
void plan_eig(Plan& plan) {
  const int64_t order = plan.order(0);
  const int sides = plan.flag(0).as<int>();
  const DType complex = ops::complex_type(plan.dtype());
  plan.vector("w", order, complex);
  if (sides > 0) plan.matrix("V", order, order, complex);
  if (sides > 1) plan.matrix("left", order, order, complex);
}

void run_eig(Work& work) {
  const auto output = [&](std::size_t index) { return index < work.out.size() ? work.out[index] : AnyMatrix{}; };
  const auto job = [&](std::size_t index) { return output(index).given() ? Job::Vectors : Job::None; };
  batchlas::erased::geev(work.queue, work.in[0], output(0), output(2), output(1),
                         {.jobvl = job(2), .jobvr = job(1), .info = work.info});
}

const Function& define_eig(const char* name, const char* title) {
  return define({.name = name, .title = title, .inputs = {{"a"}}, .plan = plan_eig, .run = run_eig});
}

const Function& general_eigenvalues = define_eig("general_eigenvalues", "eigvals");
const Function& general_eigenpairs = define_eig("general_eigenpairs", "eig");

}  // namespace

erased::Request erased::eig(const AnyMatrix& a, bool vectors, const EigOptions& options) {
  if (!vectors && options.left.given()) runtime::reject("eigvals: left is given, but only eig finds vectors");
  if (!vectors) return request(general_eigenvalues, {0}, {a}, options.info);
  Request made = request(general_eigenpairs, {options.left.given() ? 2 : 1}, {a}, options.info);
  if (options.left.given()) made.last = options.left;
  return made;
}

}  // namespace batchlas::linalg
