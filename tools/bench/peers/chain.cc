// What a user without solve_block_tridiagonal would write: a loop along the chain of our own batched calls.
#include "batchlas/buffer.hh"
#include "batchlas/ops/gemm.hh"
#include "batchlas/ops/herk.hh"
#include "batchlas/ops/potrf.hh"
#include "batchlas/ops/trsm.hh"
#include "bench/peers/peers.hh"

namespace batchlas::tools {
namespace {

Peer::Run loop_along_chain(const Queue& given, const cases::Problem& problem, const cases::Operands& operands) {
  const int64_t m = problem.n;
  const int64_t length = problem.size("length");
  const WorkspaceLease lease =
      given.workspace(Allocation::size_for("a peer", {m, m, 2 * length, problem.batch, size_of(problem.dtype)}));
  const auto blocks = AnyMatrix::packed(lease.data(), problem.dtype, m, m, 2 * length * problem.batch);
  return [=, kept = lease, queue = given, batch = problem.batch]() mutable {
    const auto own = [&](const char* name, int64_t link) { return operands[name].block(0, link * m, m, m); };
    const auto factor = [&](int64_t link) { return blocks.items(2 * link * batch, batch); };
    const auto below = [&](int64_t link) { return blocks.items((2 * link + 1) * batch, batch); };
    const auto x = [&](int64_t link) { return operands["B"].block(link * m, 0, m, operands["B"].cols); };
    for (int64_t link = 0; link < length; ++link) {
      if (link > 0) {
        erased::trsm(queue, factor(link - 1), own("e", link - 1),
                     {.side = Side::Right, .trans = Transpose::ConjTrans, .out = below(link)});
        erased::herk(queue, below(link), own("A", link), {.alpha = -1, .beta = 1, .out = factor(link)});
        erased::gemm(queue, below(link), x(link - 1), x(link), {.alpha = -1, .beta = 1});
      }
      erased::potrf(queue, link == 0 ? own("A", 0) : factor(link),
                    {.info = operands.integers("info"), .out = factor(link)});
      erased::trsm(queue, factor(link), x(link), {});
    }
    for (int64_t link = length - 1; link >= 0; --link) {
      if (link + 1 < length)
        erased::gemm(queue, below(link + 1), x(link + 1), x(link),
                     {.alpha = -1, .beta = 1, .transA = Transpose::ConjTrans});
      erased::trsm(queue, factor(link), x(link), {.trans = Transpose::ConjTrans});
    }
  };
}

std::vector<Peer> offer(const cases::Problem& problem) {
  if (problem.op().name != "solve_block_tridiagonal" || problem.flag<Uplo>("uplo") != Uplo::Lower) return {};
  return {{"a loop of our batched calls", loop_along_chain}};
}

std::string no_library() { return {}; }

const PeerLibrary on_cpu(Backend::CPU, no_library, offer);
const PeerLibrary on_cuda(Backend::CUDA, no_library, offer);

}  // namespace
}  // namespace batchlas::tools
