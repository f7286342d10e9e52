#include "batchlas/device.hh"
#include "gpu/routines.hh"

namespace batchlas::test {
namespace {

template <class T, class Group, int Order>
struct RoutineKernel {
  using R = gpu::RealOf<T>;
  using Room = device::Room<T, Order, Group>;
  static constexpr int max_threads = 128;
  RoutineCall call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    if constexpr (Room::is_block) {
      run(Group(block), *block.shared<Room>(), block.index());
    } else {
      const Group team = block.team<Room::lanes>();
      run(team, block.shared<Room>()[team.index()], block.index() * (block.threads() / Room::lanes) + team.index());
    }
  }

  BATCHLAS_DEVICE void run(const Group& group, Room& room, int64_t index) const {
    using namespace device;
    const View<T> a = call.adjoint ? item<T>(call.a, index).adjoint() : item<T>(call.a, index);
    const View<T> b = item<T>(call.b, index);
    const View<T> c = item<T>(call.c, index);
    if (call.routine < Routine::Potrf) return multiply(group, a, b, c);
    const View<T> given = call.routine == Routine::Potrf ? c : a;
    const View<T> square = call.in_room ? room.matrix(given.rows) : given;
    if (call.in_room) copy(group, given, square);
    int status = 0;
    if (call.routine == Routine::Potrf) status = potrf(group, room, square, call.uplo);
    if (call.routine == Routine::Potrf) copy(group, square, c);
    if (call.routine == Routine::Posv) status = posv(group, room, square, c, call.uplo);
    if (call.routine == Routine::Gesv) status = gesv(group, room, square, c);
    if (call.routine == Routine::Syev) status = syev(group, room, square, item<R>(call.b, index), c, call.uplo);
    if (call.routine == Routine::SyevValues) status = syev(group, room, square, item<R>(call.b, index), call.uplo);
    if (group.lane() == group.size() - 1) call.info[index] = status;
  }

  BATCHLAS_DEVICE void multiply(const Group& group, const device::View<T>& a, const device::View<T>& b,
                                const device::View<T>& c) const {
    using namespace device;
    const T alpha = make<T>(call.alpha[0], call.alpha[1]);
    const T beta = make<T>(call.beta[0], call.beta[1]);
    const Routine routine = call.routine;
    if (routine == Routine::Fill) fill(group, c, alpha);
    if (routine == Routine::Copy) copy(group, a, c);
    if (routine == Routine::Scal) scal(group, alpha, c);
    if (routine == Routine::Axpy) axpy(group, alpha, a, c);
    if (routine == Routine::Dot) fill(group, c, dot(group, a, b));
    if (routine == Routine::Gemv) gemv(group, alpha, a, b, beta, c);
    if (routine == Routine::Symv) symv(group, call.uplo, alpha, a, b, beta, c);
    if (routine == Routine::Hemv) hemv(group, call.uplo, alpha, a, b, beta, c);
    if (routine == Routine::Trmv) trmv(group, call.uplo, call.diag, a, b, c);
    if (routine == Routine::Ger) ger(group, alpha, a, b, c);
    if (routine == Routine::Gerc) gerc(group, alpha, a, b, c);
    if (routine == Routine::Gemm) gemm(group, alpha, a, b, beta, c);
    if (routine == Routine::Symm) symm(group, call.side, call.uplo, alpha, a, b, beta, c);
    if (routine == Routine::Hemm) hemm(group, call.side, call.uplo, alpha, a, b, beta, c);
    if (routine == Routine::Trmm) trmm(group, call.side, call.uplo, call.diag, alpha, a, b, c);
    if (routine == Routine::Syrk) syrk(group, call.uplo, alpha, a, beta, c);
    if (routine == Routine::Herk) herk(group, call.uplo, real(alpha), a, real(beta), c);
    if (routine == Routine::Syr2k) syr2k(group, call.uplo, alpha, a, b, beta, c);
    if (routine == Routine::Her2k) her2k(group, call.uplo, alpha, a, b, real(beta), c);
  }
};

template <int Index, class T, class Group>
void launch_as(const Queue& queue, const RoutineCall& call) {
  using Kernel = RoutineKernel<T, Group, group_cases[Index].order>;
  constexpr int items = items_per_block(group_cases[Index]);
  const int block = group_cases[Index].least_block ? gpu::limits_of(queue).width : 128;
  gpu::launch(queue, {call.c.batch / items, items == 1 ? block : 64, items * sizeof(typename Kernel::Room)},
              Kernel{call});
}

}  // namespace

void launch_routine(const Queue& queue, int group_case, const RoutineCall& call) {
  if (group_case == 0) launch_as<0, float, gpu::Team<group_cases[0].lanes>>(queue, call);
  if (group_case == 1) launch_as<1, gpu::Complex<double>, gpu::Team<group_cases[1].lanes>>(queue, call);
  if (group_case == 2) launch_as<2, double, gpu::Team<group_cases[2].lanes>>(queue, call);
  if (group_case == 3) launch_as<3, gpu::Complex<float>, gpu::WholeBlock>(queue, call);
  if (group_case == 4) launch_as<4, float, gpu::WholeBlock>(queue, call);
}

}  // namespace batchlas::test
