// A kernel as a user writes it, which calls one routine of batchlas::device for each item.
#pragma once

#include "batchlas/any_matrix.hh"
#include "batchlas/flags.hh"
#include "batchlas/gpu/stream.hh"

namespace batchlas::test {

enum class Routine : uint8_t {
  Fill,
  Copy,
  Scal,
  Axpy,
  Dot,
  Gemv,
  Symv,
  Hemv,
  Trmv,
  Ger,
  Gerc,
  Gemm,
  Symm,
  Hemm,
  Trmm,
  Syrk,
  Herk,
  Syr2k,
  Her2k,
  Potrf,
  Posv,
  Gesv,
  Syev,
  SyevValues
};

/// A group of threads with its type, and the order that its room takes. No lanes stand for a block.
struct GroupCase {
  DType dtype;
  int lanes;
  int order;
  bool least_block = false;  ///< One subgroup, so that each thread has many turns.
};
inline constexpr GroupCase group_cases[] = {
    {DType::F32, 1, 5}, {DType::C128, 8, 11}, {DType::F64, 32, 37}, {DType::C64, 0, 21}, {DType::F32, 0, 67, true}};

/// The result is in `c`, and eigenvalues are in `b`.
struct RoutineCall {
  Routine routine;
  AnyMatrix a{};
  AnyMatrix b{};
  AnyMatrix c{};
  double alpha[2] = {1, 0};
  double beta[2] = {0, 0};
  Side side = Side::Left;
  Uplo uplo = Uplo::Lower;
  Diag diag = Diag::NonUnit;
  bool adjoint = false;  ///< Of `a`.
  bool in_room = false;  ///< A solver's matrix is first copied to the room.
  int32_t* info = nullptr;
};

/// The batch is a multiple of `items_per_block`.
void launch_routine(const Queue& queue, int group_case, const RoutineCall& call);
constexpr int items_per_block(const GroupCase& group_case) { return group_case.lanes == 0 ? 1 : 64 / group_case.lanes; }

}  // namespace batchlas::test
