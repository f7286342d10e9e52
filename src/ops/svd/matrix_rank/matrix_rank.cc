// The rank is the number of singular values above a cut-off.
#include "batchlas/ops/matrix_rank.hh"

#include "descriptions/described.hh"
#include "ops/svd/pinv/call.hh"
#include "ops/svd/pinv/families.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Truncation checked_rank(runtime::Arguments& arguments, const AnyMatrix& a, Span<int32_t> counts,
                        const MatrixRankOptions& options) {
  Truncation call = checked_truncation(arguments, a, options);
  call.absolute = options.absolute;
  call.counts = arguments.indices("counts", counts, 1);
  return call;
}

void count_values(Context& context, const Truncation& call) {
  const TruncatedSvd svd(context, call);
  run_pass(context, OnReals<Truncate>{{.call = svd.call, .found = svd.found}});
}

const auto& matrix_rank_op = define_op<Truncation>(truncating_op("matrix_rank", count_values));

const Described matrix_rank_description(erased::matrix_rank, matrix_rank<Complex>, matrix_rank_op, checked_rank,
                                        {.summary = {.does = "Rank, from the SVD"},
                                         .operands = {input("a"), "counts"},
                                         .options = {input(reals("cutoffs")), reals(vectors("values"))},
                                         .c = "m n a[m,n] cutoff absolute counts info"});

}  // namespace

constinit decltype(erased::matrix_rank) erased::matrix_rank{matrix_rank_description};

}  // namespace batchlas
