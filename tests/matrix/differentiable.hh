// The functions of linalg that have a backward pass, and how to call them.
#pragma once

#include "linalg/function.hh"

namespace batchlas::test::differentiable {

struct Case {
  std::string name;
  linalg::Flags flags{};
  unsigned cotangents = 1;  ///< A bit for each output that has one.
  bool has_b = false;
  bool any_shape = false;
  bool singular = false;  ///< Its third item has a column of zeros.
};

inline std::vector<Case> cases() {
  std::vector<Case> all{
      {"multiply", {'N', 'N'}, 1, true},
      {"factor_cholesky", {'U'}},
      {"solve_general", {}, 1, true},
      {"solve_keeping_factors", {}, 1, true},
      {"solve_positive", {'L'}, 1, true},
      {"solve_with_cholesky", {'U'}, 1, true},
      {"solve_triangle", {'L', 'T', 'N'}, 1, true},
      {"solve_triangle", {'U', 'N', 'U'}, 1, true},
      {"invert"},
      {"exponential"},
      {"determinant", {}, 1, false, false, true},
      {"determinant_keeping_factors", {false}, 1, false, false, true},
      {"determinant_keeping_factors", {true}, 3},
      {"log_determinant", {}, 3},
      {"factor_qr", {'T'}, 5, false, true, true},
      {"eigenpairs", {'L'}, 3},
      {"eigenvalues", {'U'}},
      {"function_of_spectrum", {'L', 'P', 0.25}},
      {"singular_triplets", {'T'}, 7, false, true},
      {"polar_factors", {'R'}, 3, false, true},
      {"pseudo_inverse", {true, 1e-5}, 1, false, true, true},
      {"least_squares", {true, 1e-5}, 9, true, true, true},
      {"condition", {'O'}},
      {"condition", {'N'}},
  };
  for (const char kind : {'F', 'i', 'N'}) all.push_back({"norm", {kind}, 1, false, true});
  return all;
}

}  // namespace batchlas::test::differentiable
